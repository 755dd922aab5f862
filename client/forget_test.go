package client

import (
	"testing"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/health"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
)

func TestForgettingSaysWhatEndsADeadTargetsFinding(t *testing.T) {
	before := fabric.Read(fixture.Topology("gpu1:eth0 leaf1:1", "gpu2:eth0 leaf1:2", "gpu3:eth0 leaf1:3"))
	parts, err := before.FindAll("gpu[2-3]")
	if err != nil {
		t.Fatal(err)
	}

	left := fabric.Read(fixture.Topology("gpu1:eth0 leaf1:1"))
	got := forgotten(parts, left, map[string]map[string]bool{health.FailedTarget: {"gpu2": true}}).Summary

	want := "Forgotten: gpu[2-3] and 2 cables. A target stays a finding until it is removed; see 'rackvane target remove': gpu2"
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
