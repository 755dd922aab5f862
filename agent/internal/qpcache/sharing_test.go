package qpcache

import (
	"testing"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/agent/internal/qpcache/rdma"
	"github.com/rackvane/rackvane/internal/domain/qppolicy"
	"github.com/rackvane/rackvane/yang"
)

func TestSharingStopsOnlyWhileADriverSwaps(t *testing.T) {
	overloaded, _ := busyDevice()
	for what, c := range map[string]struct {
		nic    rackvane.NIC
		device rdma.Device
		shares bool
	}{
		"advice":                {nic: rackvane.NIC{Capacity: 20}, device: overloaded[0], shares: true},
		"a driver that is away": {nic: rackvane.NIC{Capacity: 20, Driver: "external", Socket: t.TempDir()}, device: overloaded[0], shares: true},
		"a driver":              {nic: rackvane.NIC{Capacity: 512, Driver: "simulated", LoadPeriod: 8 * time.Second}},
		"a driver with no room": {nic: rackvane.NIC{Capacity: 2, Driver: "simulated", LoadPeriod: 8 * time.Second}, shares: true},
	} {
		m, policy := newMonitor(c.nic), qppolicy.Defaults()
		policy.Threshold = new(uint32(100))
		for range 5 {
			m.step(t.Context(), time.Second, c.device)
			m.applyPolicy(policy, 0)
		}

		if m.mode != yang.QpModeSwap || m.shares() != c.shares {
			t.Errorf("with %s: mode %v, sharing %t", what, m.mode, m.shares())
		}
		m.driver.Close()
	}
}
