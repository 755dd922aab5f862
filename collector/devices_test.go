package collector

import (
	"fmt"
	"slices"
	"testing"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// listGPUs has a host report these, in a state.
func (s *server) listGPUs(m *machine, state yang.ComputeState, names ...string) {
	txn := m.report().Begin()
	txn.Put(&yang.ComputeLocal{ChassisId: new(m.chassis), Name: new(m.name), State: state, GraphicsMax: new(uint32(100 * len(names)))})
	for _, name := range names {
		txn.Put(&yang.ComputeDevice{Name: &name, Class: yang.ComputeClassGraphics, Healthy: new(true), Max: new(uint32(100))})
	}
	s.take(m.address, txn.Snapshot())
	s.step()
}

func (s *server) expectDevices(want string) {
	s.t.Helper()
	var got []string
	for row := range mib.All[*yang.TopologyBuiltDevice](s.own()) {
		got = append(got, row.GetName()+map[bool]string{true: "!"}[row.LostSince != nil])
	}

	slices.Sort(got)
	if fmt.Sprint(got) != want {
		s.t.Fatalf("got %v, want %s", got, want)
	}
}

func TestALostDeviceIsMissedUntilItIsForgotten(t *testing.T) {
	onPair(t, func(t *testing.T, p *plant, east *server) {
		host := p.machine("gpu1")
		east.listGPUs(host, yang.ComputeStateServing, "a", "b", "c")
		east.restart()
		east.expectDevices("[a b c]")

		t.Log("a probe that fails tells nothing of the devices")
		east.listGPUs(host, yang.ComputeStateFault)
		east.expectDevices("[a b c]")

		east.listGPUs(host, yang.ComputeStateServing, "a", "c")
		east.restart()
		east.listGPUs(host, yang.ComputeStateServing, "a", "c")
		east.expectDevices("[a b! c]")

		if err := east.forget("gpu1"); err != nil {
			t.Fatal(err)
		}
		east.restart()
		east.expectDevices("[a c]")
	})
}

func TestDevicesThatOnlyMoveAreNotMissed(t *testing.T) {
	onPair(t, func(t *testing.T, p *plant, east *server) {
		host := p.machine("gpu1")
		east.listGPUs(host, yang.ComputeStateServing, "a", "b")
		east.listGPUs(host, yang.ComputeStateServing, "a")
		east.listGPUs(host, yang.ComputeStateServing, "x", "y")
		east.expectDevices("[x y]")

		t.Log("nor are those whose class is stated now")
		east.read(host)
		east.expectDevices("[]")
	})
}
