package shape

import "github.com/rackvane/rackvane/internal/fabric"

// A sweep tells adapters from switches, so on InfiniBand no host is in doubt. But subnet
// managers and storage are often cabled to a spine, which that must not make a leaf.

// fewInMany is the ratio from which the fewer are exceptions.
const fewInMany = 8

func isSweptHost(n *fabric.Node) bool { return n.IsSwept() && !n.IsSweptSwitch() }

// A census counts the cables of each InfiniBand switch.
type census map[*fabric.Node]struct{ toHosts, toSwitches int }

// sweptSeeds returns the hosts on InfiniBand whose switches are leaves. One with more cables to hosts than to switches always is.
func sweptSeeds(f *fabric.Fabric) map[*fabric.Node]bool {
	counts := census{}
	for _, n := range f.Nodes {
		if !n.IsSweptSwitch() {
			continue
		}

		count := counts[n]
		for peer := range n.Peers() {
			if peer.IsSweptSwitch() {
				count.toSwitches++
			} else {
				count.toHosts++
			}
		}
		counts[n] = count
	}

	seeds, above := map[*fabric.Node]bool{}, counts.inEvenTiers(f)
	for n := range counts {
		above[n] = counts[n].toSwitches >= counts[n].toHosts && (above[n] || counts.hasFewHosts(n))
	}
	for _, n := range f.Nodes {
		if !isSweptHost(n) {
			continue
		}

		seeds[n] = true
		for peer := range n.Peers() {
			seeds[n] = seeds[n] && !above[peer]
		}
	}
	return seeds
}

// hasFewHosts reports whether a switch has next to none, or far fewer than several
// of the switches that it joins. A leaf that is taken for such a one is found by its twin.
func (c census) hasFewHosts(n *fabric.Node) bool {
	own := c[n]
	if own.toSwitches >= fewInMany*own.toHosts {
		return true
	}

	fuller := map[*fabric.Node]bool{}
	for peer := range n.Peers() {
		if c[peer].toHosts >= 2*own.toHosts {
			fuller[peer] = true
		}
	}
	return len(fuller) > 1
}

// inEvenTiers returns the switches that are an odd number of hops from nearly all leaves, and so
// are none. Such are a director's line chips that have storage
// where the others have leaves. One that hangs on a single switch is a leaf all the same.
func (c census) inEvenTiers(f *fabric.Fabric) map[*fabric.Node]bool {
	even, sides := map[*fabric.Node]bool{}, map[*fabric.Node]int{}
	for _, start := range f.Nodes {
		if _, isSorted := sides[start]; isSorted || !start.IsSweptSwitch() {
			continue
		}

		var hosts [2]int
		cables, level := 0, 0
		switches := sortIntoSides(start, sides)
		for _, n := range switches {
			hosts[sides[n]] += c[n].toHosts
			cables, level = cables+c[n].toSwitches, level+cablesToSides(n, sides)[sides[n]]
		}

		for _, n := range switches {
			even[n] = fewInMany*level < cables && fewInMany*hosts[sides[n]] <= hosts[1-sides[n]] && joinsSeveral(n)
		}
	}
	return even
}

// sortIntoSides puts each switch that one reaches on side 0 or 1, across from most of its
// cables' other ends. In a tree of any width the sides are the odd and the even tiers.
func sortIntoSides(start *fabric.Node, sides map[*fabric.Node]int) (switches []*fabric.Node) {
	switches, sides[start] = []*fabric.Node{start}, 0
	for i := 0; i < len(switches); i++ {
		for peer := range switches[i].Peers() {
			if _, isSorted := sides[peer]; !isSorted && peer.IsSweptSwitch() {
				switches, sides[peer] = append(switches, peer), 1-sides[switches[i]]
			}
		}
	}

	// Those that were reached over a stray cable.
	for _, n := range switches {
		if cables := cablesToSides(n, sides); cables[sides[n]] > cables[1-sides[n]] {
			sides[n] = 1 - sides[n]
		}
	}
	return switches
}

func cablesToSides(n *fabric.Node, sides map[*fabric.Node]int) (cables [2]int) {
	for peer := range n.Peers() {
		if side, isSwitch := sides[peer]; isSwitch {
			cables[side]++
		}
	}
	return cables
}

func joinsSeveral(n *fabric.Node) bool {
	var first *fabric.Node
	for peer := range n.Peers() {
		if peer.IsSweptSwitch() && first != nil && peer != first {
			return true
		}
		if peer.IsSweptSwitch() {
			first = peer
		}
	}
	return false
}
