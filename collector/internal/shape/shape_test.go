package shape

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func shaped(t *testing.T, cfg Config, cables ...string) (*fabric.Fabric, *mib.Snapshot) {
	t.Helper()
	cfg, err := cfg.checked()
	if err != nil {
		t.Fatal(err)
	}
	topology := fixture.Topology(cables...)
	txn := topology.Begin()
	infer(txn, topology, cfg)
	return fabric.Read(txn.Snapshot()), txn.Snapshot()
}

func tiers(f *fabric.Fabric) string {
	var words []string
	for _, n := range f.Nodes {
		words = append(words, fmt.Sprintf("%s=%d", n.Label(), n.Tier))
	}
	return strings.Join(words, " ")
}

// tree returns the groups with their hosts, as NAME(CHILDREN).
func tree(groups []*fabric.Group, parent *fabric.Group) string {
	var words []string
	for _, g := range groups {
		if g.Parent != parent {
			continue
		}
		inside := strings.Fields(tree(g.Children, g))
		for _, n := range g.Nodes {
			if n.Computes() {
				inside = append(inside, n.Label())
			}
		}
		words = append(words, g.GetName()+"("+strings.Join(inside, " ")+")")
	}
	return strings.Join(words, " ")
}

var leafSpine = []string{
	"gpu1:eth0 leaf1:1", "gpu2:eth0 leaf1:2", "gpu3:eth0 leaf2:1",
	"leaf1:8 spine1:1", "leaf1:9 spine2:1", "leaf2:8 spine1:2", "leaf2:9 spine2:2",
}

func TestTiersAndGroups(t *testing.T) {
	const base, baseTree = "gpu1=0 gpu2=0 gpu3=0 leaf1=1 leaf2=1 ", "spine1(leaf1(gpu1 gpu2) leaf2(gpu3))"
	for name, c := range map[string]struct {
		more        []string
		config      Config
		tiers, tree string
	}{
		"plain": {tiers: base + "spine1=2 spine2=2", tree: baseTree},
		"a host that tells no capacity": {
			more: []string{"nas:eth0 leaf1:3"}, tiers: base + "nas=0 spine1=2 spine2=2", tree: baseTree,
		},
		"a leaf with no compute": {
			more:  []string{"leaf3:8 spine1:3", "leaf3:9 spine2:3", "nas:eth0 leaf3:1"},
			tiers: base + "leaf3=1 nas=0 spine1=2 spine2=2", tree: "spine1(leaf1(gpu1 gpu2) leaf2(gpu3) leaf3())",
		},
		"two pods and a core": {
			more:  []string{"gpu4:eth0 leaf3:1", "leaf3:8 spine3:1", "spine1:9 top:1", "spine2:9 top:2", "spine3:9 top:3"},
			tiers: "gpu1=0 gpu2=0 gpu3=0 gpu4=0 leaf1=1 leaf2=1 leaf3=1 spine1=2 spine2=2 spine3=2 top=3",
			tree:  "top(" + baseTree + " spine3(leaf3(gpu4)))",
		},
		"two pods, spine to spine": {
			more:  []string{"gpu4:eth0 leaf3:1", "leaf3:8 spine3:1", "spine1:9 spine3:9"},
			tiers: "gpu1=0 gpu2=0 gpu3=0 gpu4=0 leaf1=1 leaf2=1 leaf3=1 spine1=2 spine2=2 spine3=2",
			tree:  "spine1(" + baseTree + " spine3(leaf3(gpu4)))",
		},
		"the management network": {
			more:  []string{"gpu1:eno1 MGMT-SW:1", "gpu3:eno1 MGMT-SW:2", "spine1:Management1/1 sw9:1", "gpu1:bmc0 sw9:2"},
			tiers: "MGMT-SW=-1 " + base + "spine1=2 spine2=2 sw9=-1", tree: baseTree,
		},
		"the operator's rule and override": {
			more:   []string{"gpu1:eno1 sw9:1", "gpu3:eno1 sw9:2", "nas:eth0 leaf1:3", "nas:eth1 leaf2:3"},
			config: Config{ManagementPorts: []string{"eno?"}, Overrides: []rackvane.FabricOverride{{Node: "NAS*", Tier: new(0)}}},
			tiers:  base + "nas=0 spine1=2 spine2=2 sw9=-1", tree: baseTree,
		},
		"hosts cabled to each other": {
			more:  []string{"gpu8:eth0 gpu9:eth0"},
			tiers: "gpu1=0 gpu2=0 gpu3=0 gpu8=0 gpu9=0 leaf1=1 leaf2=1 spine1=2 spine2=2", tree: "gpu8(gpu8 gpu9) " + baseTree,
		},
	} {
		f, _ := shaped(t, c.config, slices.Concat(leafSpine, c.more)...)
		if tiers(f) != c.tiers || tree(f.Groups, nil) != c.tree {
			t.Errorf("%s:\ngot  %s; %s\nwant %s; %s", name, tiers(f), tree(f.Groups, nil), c.tiers, c.tree)
		}
	}
}

