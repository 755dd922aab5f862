package wires_test

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/rackvane/rackvane/internal/machine/hardware"
	"github.com/rackvane/rackvane/testbed/internal/wires"
)

type recorder struct {
	up     []bool
	frames []string
}

func (r *recorder) SetPorts(ports []hardware.Port) {
	r.up = nil
	for _, p := range ports {
		r.up = append(r.up, p.Up)
	}
}

func (r *recorder) Receive(_ int, frame []byte) { r.frames = append(r.frames, string(frame)) }

func TestFramesFollowTheCables(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var fabric wires.Fabric
		var leaf recorder
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		go func() { _ = fabric.Machine("leaf").Run(ctx, &leaf) }()
		synctest.Wait()

		gpu, eth0 := fabric.Machine("gpu"), wires.End{Machine: "gpu", Port: "eth0"}
		step := func(frame string, sends bool, up ...bool) {
			t.Helper()
			if err := gpu.Send(1, []byte(frame)); (err == nil) != sends || !slices.Equal(leaf.up, up) {
				t.Errorf("%s: got %v, and carriers %v", frame, err, leaf.up)
			}
		}
		fabric.Plug(eth0, wires.End{Machine: "leaf", Port: "swp1"})
		step("plugged", true, true)
		fabric.Plug(eth0, wires.End{Machine: "leaf", Port: "swp2"})
		step("moved", true, false, true)
		gpu.Mute(true)
		step("muted", true, false, true)
		fabric.Pull(eth0)
		step("pulled", false, false, false)
		if want := []string{"plugged", "moved"}; !slices.Equal(leaf.frames, want) {
			t.Errorf("got %q, want %q", leaf.frames, want)
		}
	})
}
