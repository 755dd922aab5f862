package impact

import (
	"cmp"
	"maps"
	"slices"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/text"
)

// A Split is a rail whose leaves no longer all reach each other.
type Split struct {
	Rail string
	// Parts are at least two, those with the most hosts first.
	Parts []Part
}

// A Part is leaves of a rail that still reach each other, and their compute nodes.
type Part struct {
	Leaves, Hosts []*fabric.Node
}

func (x *failure) splits() []Split {
	// A stretch is the leaves of a rail that reach each other now.
	type stretch struct {
		rail    string
		segment segment
	}

	var stretches []stretch
	leaves := map[stretch][]*fabric.Node{}
	for _, n := range x.fabric.Nodes {
		if n.IsSwitch() && n.Rail != "" && x.keepsHosts(n) {
			s := stretch{rail: n.Rail, segment: x.before.ofSwitch[n.Index]}
			if leaves[s] == nil {
				stretches = append(stretches, s)
			}
			leaves[s] = append(leaves[s], n)
		}
	}

	var splits []Split
	for _, s := range stretches {
		if parts := x.partsOf(leaves[s]); parts != nil {
			splits = append(splits, Split{Rail: s.rail, Parts: parts})
		}
	}
	slices.SortStableFunc(splits, func(a, b Split) int { return text.CompareNatural(a.Rail, b.Rail) })
	return splits
}

// partsOf returns nil for leaves that stay together.
func (x *failure) partsOf(leaves []*fabric.Node) []Part {
	bySegment := map[segment][]*fabric.Node{}
	for _, leaf := range leaves {
		s := x.after.ofSwitch[leaf.Index]
		bySegment[s] = append(bySegment[s], leaf)
	}
	if len(bySegment) < 2 {
		return nil
	}

	var parts []Part
	for together := range maps.Values(bySegment) {
		part := Part{Leaves: together}
		for _, leaf := range together {
			part.Hosts = append(part.Hosts, x.hostsLeft(leaf)...)
		}

		slices.SortFunc(part.Hosts, fabric.Compare)
		part.Hosts = slices.Compact(part.Hosts)
		parts = append(parts, part)
	}

	slices.SortFunc(parts, func(a, b Part) int {
		return cmp.Or(cmp.Compare(len(b.Hosts), len(a.Hosts)), fabric.Compare(a.Leaves[0], b.Leaves[0]))
	})
	return parts
}

func (x *failure) keepsHosts(leaf *fabric.Node) bool {
	for peer, link := range leaf.LivePeers() {
		if mayCompute(peer) && x.spares(link) {
			return true
		}
	}
	return false
}

func (x *failure) hostsLeft(leaf *fabric.Node) (hosts []*fabric.Node) {
	for peer, link := range leaf.LivePeers() {
		if mayCompute(peer) && x.spares(link) {
			hosts = append(hosts, peer)
		}
	}
	return hosts
}
