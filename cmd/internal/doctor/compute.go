package doctor

import (
	"context"
	"strings"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/agent/offline"
	"github.com/rackvane/rackvane/internal/machine/hardware"
	"github.com/rackvane/rackvane/internal/text"
)

// checkCompute runs the probes, as this user.
func (e *exam) checkCompute(ctx context.Context, settings rackvane.Compute) {
	devices, faults, err := offline.Measure(ctx, settings)
	if err != nil {
		e.add("compute", Skipped, "the probes were cut short: "+err.Error(), "")
		return
	}

	for _, fault := range faults {
		e.add("compute", Broken, text.Clean(fault), "mend the driver or reset the device; a class with a max under compute is not measured")
	}

	sound, lacksXids := map[hardware.Class]int{}, false
	for _, d := range devices {
		switch {
		case d.Fault != "":
		case d.Warning != "":
			e.add("compute", Warning, d.Name+": "+text.Clean(d.Warning), "check its cooling, power and seating")
		default:
			sound[d.Class]++
		}

		isNVIDIAs := strings.HasPrefix(d.UUID, "GPU-")
		lacksXids = lacksXids || isNVIDIAs && d.Health.Xid == nil
	}

	if lacksXids {
		e.add("compute", Warning, "this user cannot read the kernel's log, so the GPUs' Xids are not known",
			"use the packaged unit, which grants CAP_SYSLOG; in a container, pass /dev/kmsg in")
	}
	if len(faults) == 0 {
		e.pass("compute", "the probes find %s and %s sound", text.Counted(sound[hardware.Graphics], "GPU"), text.Counted(sound[hardware.Dedicated], "accelerator"))
	}
}
