package shape

import (
	"slices"
	"strings"
	"testing"

	"github.com/rackvane/rackvane/internal/domain/lldpid"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// withCPUs returns a topology in which hosts named cpu serve CPUs, and switches have a state.
func withCPUs(switches yang.ComputeState, cables []string) *mib.Snapshot {
	topology := fixture.Topology(cables...)
	txn := topology.Begin()
	for n := range mib.All[*yang.TopologyNode](topology) {
		if strings.HasPrefix(n.GetId(), "cpu") {
			txn.Put(&yang.TopologyNode{Id: n.Id, Name: n.Name, State: yang.ComputeStateServing})
		} else if n.State == 0 {
			txn.Put(&yang.TopologyNode{Id: n.Id, Name: n.Name, State: switches})
		}
	}
	return txn.Snapshot()
}

func TestAgentsOnSwitchesChangeNoTier(t *testing.T) {
	cfg, _ := Config{}.checked()
	tiersOf := func(topology *mib.Snapshot) string {
		txn := topology.Begin()
		infer(txn, topology, cfg)
		return tiers(fabric.Read(txn.Snapshot()))
	}
	for name, cables := range map[string][]string{
		"one leaf":            {"cpu1:0 leaf:1", "cpu2:0 leaf:2"},
		"leaves and spines":   leafSpine,
		"rails":               railOptimised(2, 2),
		"three tiers":         slices.Concat(leafSpine, []string{"gpu4:0 leaf3:1", "leaf3:8 spine3:1", "spine1:9 top:1", "spine3:9 top:3"}),
		"management":          slices.Concat(leafSpine, []string{"gpu1:eno1 mgmt:1", "gpu3:eno1 mgmt:2"}),
		"dual-homed CPU host": {"gpu1:0 a:1", "gpu1:1 b:1", "cpu1:0 a:2", "cpu1:1 b:2"},
	} {
		want := tiersOf(withCPUs(yang.ComputeStateForwarding, cables))
		for _, state := range []yang.ComputeState{yang.ComputeStateServing, yang.ComputeStateReserved} {
			if got := tiersOf(withCPUs(state, cables)); got != want {
				t.Errorf("%s, %v:\ngot  %s\nwant %s", name, state, got, want)
			}
		}
	}
	backToBack := withCPUs(yang.ComputeStateForwarding, []string{"gpu1:0 leaf:1", "cpu1:0 leaf:2", "gpu1:1 cpu1:1"})
	if got, want := tiersOf(backToBack), "cpu1=0 gpu1=0 leaf=1"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestWhatANodeSaysOfItselfDecidesADoubt(t *testing.T) {
	cfg, _ := Config{}.checked()
	for want, c := range map[string]struct {
		cables []string
		rows   []yang.Row
	}{
		"gpu1=0 leaf=1 spine=2": {cables: []string{"gpu1:0 leaf:1", "leaf:9 spine:1"}},
		"gpu1=0 gpu2=0 leaf1=1 leaf2=1 nas=0 spine=2": {
			cables: []string{"gpu1:0 leaf1:1", "gpu2:0 leaf2:1", "nas:0 leaf1:2", "leaf1:9 spine:1", "leaf2:9 spine:2"},
		},
		"cpu-egress=0 cpu1=0 cpu2=0": {
			cables: []string{"cpu1:0 cpu-egress:1", "cpu2:0 cpu-egress:2"},
			rows:   []yang.Row{&yang.TopologyNode{Id: new("cpu1"), State: yang.ComputeStateServing, MemberOf: new("cpu-egress")}},
		},
	} {
		txn := withCPUs(yang.ComputeStateForwarding, c.cables).Begin()
		for _, row := range c.rows {
			txn.Put(row)
		}

		infer(txn, txn.Snapshot(), cfg)
		if got := tiers(fabric.Read(txn.Snapshot())); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestCapabilitiesAndPlaceDecideWhoIsAHost(t *testing.T) {
	says := func(id string, state yang.ComputeState, capabilities uint32) yang.Row {
		return &yang.TopologyNode{Id: &id, Name: &id, State: state, EnabledCapabilities: &capabilities}
	}
	const serving = yang.ComputeStateServing
	twoLeaves := []string{"gpu1:0 leaf1:1", "gpu2:0 leaf2:1", "leaf1:9 spine:1", "leaf2:9 spine:2"}

	for name, c := range map[string]struct {
		cables []string
		rows   []yang.Row
		want   string
	}{
		"a CPU host with another behind it": {
			cables: []string{"gpu1:0 leaf:1", "cpu1:0 leaf:2", "gpu2:0 cpu1:1"},
			rows:   []yang.Row{says("cpu1", serving, lldpid.Router)},
			want:   "cpu1=0 gpu1=0 gpu2=0 leaf=1",
		},
		"the same, alone on its leaf": {
			cables: []string{"cpu1:0 leaf:2", "cpu2:0 cpu1:1"},
			rows:   []yang.Row{says("cpu1", serving, lldpid.Station)},
			want:   "cpu1=0 cpu2=0 leaf=1",
		},
		"the same, on a leaf that runs the agent": {
			cables: []string{"gpu1:0 leaf:1", "gpu3:0 leaf:3", "cpu1:0 leaf:2", "gpu2:0 cpu1:1"},
			rows:   []yang.Row{says("cpu1", serving, lldpid.Station), says("leaf", serving, lldpid.Station)},
			want:   "cpu1=0 gpu1=0 gpu2=0 gpu3=0 leaf=1",
		},
		"an agent that bridges for one host": {
			cables: []string{"gpu1:0 leaf:1", "small:0 leaf:2", "gpu2:0 small:1"},
			rows:   []yang.Row{says("small", serving, lldpid.Bridge)},
			want:   "gpu1=0 gpu2=0 leaf=1 small=1",
		},
		"agents that stand where leaves do": {
			cables: twoLeaves,
			rows:   []yang.Row{says("leaf1", serving, lldpid.Station), says("leaf2", serving, lldpid.Station)},
			want:   "gpu1=0 gpu2=0 leaf1=1 leaf2=1 spine=2",
		},
		"stations on two leaves, and on a spine": {
			cables: slices.Concat(twoLeaves, []string{"nas:0 leaf1:2", "nas:1 leaf2:2", "laptop:0 spine:3"}),
			rows:   []yang.Row{says("nas", 0, lldpid.Station), says("laptop", 0, lldpid.Station)},
			want:   "gpu1=0 gpu2=0 laptop=0 leaf1=1 leaf2=1 nas=0 spine=2",
		},
		"a switch that says station": {
			cables: []string{"gpu1:0 leaf:1", "gpu2:0 leaf:2"},
			rows:   []yang.Row{says("leaf", 0, lldpid.Station)},
			want:   "gpu1=0 gpu2=0 leaf=1",
		},
	} {
		txn := withCPUs(yang.ComputeStateForwarding, c.cables).Begin()
		for _, row := range c.rows {
			txn.Put(row)
		}

		cfg, _ := Config{}.checked()
		infer(txn, txn.Snapshot(), cfg)
		if got := tiers(fabric.Read(txn.Snapshot())); got != c.want {
			t.Errorf("%s:\ngot  %s\nwant %s", name, got, c.want)
		}
	}
}
