package capacity

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/rackvane/rackvane/internal/machine/hardware"
)

// largestCarveOut is the most memory that a display adapter is taken to have. One that is
// part of a CPU has a small carve-out of the machine's memory as its VRAM.
const largestCarveOut = 4 << 30

var amdFamily = family{class: hardware.Graphics, vendor: vendorAMD, pciClasses: []string{classDisplay, classAccelerator}}

// An amdProbe measures the GPUs of the amdgpu driver.
type amdProbe struct{ pciBus }

func (p amdProbe) Measure(context.Context) ([]hardware.Device, error) {
	members, err := classMembers(p.root, "drm")
	var devices []hardware.Device
	for _, card := range members {
		// The class also has connectors, such as card0-DP-1, and render nodes.
		name, dir := filepath.Base(card), filepath.Join(card, "device")
		if !strings.HasPrefix(name, "card") || strings.Contains(name, "-") || optionalText(dir, "vendor") != vendorAMD || isDisplayAdapter(dir) {
			continue
		}

		load, readErr := readAMDLoad(dir)
		d := load.device(cmp.Or(linkName(dir), name), cmp.Or(optionalText(dir, "product_name"), "AMD GPU "+optionalText(dir, "device")))
		d.Address, _ = findPCIAddress(d.Name)
		d.UUID, d.Driver = optionalText(dir, "unique_id"), optionalText(p.root, "sys/module/amdgpu/version")
		d.Processes = p.processesOn(d.Address)
		if readErr != nil {
			d.Fault, d.Note = readErr.Error(), ""
		}
		devices = append(devices, d)
	}

	return append(devices, p.unlisted(amdFamily, devices)...), err
}

// isDisplayAdapter is false for an APU that is built to compute, such as the MI300A, though that has no VRAM at all.
func isDisplayAdapter(dir string) bool {
	if pciClass(dir) == classAccelerator || strings.Contains(optionalText(dir, "product_name"), "Instinct") {
		return false
	}

	memory, err := readNumber(dir, "mem_info_vram_total")
	return errors.Is(err, fs.ErrNotExist) || err == nil && memory <= largestCarveOut
}

func readAMDLoad(dir string) (gpuLoad, error) {
	total, totalErr := readAMDFigure(dir, "mem_info_vram_total")
	used, usedErr := readAMDFigure(dir, "mem_info_vram_used")
	load := gpuLoad{memoryTotal: total, memoryUsed: used}

	// A GPU that sleeps is idle. Asking would wake it, or be refused.
	var busyErr error
	if optionalText(dir, "power/runtime_status") != "suspended" {
		load.busyPercent, busyErr = readAMDFigure(dir, "gpu_busy_percent")
	}
	return load, cmp.Or(totalErr, usedErr, busyErr)
}

func readAMDFigure(dir, name string) (float64, error) {
	figure, err := readNumber(dir, name)
	if isUntold(err) {
		return math.NaN(), nil
	}
	return figure, err
}

// isUntold reports whether an error is a sound card's: a virtual function lacks some figures,
// and any card refuses while it suspends or wakes.
func isUntold(err error) bool {
	return slices.ContainsFunc([]error{fs.ErrNotExist, errors.ErrUnsupported, syscall.EINVAL, syscall.EPERM, syscall.EBUSY},
		func(harmless error) bool { return errors.Is(err, harmless) })
}

// processesOn counts the ROCm processes that hold memory of a GPU, or of any partition of it.
func (p amdProbe) processesOn(address string) *uint32 {
	kfd := filepath.Join(p.root, "sys/class/kfd/kfd")
	nodes, _ := filepath.Glob(filepath.Join(kfd, "topology/nodes/*"))
	nodes = slices.DeleteFunc(nodes, func(node string) bool { return !strings.HasPrefix(address, cardOfKFDNode(node)) })
	if len(nodes) == 0 {
		return nil
	}

	holders := map[string]bool{}
	for _, node := range nodes {
		uses, _ := filepath.Glob(filepath.Join(kfd, "proc/*/vram_"+optionalText(node, "gpu_id")))
		for _, use := range uses {
			if held, _ := readNumber(use); held > 0 {
				holders[filepath.Dir(use)] = true
			}
		}
	}
	return new(uint32(len(holders)))
}

// cardOfKFDNode returns a node's PCI address up to the function, whose bits number the partitions.
func cardOfKFDNode(node string) string {
	properties := map[string]uint32{}
	for line := range strings.Lines(optionalText(node, "properties")) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		properties[name] = *cmp.Or(parseCount(value), new(uint32))
	}

	location := properties["location_id"]
	return fmt.Sprintf("%04x:%02x:%02x.", properties["domain"], location>>8, location>>3&0x1f)
}
