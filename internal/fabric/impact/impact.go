// Package impact tells what the failure of some nodes and cables would do to compute.
// Only switches forward, and neither the management network counts nor a link that is not live.
package impact

import (
	"cmp"
	"slices"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/text"
)

// An Impact lists nodes in the fabric's order, and none that fails itself.
type Impact struct {
	// CutOff are compute nodes that can no longer reach the larger part of what they
	// reach now. Where the failure leaves equal parts, that is all of them.
	CutOff []*fabric.Node
	// Degraded stay connected, but lose a cable or a way up through the tiers. The
	// lists that follow say how.
	Degraded []*fabric.Node

	LostRails []LostRail
	Splits    []Split
	Narrowed  []Narrowing

	failure *failure
}

// A LostRail is a host's last cable to a rail, while it stays connected by another.
type LostRail struct {
	Host *fabric.Node
	// Rail is empty if the leaf is on none that has a name.
	Rail, Port string
}

// A Narrowing is a node that is left with fewer uplinks. A host's are its cables to one rail.
type Narrowing struct {
	Node          *fabric.Node
	Before, After int
}

// Of returns what the failure of some nodes and links of a shared or borrowed fabric would do to the others.
func Of(f *fabric.Fabric, nodes []*fabric.Node, links []*fabric.Link) Impact {
	x := newFailure(f, nodes, links)
	impact := Impact{Splits: x.splits(), failure: x}

	cutOff, weakened := x.cutOff(), x.weakened()
	for i, n := range f.Nodes {
		switch {
		case !cutOff[i] && !weakened[i], x.nodes[n]:
		case n.IsSwitch() && x.touched[i]:
			impact.addSwitch(n)
		case !mayCompute(n):
		case cutOff[i]:
			impact.CutOff = append(impact.CutOff, n)
		default:
			impact.Degraded = append(impact.Degraded, n)
			if x.touched[i] {
				impact.addHost(n)
			}
		}
	}
	return impact
}

// addSwitch leaves out a leaf that loses all its uplinks: that cuts off its hosts, or splits its rail.
func (impact *Impact) addSwitch(n *fabric.Node) {
	uplinks := Narrowing{Node: n}
	for peer, link := range n.LivePeers() {
		if peer.Tier > n.Tier {
			uplinks.count(impact.failure.spares(link))
		}
	}

	if uplinks.After < uplinks.Before && (uplinks.After > 0 || n.Tier > fabric.Leaf) {
		impact.Narrowed = append(impact.Narrowed, uplinks)
	}
}

func (impact *Impact) addHost(n *fabric.Node) {
	// A leaf that is on no rail stands for one.
	type rail struct {
		name string
		leaf *fabric.Node
	}
	railOf := func(leaf *fabric.Node) rail {
		if leaf.Rail == "" {
			return rail{leaf: leaf}
		}
		return rail{name: leaf.Rail}
	}

	cables := map[rail]Narrowing{}
	for peer, link := range n.LivePeers() {
		counted := cables[railOf(peer)]
		counted.count(impact.failure.spares(link))
		cables[railOf(peer)] = counted
	}

	var lost []LostRail
	narrowed := Narrowing{Node: n}
	for peer, link := range n.LivePeers() {
		switch counted := cables[railOf(peer)]; {
		case !peer.IsSwitch() || counted.After == counted.Before:
		case counted.After == 0:
			lost = append(lost, LostRail{Host: n, Rail: peer.Rail, Port: link.Port(n)})
		default:
			narrowed.count(impact.failure.spares(link))
		}
	}

	slices.SortFunc(lost, func(a, b LostRail) int {
		return cmp.Or(text.CompareNatural(a.Rail, b.Rail), text.CompareNatural(a.Port, b.Port))
	})
	impact.LostRails = append(impact.LostRails, lost...)
	if narrowed.Before > 0 {
		impact.Narrowed = append(impact.Narrowed, narrowed)
	}
}

func (n *Narrowing) count(isSpared bool) {
	n.Before++
	if isSpared {
		n.After++
	}
}

// Parts reports whether a node that does not fail loses its way to another, which may.
func (impact Impact) Parts(n, from *fabric.Node) bool {
	x := impact.failure
	if x.nodes[n] || n == from {
		return false
	}
	return x.nodes[from] || (x.before.joins(n, from) && !x.after.joins(n, from))
}
