package shape

import "github.com/rackvane/rackvane/internal/fabric"

// A sweep tells adapters from switches, so on InfiniBand no host is in doubt. But subnet
// managers and storage are often cabled to a spine, which that must not make a leaf.

func isSweptHost(n *fabric.Node) bool { return n.IsSwept() && !n.IsSweptSwitch() }

// A census counts the cables of each InfiniBand switch.
type census map[*fabric.Node]struct{ toHosts, toSwitches int }

// sweptSeeds returns the hosts on InfiniBand whose switches are leaves.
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

	seeds, above := map[*fabric.Node]bool{}, map[*fabric.Node]bool{}
	for n := range counts {
		above[n] = counts.isAboveLeaves(n)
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

// isAboveLeaves reports whether a switch has next to no hosts, or far fewer than several
// of the switches that it joins. A leaf that is taken for such a one is found by its twin.
func (c census) isAboveLeaves(n *fabric.Node) bool {
	const cablesToAStrayHost = 8

	own := c[n]
	if own.toSwitches >= cablesToAStrayHost*own.toHosts {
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
