package health

import (
	"strings"
	"testing"

	"github.com/rackvane/rackvane/yang"
)

func TestANICThatOnlyTheHysteresisKeepsOverItsThresholdSaysSo(t *testing.T) {
	for activity, want := range map[uint32]bool{9000: true, 10000: true, 10001: false} {
		nic := &yang.QpCacheNic{AboveThreshold: new(true), Activity: &activity, Threshold: new(uint32(10000))}
		if evidence := overloadedNIC(nil, nic).Evidence; strings.Contains(evidence, "hysteresis") != want {
			t.Errorf("at %d: %q", activity, evidence)
		}
	}
}