func TestNetworkWithoutCompute(t *testing.T) {
	f, _ := shaped(t, Config{}, "a:0 leaf1:1", "b:0 leaf2:1", "leaf1:9 spine:1", "leaf2:9 spine:2")
	if got, want := tiers(f), "a=0 b=0 leaf1=1 leaf2=1 spine=2"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// railOptimised returns units of hosts with 8 NICs, each NIC to its rail's leaf.
func railOptimised(units, hosts int) (cables []string) {
	for unit := range units {
		for rail := range 8 {
			leaf := fmt.Sprintf("leaf%d-%d", unit, rail)
			cables = append(cables, leaf+":up0 spine0:"+leaf, leaf+":up1 spine1:"+leaf)
			for host := range hosts {
				cables = append(cables, fmt.Sprintf("gpu%d:ib%d %s:%d", unit*hosts+host, rail, leaf, host))
			}
		}
	}
	return cables
}

func TestRailsSurviveAMiswiredCable(t *testing.T) {
	cables := railOptimised(2, 4)
	cables[slices.Index(cables, "gpu0:ib3 leaf0-3:0")] = "gpu0:ib3 leaf1-5:9"
	f, s := shaped(t, Config{}, cables...)
	if got, want := tree(f.Groups, nil), "spine0(leaf0-0(gpu0 gpu1 gpu2 gpu3) leaf1-0(gpu4 gpu5 gpu6 gpu7))"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for _, n := range f.Nodes {
		if name := n.Label(); strings.HasPrefix(name, "leaf") && (n.Tier != fabric.Leaf || n.Rail != "ib"+name[len(name)-1:]) {
			t.Errorf("%s has tier %d and rail %q", name, n.Tier, n.Rail)
		}
	}
	for name, hosts := range map[string]uint64{"ib0": 8, "ib3": 7, "ib5": 8} {
		if rail := mib.Get(s, &yang.TopologyRail{Name: &name}); rail.GetLeaves() != 2 || rail.GetGraphicsFree() != 800*hosts {
			t.Errorf("got %s", fixture.Describe(rail))
		}
	}
}

// remembered adds the fabric as built to a map on which all is well.
func remembered(topology *mib.Snapshot) *mib.Snapshot {
	txn := topology.Begin()
	txn.Put(&yang.TopologyMemory{})
	for n := range mib.All[*yang.TopologyNode](topology) {
		txn.Put(&yang.TopologyBuiltNode{Id: n.Id, Name: n.Name, State: n.State, GraphicsMax: n.GraphicsMax})
	}
	for l := range mib.All[*yang.TopologyLink](topology) {
		txn.Put(&yang.TopologyBuiltLink{Id: l.Id, ANode: l.ANode, APort: l.APort, BNode: l.BNode, BPort: l.BPort})
	}
	return txn.Snapshot()
}

func TestSumsFollowCapacityAndCables(t *testing.T) {
	var store mib.Store
	shaper := New(&store, func(d mib.Delta) { store.Update(func(txn *mib.Txn) { txn.Follow(d) }) })
	if err := shaper.Configure(Config{}); err != nil {
		t.Fatal(err)
	}
	fixture.Run(t, shaper.Run)
	topology := (*mib.Snapshot)(nil)
	expect := func(next *mib.Snapshot, free uint64) {
		t.Helper()
		next = remembered(next)
		store.Update(func(txn *mib.Txn) { txn.Follow(mib.Delta{Before: topology, After: next}) })
		topology = next
		testenv.Eventually(t, func() error {
			if leaf := mib.Get(store.Snapshot(mib.Self), &yang.TopologyLeaf{Node: new("leaf1")}); leaf.GetGraphicsFree() != free {
				return fmt.Errorf("got %s, want %d free", fixture.Describe(leaf), free)
			}
			return nil
		})
	}
	expect(fixture.Topology(leafSpine...), 1600)
	stale, txn := *mib.Get(topology, &yang.TopologyNode{Id: new("gpu1")}), topology.Begin()
	stale.Stale = new(true)
	txn.Put(&stale)
	expect(txn.Snapshot(), 800)
	expect(fixture.Topology(append(leafSpine, "gpu4:eth0 leaf1:4")...), 2400)
}

func BenchmarkInfer(b *testing.B) {
	cfg, _ := Config{}.checked()
	for _, units := range []int{32, 320} {
		topology := fixture.Topology(railOptimised(units, 32)...)
		b.Run(fmt.Sprintf("hosts=%d", 32*units), func(b *testing.B) {
			for b.Loop() {
				infer(topology.Begin(), topology, cfg)
			}
		})
	}
}
