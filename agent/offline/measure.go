package offline

import (
	"cmp"
	"context"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/agent/internal/capacity"
	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/machine/hardware"
)

// Measure runs an agent's probes once. It returns the devices of the classes that the
// settings do not state, and what has failed.
func Measure(ctx context.Context, settings rackvane.Compute) (devices []hardware.Device, faults []string, err error) {
	var policy capacity.Policy
	for class, stated := range []rackvane.Amount{settings.General, settings.Graphics, settings.Dedicated} {
		if stated.Max != nil {
			policy.Stated[class] = &compute.Amount{}
		}
	}

	timeout := cmp.Or(max(settings.Timeout, 0), capacity.DefaultTimeout)
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	monitor := capacity.NewMonitor(capacity.Sources(settings), policy, capacity.DefaultInterval, timeout)
	go monitor.Run(ctx)

	for {
		if reading := monitor.Reading(); !reading.Pending {
			return reading.Devices, reading.Faults, nil
		}

		select {
		case <-monitor.Changed():
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		}
	}
}
