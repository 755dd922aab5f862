package shape

import (
	"maps"
	"slices"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/text"
)

// inferTiers gives each switch its distance from the nearest host, and then
// mends the two things that distance gets wrong. A node that says it is a station
// is a host, but no seed: a laptop on a spine does not make that a leaf.
func inferTiers(f *fabric.Fabric, cfg Config) {
	var seeds, stations, deadEnds []*fabric.Node
	stated, switches := map[*fabric.Node]bool{}, cfg.agentSwitches(f)
	onLeaves := sweptSeeds(f)
	for _, n := range f.Nodes {
		switch tier := cfg.stated(n).Tier; {
		case tier != nil:
			n.Tier, stated[n] = *tier, true
			seeds = append(seeds, n)
		case n.IsSweptSwitch():
		case isSweptHost(n) && !onLeaves[n] && !n.Management:
			n.Tier = fabric.Host
			stations = append(stations, n)
		case (onLeaves[n] || tellsOfCompute(n) && !switches[n]) && !n.Management:
			n.Tier = fabric.Host
			seeds = append(seeds, n)
		case isStation(n) && !n.Management:
			n.Tier = fabric.Host
			stations = append(stations, n)
		case onlyPeer(n) != nil:
			deadEnds = append(deadEnds, n)
		}
	}
	climb(seeds)

	// A part of the network with no known compute has its stations and dead ends for hosts.
	seeds = stations
	for _, n := range deadEnds {
		if n.Tier == fabric.NoTier && hardwareOf(n.TopologyNode) != noCompute {
			n.Tier = fabric.Host
			seeds = append(seeds, n)
		}
	}
	climb(seeds)

	// A leaf with no hosts is three hops from them, and would pass for a core. So would
	// the spines of a pod that has none, and what was found through them is then below them.
	for _, n := range slices.SortedStableFunc(slices.Values(f.Nodes), func(a, b *fabric.Node) int { return a.Tier - b.Tier }) {
		switch {
		case n.Tier <= fabric.Spine || stated[n]:
		case hasTwinBelow(n):
			n.Tier -= 2
		case len(peersIn(n, n.Tier-1)) == 0:
			n.Tier = max(highestPeerBelow(n)-1, fabric.Leaf)
		}
	}

	// A dead end, such as a host that tells no capacity, hangs below its switch.
	for _, n := range deadEnds {
		if peer := onlyPeer(n); peer.Tier > fabric.Host && !isLoneSpine(n, peer) {
			n.Tier = peer.Tier - 1
		}
	}
}

func highestPeerBelow(n *fabric.Node) (tier int) {
	for peer := range n.Peers() {
		if peer.Tier < n.Tier {
			tier = max(tier, peer.Tier)
		}
	}
	return tier
}

// isLoneSpine reports whether a dead end that says it only forwards is the way up
// of a leaf that has no other.
func isLoneSpine(deadEnd, leaf *fabric.Node) bool {
	if leaf.Tier != fabric.Leaf || hardwareOf(deadEnd.TopologyNode) != noCompute {
		return false
	}

	for spine := range peersIn(leaf, fabric.Spine) {
		if onlyPeer(spine) == nil {
			return false
		}
	}
	return true
}

// climb gives tiers upward from the seeds, the lowest first.
func climb(seeds []*fabric.Node) {
	byTier := map[int][]*fabric.Node{}
	for _, n := range seeds {
		byTier[n.Tier] = append(byTier[n.Tier], n)
	}

	for tier := 0; len(byTier) > 0; tier++ {
		for _, n := range byTier[tier] {
			for peer := range n.Peers() {
				if peer.Tier == fabric.NoTier {
					peer.Tier = tier + 1
					byTier[tier+1] = append(byTier[tier+1], peer)
				}
			}
		}
		delete(byTier, tier)
	}
}

// onlyPeer returns the one node to which n is cabled, or nil.
func onlyPeer(n *fabric.Node) (only *fabric.Node) {
	for peer := range n.Peers() {
		if only != nil && peer != only {
			return nil
		}
		only = peer
	}
	return only
}

func peersIn(n *fabric.Node, tier int) map[*fabric.Node]bool {
	peers := map[*fabric.Node]bool{}
	for peer := range n.Peers() {
		if peer.Tier == tier {
			peers[peer] = true
		}
	}
	return peers
}

// hasTwinBelow reports whether a switch two tiers down is cabled to all that n
// would join, so that n joins nothing new.
func hasTwinBelow(n *fabric.Node) bool {
	joined := peersIn(n, n.Tier-1)
	if len(joined) == 0 {
		return false
	}

	for twin := range peersIn(slices.MinFunc(slices.Collect(maps.Keys(joined)), fabric.Compare), n.Tier-2) {
		shared := 0
		for uplink := range peersIn(twin, n.Tier-1) {
			if joined[uplink] {
				shared++
			}
		}
		if shared == len(joined) {
			return true
		}
	}
	return false
}

// inferRails puts a leaf on the rail named after the port that most of its hosts
// bring to it, of those hosts that have several leaves.
func inferRails(f *fabric.Fabric, cfg Config) {
	votes := map[*fabric.Node]map[string]int{}
	for _, host := range f.Nodes {
		if host.Tier != fabric.Host || len(peersIn(host, fabric.Leaf)) < 2 {
			continue
		}
		for leaf, link := range host.Peers() {
			if votes[leaf] == nil {
				votes[leaf] = map[string]int{}
			}
			votes[leaf][link.Port(host)]++
		}
	}

	for _, leaf := range f.Nodes {
		if leaf.Tier != fabric.Leaf {
			continue
		}
		leaf.Rail = cfg.stated(leaf).Rail
		if leaf.Rail != "" {
			continue
		}
		hosts := len(peersIn(leaf, fabric.Host))
		for _, port := range slices.SortedFunc(maps.Keys(votes[leaf]), text.CompareNatural) {
			if 2*votes[leaf][port] > hosts {
				leaf.Rail = railName.Fit(port)
				break
			}
		}
	}
}
