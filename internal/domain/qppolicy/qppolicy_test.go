package qppolicy

import (
	"strings"
	"testing"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/yang"
)

func TestHysteresis(t *testing.T) {
	above := false
	for _, step := range []struct {
		activity uint32
		want     bool
	}{{9000, false}, {10_000, false}, {10_001, true}, {8001, true}, {8000, false}, {9999, false}, {1<<32 - 1, true}} {
		above = Above(Defaults(), step.activity, above)
		if above != step.want {
			t.Errorf("at %d: above is %t", step.activity, above)
		}
	}
}

func TestLayers(t *testing.T) {
	file, err := Parse(rackvane.QPPolicy{Threshold: new(uint32(5)), Mode: "Swap", Protected: []string{"b*", " a"}})
	if err != nil {
		t.Fatal(err)
	}
	got := Merge(Defaults(), file, nil, &yang.QpCachePolicy{Threshold: new(uint32(0)), Protected: new("c, a,")})
	if *got.Threshold != 0 || *got.Hysteresis != 20 || Mode(got, false) != yang.QpModeSwap || *got.Protected != "a,b*,c" {
		t.Errorf("got %d, %d, %v, %q", *got.Threshold, *got.Hysteresis, got.Mode, *got.Protected)
	}
}

func TestBadSettingIsNamed(t *testing.T) {
	for want, s := range map[string]rackvane.QPPolicy{
		"qp-cache.mode":           {Mode: "both"},
		"qp-cache.hysteresis":     {Hysteresis: new(uint32(100))},
		"qp-cache.protected has":  {Protected: []string{"a["}},
		"qp-cache.protected must": {Protected: []string{strings.Repeat("a", 1025)}},
	} {
		if _, err := Parse(s); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
