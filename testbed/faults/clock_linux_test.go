package faults

import (
	"errors"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/guest"
	"github.com/rackvane/rackvane/internal/testenv/netns"
	"github.com/rackvane/rackvane/testbed/internal/lab"
	"github.com/rackvane/rackvane/yang"
)

// No namespace has a wall clock of its own, so this takes a guest.
func TestAClockThatStepsBack(t *testing.T) {
	t.Parallel()
	if !guest.Enter(t, guest.Options{Commands: []string{"./cmd/rackvane"}}) {
		return
	}
	step := func(by time.Duration) {
		t.Helper()
		if err := syscall.Settimeofday(new(syscall.NsecToTimeval(time.Now().Add(by).UnixNano()))); err != nil {
			t.Fatal(err)
		}
	}
	l := lab.NewWith(t, testenv.Program(t, "rackvane"), netns.EnterAsRoot)
	if l == nil {
		return
	}
	stays, target1 := loneAgent(l, 1)
	goes, target2 := loneAgent(l, 2)
	const page = "127.0.0.1:8080"
	collector := l.Serve("collector", lab.Settings{
		"domain": "lab", "targets": []lab.Settings{target1, target2}, "forget-after": "3s", "http": lab.Settings{"listen": page},
	})
	await := func(nodes uint32, free uint64) {
		t.Helper()
		collector.AwaitTotals(func(totals *yang.TopologyTotals) bool {
			return totals.GetNodes() == nodes && totals.GetGraphicsFree() == free
		})
	}
	await(2, 1600)

	t.Log("updates that seem older are still taken, and a timer that has begun still ends")
	goes.Kill()
	collector.AwaitTotals(func(totals *yang.TopologyTotals) bool { return totals.GetGraphicsFree() == 800 })
	step(-30 * time.Minute)
	lab.SetRemaining(t, stays.Client(), 300)
	await(1, 300)

	t.Log("before the certificates were made, a new session says why it fails")
	step(-48 * time.Hour)
	goes.Restart()
	testenv.Eventually(t, func() error {
		if !strings.Contains(metricsAt(t, page), "check both clocks") {
			return errors.New("no target's reason names the clock")
		}
		return nil
	})

	t.Log("the clock is put right")
	step(48*time.Hour + 30*time.Minute)
	await(2, 1100)
}
