package compute

import (
	"testing"

	"github.com/rackvane/rackvane/yang"
)

func TestOnlyAWholeUnheldDeviceIsIdle(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*yang.ComputeDevice)
		want   uint32
	}{
		"at rest":        {change: func(d *yang.ComputeDevice) { d.Remaining = new(uint32(95)) }, want: 1},
		"in use":         {change: func(d *yang.ComputeDevice) { d.Remaining = new(uint32(94)) }},
		"with a process": {change: func(d *yang.ComputeDevice) { d.Processes = new(uint32(1)) }},
		"in MIG mode":    {change: func(d *yang.ComputeDevice) { d.Mig = new(true) }},
		"failed":         {change: func(d *yang.ComputeDevice) { d.Healthy = new(false) }},
	} {
		device := &yang.ComputeDevice{Healthy: new(true), Max: new(uint32(Unit)), Remaining: new(uint32(Unit))}
		c.change(device)
		if got := IdleUnits(device); got != c.want {
			t.Errorf("%s: got %d", name, got)
		}
	}
}
