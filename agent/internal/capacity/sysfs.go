package capacity

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/machine/hardware"
)

// classMembers returns the directories of a class in sysfs, which may not exist.
func classMembers(root, class string) ([]string, error) {
	dir := filepath.Join(root, "sys/class", class)
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var members []string
	for _, e := range entries {
		members = append(members, filepath.Join(dir, e.Name()))
	}
	return members, err
}

// An amdProbe measures the GPUs of the amdgpu driver.
type amdProbe struct{ root string }

func (p amdProbe) Measure(context.Context) ([]hardware.Device, error) {
	members, err := classMembers(p.root, "drm")
	var devices []hardware.Device
	for _, card := range members {
		// The class also has connectors, such as card0-DP-1, and render nodes.
		name, dir := filepath.Base(card), filepath.Join(card, "device")
		if !strings.HasPrefix(name, "card") || strings.Contains(name, "-") || optionalText(dir, "vendor") != "0x1002" {
			continue
		}

		load, readErr := readAMDLoad(dir)
		if errors.Is(readErr, fs.ErrNotExist) {
			continue // a display adapter of an older driver
		}

		d := load.device(cmp.Or(linkName(dir), name), cmp.Or(optionalText(dir, "product_name"), "AMD GPU "+optionalText(dir, "device")))
		if readErr != nil {
			d.Fault, d.Note = readErr.Error(), ""
		}
		devices = append(devices, d)
	}

	return devices, err
}

func readAMDLoad(dir string) (load gpuLoad, err error) {
	if load.memoryTotal, err = readNumber(dir, "mem_info_vram_total"); err != nil {
		return load, err
	}
	if load.memoryUsed, err = readNumber(dir, "mem_info_vram_used"); err != nil {
		return load, err
	}

	// A GPU that sleeps is idle. Asking would wake it, or be refused.
	if optionalText(dir, "power/runtime_status") == "suspended" {
		return load, nil
	}

	load.busyPercent, err = readNumber(dir, "gpu_busy_percent")
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL) {
		load.busyPercent, err = math.NaN(), nil // as on a virtual function
	}
	return load, err
}

// An acceleratorProbe lists NPUs and FPGAs. Linux has no common measure of their
// load, so a healthy one counts as free.
type acceleratorProbe struct{ root string }

func (p acceleratorProbe) Measure(context.Context) ([]hardware.Device, error) {
	accelerators, accelErr := classMembers(p.root, "accel")
	fpgas, fpgaErr := classMembers(p.root, "fpga_manager")

	var devices []hardware.Device
	add := func(dir, model, fault string) {
		devices = append(devices, hardware.Device{
			Name: filepath.Base(dir), Class: hardware.Dedicated, Model: model, Fault: fault,
			Max: compute.Unit, Remaining: compute.Unit, Note: "load is not reported: counted as free",
		})
	}

	for _, dir := range accelerators {
		// Gaudi adds accel_controlD0 beside accel0.
		if name := filepath.Base(dir); strings.HasPrefix(name, "accel") && !strings.Contains(name, "_") {
			add(dir, cmp.Or(optionalText(dir, "device/device_type"), linkName(dir, "device/driver")), acceleratorFault(dir))
		}
	}

	for _, dir := range fpgas {
		add(dir, optionalText(dir, "name"), fpgaFault(dir))
	}
	return devices, cmp.Or(accelErr, fpgaErr)
}

// acceleratorFault reads the status that Gaudi's driver gives. Others give none.
func acceleratorFault(dir string) string {
	status := optionalText(dir, "device/status")
	if slices.Contains([]string{"disabled", "needs reset", "malfunction"}, strings.ToLower(status)) {
		return fmt.Sprintf("the driver reports %q", status)
	}
	return ""
}

func fpgaFault(dir string) string {
	state, err := readText(dir, "state")
	switch {
	case err != nil:
		return err.Error()
	case strings.HasSuffix(state, "error"):
		return fmt.Sprintf("the driver reports %q", state)
	}
	return ""
}
