package export

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/yang"
)

// site returns two leaves under a spine, with one host each, all named as given.
func site(spine, leaf1, leaf2, host1, host2 string) *fabric.Fabric {
	group := func(id, name, parent string, level uint32) yang.Row {
		return &yang.TopologyGroup{Id: &id, Name: &name, Parent: &parent, Level: &level}
	}
	return fabric.Read(fixture.Snapshot(
		group("s", spine, "", 2), group("l1", leaf1, "s", 1), group("l2", leaf2, "s", 1), group("l3", "empty", "s", 1),
		&yang.TopologyNode{Id: new("h1"), Name: &host1, State: yang.ComputeStateServing}, &yang.TopologyPosition{Node: new("h1"), Group: new("l1")},
		&yang.TopologyNode{Id: new("h2"), Name: &host2, State: yang.ComputeStateFault}, &yang.TopologyPosition{Node: new("h2"), Group: new("l2")},
	))
}

func TestSchedulerFormats(t *testing.T) {
	f := site("leaf", "leaf", "Rack #2\nNodes=x", "gpu1.example.net", "GPU2")
	tree, err := NewTree(f, "", false)
	if err != nil {
		t.Fatal(err)
	}
	for want, write := range map[string]func() ([]byte, error){
		"SwitchName=Rack-2-Nodes-x Nodes=GPU2\nSwitchName=leaf Nodes=gpu1\nSwitchName=leaf-level2 Switches=Rack-2-Nodes-x,leaf\n": tree.Slurm,

		"- topology: rackvane\n  cluster_default: true\n  tree:\n    switches:\n        - switch: leaf-level2\n          children: Rack-2-Nodes-x,leaf\n" +
			"        - switch: leaf\n          nodes: gpu1\n": tree.SlurmYAML,

		"    nfd.node.kubernetes.io/node-name: gpu2\n  name: rackvane-gpu2\nspec:\n  features: {}\n  labels:\n" +
			"    fabric.topograph.run/tier-0: Rack-2-Nodes-x\n    fabric.topograph.run/tier-1: leaf-level2\n": tree.NodeFeatures,

		"fabric.topograph.run/tier-0=leaf\nfabric.topograph.run/tier-1=leaf-level2\n": func() ([]byte, error) { return tree.FeatureFile(f.Node("h1")) },
	} {
		if got, err := write(); err != nil || !strings.Contains(string(got), want) {
			t.Errorf("got %v:\n%s\nwant it to hold:\n%s", err, got, want)
		}
	}
}

func TestEveryHostHasTheSameLevels(t *testing.T) {
	group := func(name, parent string, level uint32) yang.Row {
		return &yang.TopologyGroup{Id: &name, Name: &name, Parent: &parent, Level: &level}
	}
	host := func(id, name, group string) []yang.Row {
		return []yang.Row{&yang.TopologyNode{Id: &id, Name: &name, State: yang.ComputeStateServing}, &yang.TopologyPosition{Node: &id, Group: &group}}
	}

	core := slices.Concat(host("1", "a", "leaf1"), host("2", "b", "leaf2"), host("3", "c", ""), host("4", "A", ""), host("5", "no name", ""),
		[]yang.Row{group("core", "", 3), group("spine", "core", 2), group("leaf1", "spine", 1), group("leaf2", "core", 1)})
	island := slices.Concat(core, host("6", "d", "leaf3"), []yang.Row{group("leaf3", "", 1)})

	for want, rows := range map[string][]yang.Row{
		"a [leaf1 spine core]; b [leaf2 leaf2-level2 core]; c [unplaced unplaced-level2 core]": core,

		"a [leaf1 spine core]; b [leaf2 leaf2-level2 core]; c [unplaced unplaced-level2 unplaced-level3]; " +
			"d [leaf3 leaf3-level2 leaf3-level3]": island,
	} {
		tree, err := NewTree(fabric.Read(fixture.Snapshot(rows...)), "", false)
		if err != nil {
			t.Fatal(err)
		}

		var got []string
		for _, h := range tree.hosts {
			got = append(got, fmt.Sprint(h.name, " ", h.tiers()))
		}
		if strings.Join(got, "; ") != want || tree.leftOut != 2 {
			t.Errorf("got %s with %d left out, want %s", got, tree.leftOut, want)
		}
	}
}

func TestSwitchNamesAlwaysFit(t *testing.T) {
	for _, name := range []string{"", "東京", "-", strings.Repeat("long", 30)} {
		tree, err := NewTree(site(name, name, name, "a", "b"), "", false)
		if err != nil {
			t.Fatal(err)
		}
		seen := map[string]bool{}
		for _, b := range tree.branches {
			if !hostName.MatchString(b.name) || seen[b.name] {
				t.Errorf("%q became %q", name, b.name)
			}
			seen[b.name] = true
		}
	}
}

func TestRefusals(t *testing.T) {
	for want, f := range map[string]*fabric.Fabric{
		"no host name":      site("s", "a", "b", "gpu 1", "gpu2"),
		"both named":        site("s", "a", "b", "gpu1.east", "GPU1.west"),
		"has a known cable": fabric.Read(nil),
	} {
		if _, err := NewTree(f, "", false); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestCSVRunsNoFormula(t *testing.T) {
	table, err := CSV(fabric.Read(fixture.Topology(`=1+1:@x a,"b":c;-2`)), fabric.Intact)
	if err != nil {
		t.Fatal(err)
	}
	rows, err := csv.NewReader(strings.NewReader(string(table))).ReadAll()
	if want := `'=1+1|'@x|'=1+1||a,"b"|c;'-2`; err != nil || len(rows) != 2 || strings.Join(rows[1][:6], "|") != want {
		t.Errorf("got %q, %v", rows, err)
	}
}
