// Package diagnosis works out which part of the fabric a job uses, and which of its
// hosts are unlike the others.
package diagnosis

import (
	"slices"

	"github.com/rackvane/rackvane/internal/fabric"
)

// A Footprint is a job's hosts, their cables, and every shortest path between them on
// each network. Lost cables count, since the job would use them if it could.
type Footprint struct {
	Hosts, Switches map[*fabric.Node]bool
	Cables          map[*fabric.Link]bool
	// Hops is the most switches on one of those paths.
	Hops int
}

// FootprintOf searches the fabric once for each leaf of the hosts.
func FootprintOf(hosts []*fabric.Node) *Footprint {
	f := &Footprint{Hosts: map[*fabric.Node]bool{}, Switches: map[*fabric.Node]bool{}, Cables: map[*fabric.Link]bool{}}
	leavesOf, leaves := make([][]*fabric.Node, len(hosts)), map[*fabric.Node]bool{}
	for i, host := range hosts {
		f.Hosts[host] = true
		for peer, link := range host.Peers() {
			f.Cables[link] = true
			if peer.IsSwitch() {
				leavesOf[i], leaves[peer] = append(leavesOf[i], peer), true
			}
		}
	}

	// The hosts of a leaf group need one search between them.
	for _, own := range leavesOf {
		slices.SortFunc(own, fabric.Compare)
	}
	slices.SortFunc(leavesOf, func(a, b []*fabric.Node) int { return slices.CompareFunc(a, b, fabric.Compare) })
	leavesOf = slices.CompactFunc(leavesOf, slices.Equal)

	for leaf := range leaves {
		f.addPaths(leaf, leavesOf)
	}
	if len(hosts) == 1 {
		f.Hops = 0
	}
	return f
}

// addPaths adds the shortest paths from a leaf to the nearest of each set of leaves.
func (f *Footprint) addPaths(from *fabric.Node, sets [][]*fabric.Node) {
	reached, hops := search(from)

	onPath := map[*fabric.Node]bool{}
	for _, leaves := range sets {
		nearest := 0
		for _, leaf := range leaves {
			if hops[leaf] > 0 && (nearest == 0 || hops[leaf] < nearest) {
				nearest = hops[leaf]
			}
		}

		f.Hops = max(f.Hops, nearest)
		for _, leaf := range leaves {
			onPath[leaf] = onPath[leaf] || hops[leaf] == nearest
		}
	}

	for _, n := range slices.Backward(reached) {
		if !onPath[n] {
			continue
		}

		f.Switches[n] = true
		for peer, link := range n.Peers() {
			if n != from && hops[peer] == hops[n]-1 {
				onPath[peer], f.Cables[link] = true, true
			}
		}
	}
}

// search returns the switches that one reaches, the nearest first, and how many lie on the way to each.
func search(from *fabric.Node) (reached []*fabric.Node, hops map[*fabric.Node]int) {
	reached, hops = []*fabric.Node{from}, map[*fabric.Node]int{from: 1}
	for i := 0; i < len(reached); i++ {
		for peer := range reached[i].Peers() {
			if peer.IsSwitch() && hops[peer] == 0 {
				reached, hops[peer] = append(reached, peer), hops[reached[i]]+1
			}
		}
	}
	return reached, hops
}

// Has reports whether a node is one of the hosts or the switches.
func (f *Footprint) Has(n *fabric.Node) bool { return f.Hosts[n] || f.Switches[n] }

// Climbs reports whether any path takes one of a switch's uplinks.
func (f *Footprint) Climbs(n *fabric.Node) bool {
	return slices.ContainsFunc(n.Links, func(link *fabric.Link) bool { return f.Cables[link] && link.Far(n).Tier > n.Tier })
}

// Lower returns a cable's ends, first the one that is nearer to the job's hosts.
func (f *Footprint) Lower(link *fabric.Link) (lower, upper *fabric.Node) {
	if !f.Hosts[link.A] && (f.Hosts[link.B] || link.B.Tier < link.A.Tier) {
		return link.B, link.A
	}
	return link.A, link.B
}

// Groups returns how many leaf groups the hosts are in, and the smallest group that holds them all, or nil.
func (f *Footprint) Groups() (leafGroups int, within *fabric.Group) {
	smallest, held := map[*fabric.Group]bool{}, map[*fabric.Group]int{}
	for host := range f.Hosts {
		if host.Group != nil {
			smallest[host.Group] = true
		}
		for group := host.Group; group != nil; group = group.Parent {
			held[group]++
			if within == nil && held[group] == len(f.Hosts) {
				within = group
			}
		}
	}
	return len(smallest), within
}
