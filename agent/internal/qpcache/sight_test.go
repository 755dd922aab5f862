package qpcache

import (
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/agent/internal/qpcache/rdma"
)

func TestSaysWhenItCannotSee(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var port atomic.Uint64
		port.Store(20_500) // Each packet is acknowledged, and there is some management.
		c := start(t, rackvane.QPCache{}, func() ([]rdma.Device, error) {
			return []rdma.Device{{Name: "mlx5_0", PortPackets: port.Load(), Pairs: []rdma.QP{{Number: 9, Service: "a", Packets: 10_000}}}}, nil
		})
		seen := func(when string) {
			t.Helper()
			if nic := c.after(0); nic.Problem != nil || nic.Activity == nil {
				t.Errorf("%s: activity %v, problem %q", when, nic.Activity, nic.GetProblem())
			}
		}

		c.after(5)
		seen("explained")

		port.Store(5_000_000)
		c.after(2)
		seen("QPs that came and went")
		if nic := c.after(1); !strings.Contains(nic.GetProblem(), "do not explain") || nic.Activity != nil {
			t.Errorf("hidden: activity %v, problem %q", nic.Activity, nic.GetProblem())
		}

		port.Store(0)
		c.after(10)
		seen("afterwards")
	})
}
