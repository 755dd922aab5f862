package capacity

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/machine/hardware"
)

var gaudiFamily = family{class: hardware.Dedicated, vendor: vendorHabana, pciClasses: []string{classAccelerator}}

// An acceleratorProbe lists NPUs and FPGAs. Linux has no common measure of their
// load, so a healthy one counts as free.
type acceleratorProbe struct{ pciBus }

func (p acceleratorProbe) Measure(context.Context) ([]hardware.Device, error) {
	accelerators, accelErr := classMembers(p.root, "accel")
	fpgas, fpgaErr := classMembers(p.root, "fpga_manager")

	var devices []hardware.Device
	for _, dir := range accelerators {
		// Gaudi adds accel_controlD0 beside accel0.
		if name := filepath.Base(dir); strings.HasPrefix(name, "accel") && !strings.Contains(name, "_") {
			d := accelerator(dir, cmp.Or(optionalText(dir, "device/device_type"), linkName(dir, "device/driver")))
			takeStatus(&d, optionalText(dir, "device/status"))
			devices = append(devices, d)
		}
	}

	for _, dir := range fpgas {
		d := accelerator(dir, optionalText(dir, "name"))
		d.Fault = fpgaFault(dir)
		devices = append(devices, d)
	}
	return append(devices, p.unlisted(gaudiFamily, devices)...), cmp.Or(accelErr, fpgaErr)
}

func accelerator(dir, model string) hardware.Device {
	address, _ := findPCIAddress(linkName(dir, "device"))
	return hardware.Device{
		Name: filepath.Base(dir), Address: address, Class: hardware.Dedicated, Model: model,
		Max: compute.Unit, Remaining: compute.Unit, Note: "load is not reported: counted as free",
	}
}

// takeStatus reads what Gaudi's driver says. Others say nothing. A Gaudi resets after each job, so that is no fault.
func takeStatus(d *hardware.Device, status string) {
	switch strings.ToLower(status) {
	case "", "operational":
	case "disabled", "needs reset", "malfunction":
		d.Fault = fmt.Sprintf("the driver reports %q", status)
	default:
		d.Remaining, d.Note = 0, fmt.Sprintf("the driver reports %q: counted as busy", status)
	}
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
