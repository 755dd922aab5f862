package backend

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	oci "github.com/opencontainers/runtime-spec/specs-go"
	"tags.cncf.io/container-device-interface/pkg/cdi"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/agent/internal/capacity"
	machine "github.com/rackvane/rackvane/internal/machine/hardware"
)

const (
	gpuAddress = "ffff:18:00.0"
	gpuID      = "GPU-0a"
)

// A gpuRig has a real monitor of one GPU, which a test may change.
type gpuRig struct {
	*rig
	*capacity.Monitor

	mu      sync.Mutex
	gpu     machine.Device
	failure error
	resets  int
}

func newGPURig(t *testing.T, c DeviceConfig) *gpuRig {
	r := &gpuRig{rig: newRig(t, c)}
	r.gpu = machine.Device{Name: gpuAddress, Address: gpuAddress, UUID: gpuID, Class: machine.Graphics, Max: 100, Remaining: 100, Processes: new(uint32)}
	r.host.CDIDir, r.env.Log = t.TempDir(), slog.New(slog.DiscardHandler)
	r.restart()
	return r
}

func (r *gpuRig) restart() {
	r.Monitor = capacity.NewMonitor([]capacity.Source{{Classes: []machine.Class{machine.Graphics}, Probe: r}}, capacity.Policy{Offer: true}, time.Hour, time.Hour)
	go r.Run(r.t.Context())

	var err error
	r.env.Books, err = OpenBooks(r, r.env.StateDir)
	must(r.t, err)
	r.refresh()
}

func (r *gpuRig) Measure(context.Context) ([]machine.Device, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.failure != nil {
		return nil, r.failure
	}
	return []machine.Device{r.gpu}, nil
}

func (r *gpuRig) Reset(context.Context, string) error {
	r.change(func() { r.resets++ })
	return errors.New("not supported")
}

func (r *gpuRig) change(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
}

func (r *gpuRig) refresh() {
	_, err := r.Refresh(r.t.Context())
	must(r.t, err)
}

func (r *gpuRig) wantFree(want uint32) {
	r.t.Helper()
	if got := r.Reading().Capacity.Graphics.Remaining; got != want {
		r.t.Fatalf("%d hundredths are free, want %d", got, want)
	}
}

// resolve does what a container runtime would.
func (r *gpuRig) resolve(device string) (*oci.Spec, error) {
	cache, err := cdi.NewCache(cdi.WithSpecDirs(r.host.CDIDir), cdi.WithAutoRefresh(false))
	must(r.t, errors.Join(err, cache.Refresh()))

	container := new(oci.Spec)
	_, err = cache.InjectDevices(container, device)
	return container, err
}

func TestAGPUIsDescribedToItsHolderAlone(t *testing.T) {
	r := newGPURig(t, DeviceConfig{Backend: "gpu", Kind: "ai"})
	first := r.newGrant(gpuAddress, 1)
	a := r.grant(first)

	guess := a
	guess.Token = "guess"
	r.wantRefused(guess)
	for _, handle := range []string{`gpu {"uuid":"../../x"}`, "gpu", `gpu {"uuid":"GPU-0a","minor":"/dev/sda"}`} {
		guess.Handle = handle
		_, err := r.hostSide().Attach(t.Context(), guess)
		wantError(t, err, "malformed")
	}

	// The first holder never detaches, as after a release by force.
	r.attach(a)
	r.revoke(first)
	b := r.grant(r.newGrant(gpuAddress, 2))
	local := r.attach(b)
	r.detach(a)

	container, err := r.resolve(local)
	if err != nil || !slices.Contains(container.Process.Env, "NVIDIA_VISIBLE_DEVICES="+gpuID) {
		t.Fatalf("%s gives %+v, %v", local, container.Process, err)
	}
	r.detach(b)
	if _, err := r.resolve(local); err == nil {
		t.Fatal("the specification outlasts the grant")
	}
}

func TestAReleaseWaitsForProcessesAndResets(t *testing.T) {
	r := newGPURig(t, DeviceConfig{Backend: "gpu", Kind: "ai"})
	g := r.newGrant(gpuAddress, 1)
	r.grant(g)

	r.change(func() { r.gpu.Processes = new(uint32(2)) })
	wantError(t, r.deviceSide().Revoke(t.Context(), g), "2 processes")
	r.change(func() { r.failure = errors.New("no answer") })
	wantError(t, r.deviceSide().Revoke(t.Context(), g), "cannot be measured")

	r.change(func() { r.gpu.Processes, r.failure = new(uint32), nil })
	r.revoke(g)
	r.wantFree(100)
	if r.resets != 1 {
		t.Errorf("it was reset %d times", r.resets)
	}
}

