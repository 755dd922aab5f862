package backend

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tags.cncf.io/container-device-interface/pkg/cdi"
	"tags.cncf.io/container-device-interface/pkg/parser"
	"tags.cncf.io/container-device-interface/specs-go"

	"github.com/rackvane/rackvane/internal/text/pattern"
)

const (
	cdiVendor = "rackvane.local"
	cdiClass  = "gpu"
)

var gpuUUID = pattern.New(`^(GPU|MIG)-[[:xdigit:]][[:xdigit:]-]{0,62}[[:xdigit:]]$`)

// A gpuHandle has numbers and no paths, so that it can name no files but a GPU's.
type gpuHandle struct {
	UUID string `json:"uuid"`
	Seal string `json:"seal"`
	// Minor is nil where the driver has no device files.
	Minor           *uint32 `json:"minor,omitempty"`
	GPUInstance     *uint32 `json:"gi,omitempty"`
	ComputeInstance *uint32 `json:"ci,omitempty"`
}

func (h gpuHandle) encode() (string, error) {
	encoded, err := json.Marshal(h)
	return "gpu " + string(encoded), err
}

func decodeGPUHandle(handle string) (h gpuHandle, isValid bool) {
	err := json.Unmarshal([]byte(handle), &h)
	return h, err == nil && gpuUUID.MatchString(h.UUID)
}

// A gpuHost describes each GPU that it holds to container runtimes, in a CDI specification.
type gpuHost struct {
	dir string
	// root is where /dev and /proc are.
	root string
}

func specName(uuid, holder string) string {
	return cdi.GenerateTransientSpecName(cdiVendor, cdiClass, uuid+"_"+holder) + ".json"
}

func (h gpuHost) Attach(_ context.Context, a Attachment) (string, error) {
	handle, isValid := decodeGPUHandle(a.Handle)
	if !isValid {
		return "", malformed(a)
	}
	if handle.Seal != a.seal() {
		return "", ErrRefused
	}

	spec, err := h.specOf(handle)
	if err == nil {
		err = h.write(spec, handle.UUID, a.holder())
	}
	return parser.QualifiedName(cdiVendor, cdiClass, handle.UUID), err
}

func (h gpuHost) Detach(_ context.Context, a Attachment) error {
	if handle, isValid := decodeGPUHandle(a.Handle); isValid {
		return ensureGone(filepath.Join(h.dir, specName(handle.UUID, a.holder())))
	}
	return nil
}

// write also removes what a holder has left whose GPU was taken by force: runtimes refuse a device that is described twice.
func (h gpuHost) write(spec *specs.Spec, uuid, holder string) error {
	cache, err := cdi.NewCache(cdi.WithSpecDirs(h.dir), cdi.WithAutoRefresh(false))
	if err != nil {
		return err
	}
	if err := cache.WriteSpec(spec, specName(uuid, holder)); err != nil {
		return fmt.Errorf("%w; the agent must be able to write to pool.attach.cdi-dir", err)
	}

	path := filepath.Join(h.dir, specName(uuid, holder))
	if err := os.Chmod(path, 0o644); err != nil { // For runtimes that are not root.
		return err
	}
	return ensureGone(slices.DeleteFunc(glob(h.dir, specName(uuid, "*")), func(other string) bool { return other == path })...)
}

func (h gpuHost) specOf(handle gpuHandle) (*specs.Spec, error) {
	files, err := h.deviceFiles(handle)
	if err != nil {
		return nil, err
	}

	// Of a container's several GPUs the last sets NVIDIA's variable, so each has one of its own too.
	edits := specs.ContainerEdits{Env: []string{
		"NVIDIA_VISIBLE_DEVICES=" + handle.UUID,
		"POOL_GPU_" + strings.ToUpper(digest(handle.UUID)[:8]) + "=" + handle.UUID,
	}}
	for _, file := range files {
		edits.DeviceNodes = append(edits.DeviceNodes, &specs.DeviceNode{Path: file})
	}

	spec := &specs.Spec{Kind: cdiVendor + "/" + cdiClass, Devices: []specs.Device{{Name: handle.UUID, ContainerEdits: edits}}}
	spec.Version, err = specs.MinimumRequiredVersion(spec)
	return spec, err
}

// deviceFiles fails if one that the GPU needs is missing, or a container would start without it.
func (h gpuHost) deviceFiles(handle gpuHandle) ([]string, error) {
	if handle.Minor == nil {
		return nil, nil
	}

	files := []string{fmt.Sprintf("/dev/nvidia%d", *handle.Minor), "/dev/nvidiactl", "/dev/nvidia-uvm"}
	if strings.HasPrefix(handle.UUID, "MIG-") {
		capabilities, err := h.capabilityFiles(handle)
		if err != nil {
			return nil, err
		}
		files = append(files, capabilities...)
	}

	for _, file := range files {
		if !exists(h.root, file) {
			return nil, fmt.Errorf("this host has no %s; have NVIDIA's toolkit make the device files, with nvidia-ctk", file)
		}
	}
	if tools := "/dev/nvidia-uvm-tools"; exists(h.root, tools) {
		files = append(files, tools)
	}
	return files, nil
}

// capabilityFiles returns the two that admit a process to a MIG slice.
func (h gpuHost) capabilityFiles(handle gpuHandle) ([]string, error) {
	const table = "/proc/driver/nvidia-caps/mig-minors"
	if handle.GPUInstance == nil || handle.ComputeInstance == nil {
		return nil, fmt.Errorf("nvidia-smi does not tell the instances of %s", handle.UUID)
	}

	minors := map[string]string{}
	for line := range strings.Lines(attribute(h.root, table)) {
		capability, minor, _ := strings.Cut(strings.TrimSpace(line), " ")
		minors[capability] = minor
	}

	var files []string
	instance := fmt.Sprintf("gpu%d/gi%d", *handle.Minor, *handle.GPUInstance)
	for _, capability := range []string{instance + "/access", fmt.Sprintf("%s/ci%d/access", instance, *handle.ComputeInstance)} {
		if minors[capability] == "" {
			return nil, fmt.Errorf("%s does not list %s", table, capability)
		}
		files = append(files, "/dev/nvidia-caps/nvidia-cap"+minors[capability])
	}
	return files, nil
}
