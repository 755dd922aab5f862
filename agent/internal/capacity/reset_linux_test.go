package capacity

import (
	"strings"
	"testing"
	"time"
)

func TestAResetEndsAGPUsXids(t *testing.T) {
	probe := fakeNvidia(t, `[ "$*" = "--gpu-reset --id=GPU-0a" ] || { echo In use by another client; exit 255; }`, files{"dev/kmsg": ""})
	monitor := NewMonitor([]Source{{Probe: probe, reset: probe.reset}}, Policy{}, time.Hour, time.Hour)

	if err := monitor.Reset(t.Context(), "GPU-0b"); err == nil || !strings.Contains(err.Error(), "In use") {
		t.Errorf("a refused reset gave %v", err)
	}
	if err := monitor.Reset(t.Context(), "GPU-0a"); err != nil {
		t.Fatal(err)
	}

	probe.xids.catchUp()
	if resets := probe.xids.resets; len(resets) != 1 || resets["GPU-0a"] == 0 {
		t.Errorf("the log has the resets %v", resets)
	}
}
