package topology

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func (s *site) targets() []*machine {
	return slices.DeleteFunc(slices.Clone(s.machines), func(m *machine) bool { return !m.polled })
}

// machineOf returns the true name of a node.
func machineOf(n *fabric.Node) string { return strings.TrimPrefix(n.GetDescription(), "is ") }

func cableText(a, b string) string { return min(a, b) + " -- " + max(a, b) }

func (s *site) truth() (nodes, cables []string) {
	for _, m := range s.machines {
		nodes = append(nodes, m.name)
	}
	for _, c := range s.cables {
		cables = append(cables, cableText(c[0].name+":"+c[0].portName(), c[1].name+":"+c[1].portName()))
	}
	return slices.Sorted(slices.Values(nodes)), slices.Sorted(slices.Values(cables))
}

// found returns a topology's nodes and cables as truth does.
func found(topology *mib.Snapshot) (nodes, cables []string) {
	f := fabric.ReadCables(topology)
	for _, n := range f.Nodes {
		nodes = append(nodes, machineOf(n))
	}

	end := func(e fabric.End) string {
		return machineOf(e.Node) + ":" + strings.Replace(e.Port, "TenGigabitEthernet", "Te", 1)
	}
	for _, link := range f.Links {
		ends := link.Ends()
		cables = append(cables, cableText(end(ends[0]), end(ends[1])))
	}
	return slices.Sorted(slices.Values(nodes)), slices.Sorted(slices.Values(cables))
}

func ids(topology *mib.Snapshot) (all []string) {
	for n := range mib.All[*yang.TopologyNode](topology) {
		all = append(all, n.GetId())
	}
	for link := range mib.All[*yang.TopologyLink](topology) {
		all = append(all, fmt.Sprint(link.GetId(), link.GetANode(), link.GetAPort(), link.GetBNode(), link.GetBPort()))
	}
	return all
}

func describe(topology *mib.Snapshot) (text string) {
	for l := range mib.All[*yang.TopologyLink](topology) {
		text += fmt.Sprintln(l.GetANode(), l.GetAPort(), "--", l.GetBNode(), l.GetBPort(), l.Confidence, l.GetEvidence())
	}
	for a := range mib.All[*yang.TopologySetAside](topology) {
		text += fmt.Sprintln(a.GetNode(), a.GetPort(), "hears", a.GetHeardNode(), a.GetHeardPort(), a.Reason)
	}
	return text
}

func TestQuirksHideNoNodeOrCableAndAddNone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, b := drawSite(t, true), newBench()
		for _, m := range rapid.Permutation(s.targets()).Draw(t, "order") {
			b.SetDevice(m.name, "east", m.report().WithContact(fresh))
			b.flush()
		}

		wantNodes, wantCables := s.truth()
		nodes, cables := found(b.published)
		if diff := cmp.Diff([][]string{wantNodes, wantCables}, [][]string{nodes, cables}); diff != "" {
			t.Fatalf("nodes and cables (-true +found):\n%s\n%s", diff, describe(b.published))
		}

		rebuilt := newBench()
		for _, m := range s.targets() {
			rebuilt.SetDevice(m.name, "east", m.report().WithContact(fresh))
		}
		if err := fixture.Same(rebuilt.flush(), b.published); err != nil {
			t.Fatal("built at once: ", err)
		}

		controller := newBench()
		controller.SetDomain("east:1", "east", b.published.WithContact(fresh))
		if err := fixture.Same(b.published, controller.flush()); err != nil {
			t.Fatal("at a controller: ", err)
		}

		before, quiet := ids(b.published), rapid.SampledFrom(s.targets()).Draw(t, "silent")
		b.SetDevice(quiet.name, "east", quiet.report().WithContact(silent))
		if diff := cmp.Diff(before, ids(b.flush())); diff != "" {
			t.Fatalf("with %s silent, the IDs change:\n%s\n%s", quiet.name, diff, describe(b.published))
		}
	})
}

// However little can be known, two machines never have more links than cables.
func TestNoCableIsInvented(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, b := drawSite(t, false), newBench()
		for _, m := range s.targets() {
			b.SetDevice(m.name, "east", m.report().WithContact(fresh))
		}

		spare := map[string]int{}
		for _, c := range s.cables {
			spare[cableText(c[0].name, c[1].name)]++
		}
		for _, link := range fabric.ReadCables(b.flush()).Links {
			between := cableText(machineOf(link.A), machineOf(link.B))
			if spare[between]--; spare[between] < 0 {
				t.Fatalf("a link too many, %s:\n%s", between, describe(b.published))
			}
		}
	})
}

// Whatever the border between two domains cuts, a controller has each node and cable once.
func TestAControllerJoinsQuirksAcrossABorder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, controller := drawSite(t, true), newBench()
		east, west := newBench(), newBench()
		for _, m := range s.targets() {
			if m.isSwitch { // Only a device's peers in its own domain can show how it counts.
				m.localPorts = truly
			}
		}
		for _, m := range s.targets() {
			if strings.HasPrefix(m.name, "spine") {
				west.SetDevice(m.name, "west", m.report().WithContact(fresh))
			} else {
				east.SetDevice(m.name, "east", m.report().WithContact(fresh))
			}
		}
		controller.SetDomain("east:1", "east", east.flush().WithContact(fresh))
		controller.SetDomain("west:1", "west", west.flush().WithContact(fresh))

		wantNodes, wantCables := s.truth()
		nodes, cables := found(controller.flush())
		if diff := cmp.Diff([][]string{wantNodes, wantCables}, [][]string{nodes, cables}); diff != "" {
			t.Fatalf("nodes and cables (-true +found):\n%s\n%s", diff, describe(controller.published))
		}
	})
}
