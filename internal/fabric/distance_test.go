package fabric

import (
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

var (
	nodeIDs = []string{"a", "b", "c", "d", "e", "f"}
	anyID   = rapid.SampledFrom(nodeIDs)
	anyRole = rapid.SampledFrom([]yang.NodeRole{yang.NodeRoleHost, yang.NodeRoleSwitch, yang.NodeRoleSwitch})
)

func drawRow(t *rapid.T) yang.Row {
	a, b := anyID.Draw(t, "a"), anyID.Draw(t, "b")
	if rapid.Bool().Draw(t, "node") {
		return &yang.TopologyNode{Id: &a, Role: anyRole.Draw(t, "role")}
	}

	if rapid.IntRange(0, 3).Draw(t, "lost") == 0 {
		return &yang.TopologyLostLink{Id: new(a + b)}
	}

	trouble := rapid.IntRange(0, 5).Draw(t, "trouble")
	link := &yang.TopologyLink{Id: new(a + b), ANode: &a, BNode: &b, Stale: new(trouble == 4), Network: new(Ethernet)}
	if trouble == 5 {
		link.Network = new(Management)
	}
	return link
}

// hops finds the distances from a node by relaxing every link, over and over.
func hops(s *mib.Snapshot, from string) map[string]int {
	found := map[string]int{from: 0}
	for range nodeIDs {
		for link := range mib.All[*yang.TopologyLink](s) {
			if link.GetStale() || link.GetNetwork() == Management || mib.Get(s, &yang.TopologyLostLink{Id: link.Id}) != nil {
				continue
			}

			for _, ends := range [][2]string{{*link.ANode, *link.BNode}, {*link.BNode, *link.ANode}} {
				near, reached := found[ends[0]]
				far, known := found[ends[1]]
				forwards := ends[0] == from || mib.Get(s, &yang.TopologyNode{Id: &ends[0]}).GetRole() == yang.NodeRoleSwitch
				if reached && forwards && (!known || near+1 < far) {
					found[ends[1]] = near + 1
				}
			}
		}
	}
	return found
}

func TestNearestAgreesWithASearchFromNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var d Distances[string]
		for _, id := range nodeIDs {
			d.Move(id, "", id)
		}

		var s *mib.Snapshot
		for range rapid.IntRange(1, 10).Draw(t, "steps") {
			txn := s.Begin()
			for range 5 {
				txn.Put(drawRow(t))
			}
			txn.Delete(drawRow(t))
			d.Follow(mib.Delta{Before: s, After: txn.Snapshot()})
			s = txn.Snapshot()

			from := anyID.Draw(t, "from")
			got, want := slices.Collect(d.Nearest(from)), hops(s, from)
			inOrder := slices.IsSortedFunc(got, func(a, b string) int { return want[a] - want[b] })
			if !inOrder || !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(maps.Keys(want))) {
				t.Fatalf("from %s: got %v, want %v", from, got, want)
			}
		}

		d.Follow(mib.Delta{Before: s})
		for _, id := range nodeIDs {
			d.Move(id, id, "")
		}
		if len(d.nodes) > 0 {
			t.Fatalf("%d nodes are still held", len(d.nodes))
		}
	})
}
