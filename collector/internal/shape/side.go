package shape

import (
	"slices"

	"github.com/rackvane/rackvane/internal/fabric"
)

// A front end or a storage network is often cabled to the compute network's spines. Its leaves
// give themselves away: their hosts have better ones, which group them otherwise.

// sideSwitches returns those of a segment that make such networks.
func sideSwitches(segment *fabric.Segment) map[*fabric.Node]bool {
	leaves := leavesIn([]*fabric.Segment{segment})
	lesser := lesserLeaves(leaves)
	if len(lesser) == 0 {
		return nil
	}

	var main []*fabric.Node
	for _, l := range leaves {
		if !slices.Contains(lesser, l.node) && slices.ContainsFunc(l.downlinks, downlink.hasOthers) {
			main = append(main, l.node)
		}
	}

	core := reach(main, func(from, to *fabric.Node) bool { return to.Tier > from.Tier })
	return reach(lesser, func(_, to *fabric.Node) bool { return !core[to] })
}

// reach returns some switches, and those to which steps that are allowed lead from them.
func reach(start []*fabric.Node, allowed func(from, to *fabric.Node) bool) map[*fabric.Node]bool {
	found := map[*fabric.Node]bool{}
	for _, n := range start {
		found[n] = true
	}

	for queue := slices.Clone(start); len(queue) > 0; queue = queue[1:] {
		for peer := range queue[0].Peers() {
			if peer.IsSwitch() && !found[peer] && allowed(queue[0], peer) {
				found[peer], queue = true, append(queue, peer)
			}
		}
	}
	return found
}

// lesserLeaves returns those that are outdone, and those to which hosts bring the same ports
// beside others: the last switch of a front end may happen to have just one group's hosts.
func lesserLeaves(leaves []*leaf) (lesser []*fabric.Node) {
	sidePorts := map[string]bool{}
	for _, l := range leaves {
		if outdone := countOf(l.downlinks, downlink.isOutdone); outdone > 1 && (l.merges || 2*outdone > len(l.downlinks)) {
			lesser = append(lesser, l.node)
			sidePorts[l.usualPort()] = true
		}
	}
	if lesser == nil {
		return nil
	}

	isMain := func(d downlink) bool { return !sidePorts[d.port] }
	isSide := func(d downlink) bool { return sidePorts[d.port] && slices.ContainsFunc(*d.ofHost, isMain) }
	for _, l := range leaves {
		if 2*countOf(l.downlinks, isSide) > len(l.downlinks) {
			lesser = append(lesser, l.node)
		}
	}
	return lesser
}

// A downlink is a host's first cable to a leaf.
type downlink struct {
	leaf   *leaf
	port   string
	ofHost *[]downlink // With itself.
}

func (d downlink) hasOthers() bool { return len(*d.ofHost) > 1 }

// isOutdone reports whether the host has a much faster leaf or, if this one merges the hosts
// of several, gets as much from those that do not.
func (d downlink) isOutdone() bool {
	var wide, narrow uint64
	speedsTell := !slices.ContainsFunc(*d.ofHost, func(other downlink) bool { return other.leaf.fastest == 0 })

	for _, other := range *d.ofHost {
		bandwidth := uint64(1)
		if speedsTell {
			bandwidth = uint64(other.leaf.fastest)
		}

		switch {
		case other.leaf.isMuchFasterThan(d.leaf):
			return true
		case other.leaf.merges:
			wide += bandwidth
		default:
			narrow += bandwidth
		}
	}
	return d.leaf.merges && narrow >= wide
}

// isMuchFasterThan asks more of leaves with the same hosts: the slower may be a rail in trouble.
func (l *leaf) isMuchFasterThan(other *leaf) bool {
	factor := uint32(2)
	if l.hasHostsOf(other) {
		factor = 4
	}
	return other.fastest > 0 && l.fastest > factor*other.fastest
}

// usualPort returns the one that most of a leaf's hosts bring to it, or "".
func (l *leaf) usualPort() string {
	votes := map[string]int{}
	for _, d := range l.downlinks {
		votes[d.port]++
	}
	return majority(votes, len(l.downlinks))
}

func countOf(downlinks []downlink, counts func(downlink) bool) (n int) {
	for _, d := range downlinks {
		if counts(d) {
			n++
		}
	}
	return n
}