func TestOneSetOfBooks(t *testing.T) {
	program := func(entity string) rackvane.PoolProgram {
		reply := fmt.Sprintf(`echo '{"version": 1, "entities": [%s]}'`, entity)
		return rackvane.PoolProgram{Name: "acme", Command: []string{"/bin/sh", "-c", reply}}
	}

	for name, c := range map[string]DeviceConfig{
		"gpu":          {Backend: "gpu", Kind: "ai"},
		"exec by pci":  {Backend: "exec", Kind: "ai", Program: program(`{"name": "x", "pci": "0000FFFF:18:00.0"}`)},
		"exec by name": {Backend: "exec", Kind: "ai", Program: program(`{"name": "` + gpuAddress + `"}`)},
	} {
		t.Run(name, func(t *testing.T) {
			r := newGPURig(t, c)
			device := r.deviceSide()
			entity := func() Entity {
				inventory, err := device.Enumerate(t.Context())
				must(t, err)
				return inventory.Entities[0]
			}
			g := r.newGrant(entity().Name, 1)
			grant := func() error {
				_, err := device.Grant(t.Context(), g)
				return err
			}

			r.change(func() { r.gpu.Processes = new(uint32(1)) })
			wantError(t, grant(), "busy: a process")
			if e := entity(); e.Busy == "" || e.Fault != "" {
				t.Fatalf("a busy GPU is %+v", e)
			}
			r.change(func() { r.gpu.Processes, r.gpu.Fault = new(uint32), "ECC" })
			wantError(t, grant(), "has failed: ECC")

			r.change(func() { r.gpu.Fault = "" })
			must(t, grant())
			r.wantFree(0)
			r.restart()
			r.wantFree(0)

			device = r.deviceSide()
			r.change(func() { r.gpu.Fault = "Xid 79" })
			r.refresh()
			if e := entity(); e.Fault != "Xid 79" {
				t.Fatalf("a failed GPU is %+v", e)
			}

			r.change(func() { r.failure = errors.New("no answer") })
			r.refresh()
			_, err := device.Enumerate(t.Context())
			wantError(t, err, "no answer")

			r.change(func() { r.gpu.Fault, r.failure = "", nil })
			r.refresh()
			must(t, device.Revoke(t.Context(), g))
			r.wantFree(100)
		})
	}
}

func TestVirtualFunctionsShareTheirDevicesBooks(t *testing.T) {
	r := newGPURig(t, DeviceConfig{Backend: "sriov", Kind: "ai", PCI: gpuAddress, Driver: "vfio-pci", Entities: 3})
	d := r.deviceSide().(*claimedDevice)
	for _, entity := range []string{"0", "1"} {
		_, err := d.lend(t.Context(), claim{Entity: entity, Grant: "g" + entity})
		must(t, err)
	}

	r.change(func() { r.gpu.Fault = "ECC" })
	r.refresh()
	_, err := d.lend(t.Context(), claim{Entity: "2", Grant: "g2"})
	wantError(t, err, "has failed: ECC")

	r.change(func() { r.gpu.Fault = "" })
	r.refresh()
	must(t, d.claims.save(claim{Entity: "0"}))
	r.wantFree(0)
	must(t, d.claims.save(claim{Entity: "1"}))
	r.wantFree(100)
}

func TestASlicesDeviceFiles(t *testing.T) {
	h := gpuHost{root: t.TempDir()}
	put := func(path, content string) {
		path = filepath.Join(h.root, path)
		must(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)))
	}
	put("/proc/driver/nvidia-caps/mig-minors", "config 1\ngpu0/gi2/access 21\ngpu1/gi2/access 156\ngpu1/gi2/ci0/access 157\n")

	handle := gpuHandle{UUID: "MIG-0b", Minor: new(uint32(1)), GPUInstance: new(uint32(2)), ComputeInstance: new(uint32)}
	want := []string{"/dev/nvidia1", "/dev/nvidiactl", "/dev/nvidia-uvm", "/dev/nvidia-caps/nvidia-cap156", "/dev/nvidia-caps/nvidia-cap157"}
	for _, file := range want {
		_, err := h.deviceFiles(handle)
		wantError(t, err, "has no "+file+";")
		put(file, "")
	}

	got, err := h.deviceFiles(handle)
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Fatal(err, diff)
	}
}
