package shape

import (
	"maps"
	"slices"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/text"
)

// inferTiers gives each switch its distance from the nearest host, and then
// mends the two things that distance gets wrong. A node that says it is a station
// is a host, but no seed: a laptop on a spine does not make that a leaf. It returns
// the distances of the switches that it has mended.
func inferTiers(f *fabric.Fabric, cfg Config) (climbed map[*fabric.Node]int) {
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

	climbed = map[*fabric.Node]int{}
	for _, n := range f.Nodes {
		if n.Tier > fabric.Host {
			climbed[n] = n.Tier
		}
	}

	// A leaf with no hosts is three hops from them, and would pass for a core. So would
	// the spines of a pod that has none, and what was found through them is then below them.
	for _, n := range slices.SortedStableFunc(slices.Values(f.Nodes), func(a, b *fabric.Node) int { return a.Tier - b.Tier }) {
		switch {
		case n.Tier <= fabric.Spine || stated[n]:
		case hasTwinBelow(n, tierOf):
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

	maps.DeleteFunc(climbed, func(n *fabric.Node, tier int) bool { return n.Tier == tier || n.Tier == fabric.Host })
	return climbed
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

func tierOf(n *fabric.Node) int { return n.Tier }

func peersIn(n *fabric.Node, tier int) map[*fabric.Node]bool { return peersBy(n, tier, tierOf) }

func peersBy(n *fabric.Node, tier int, tierOf func(*fabric.Node) int) map[*fabric.Node]bool {
	peers := map[*fabric.Node]bool{}
	for peer := range n.Peers() {
		if tierOf(peer) == tier {
			peers[peer] = true
		}
	}
	return peers
}

// hasTwinBelow reports whether a switch two tiers down is cabled to all that n
// would join, so that n joins nothing new.
func hasTwinBelow(n *fabric.Node, tierOf func(*fabric.Node) int) bool {
	tier := tierOf(n)
	joined := peersBy(n, tier-1, tierOf)
	if len(joined) == 0 {
		return false
	}

	for twin := range peersBy(slices.MinFunc(slices.Collect(maps.Keys(joined)), fabric.Compare), tier-2, tierOf) {
		shared := 0
		for uplink := range peersBy(twin, tier-1, tierOf) {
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

func inferRails(f *fabric.Fabric, cfg Config) {
	for _, n := range f.Nodes {
		if n.Tier == fabric.Leaf {
			n.Rail = railOfLeaf(n, cfg)
		}
	}
}

// railOfLeaf is named after the port that most of the leaf's hosts bring to it, of those
// hosts that have several leaves in its network.
func railOfLeaf(leaf *fabric.Node, cfg Config) string {
	if rail := cfg.stated(leaf).Rail; rail != "" {
		return rail
	}

	votes := map[string]int{}
	for host, link := range leaf.Peers() {
		if host.Tier == fabric.Host && hasFurtherLeaf(host, link) {
			votes[link.Port(host)]++
		}
	}

	hosts := len(peersIn(leaf, fabric.Host))
	for _, port := range slices.SortedFunc(maps.Keys(votes), text.CompareNatural) {
		if 2*votes[port] > hosts {
			return railName.Fit(port)
		}
	}
	return ""
}

func hasFurtherLeaf(host *fabric.Node, beside *fabric.Link) bool {
	for peer, link := range host.Peers() {
		if peer.Tier == fabric.Leaf && peer != beside.Far(host) && link.NetworkName() == beside.NetworkName() {
			return true
		}
	}
	return false
}
