package shape

import (
	"slices"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/tally"
)

// A front end or a storage network is often cabled to the compute network's spines. Its leaves
// give themselves away: their hosts have better ones, which group them otherwise.

// A region is switches that reach each other, with what tells its side networks from the main one.
type region struct {
	side, core map[*fabric.Node]bool
	// sidePorts are those that hosts bring to the side networks. It is nil if there is none.
	sidePorts map[string]bool
}

func regionOf(segment *fabric.Segment) *region {
	leaves := leavesIn([]*fabric.Segment{segment})
	r := &region{sidePorts: sidePortsOf(leaves)}
	if r.sidePorts == nil {
		return r
	}

	// The last switch of a front end may happen to have just one group's hosts, and so not be outdone.
	var lesser, main []*fabric.Node
	for _, l := range leaves {
		switch {
		case l.isOutdone() || l.hasMostly(r.sidePorts):
			lesser = append(lesser, l.node)
		case l.hasCompany():
			main = append(main, l.node)
		}
	}

	r.core = reach(main, func(from, to *fabric.Node) bool { return to.Tier > from.Tier })
	r.side = reach(lesser, func(_, to *fabric.Node) bool { return !r.core[to] })
	return r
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

func sidePortsOf(leaves []*leaf) (ports map[string]bool) {
	for _, l := range leaves {
		if !l.isOutdone() {
			continue
		}
		if ports == nil {
			ports = map[string]bool{}
		}
		ports[l.usualPort()] = true
	}
	return ports
}

func (l *leaf) isOutdone() bool {
	outdone := tally.Of(l.downlinks, downlink.isOutdone)
	return outdone > 1 && (l.merges || 2*outdone > len(l.downlinks))
}

// hasMostly reports whether most of a leaf's hosts bring it one of some ports, and have others too.
func (l *leaf) hasMostly(ports map[string]bool) bool {
	isOther := func(d downlink) bool { return !ports[d.port] }
	isOne := func(d downlink) bool { return ports[d.port] && slices.ContainsFunc(*d.ofHost, isOther) }
	return 2*tally.Of(l.downlinks, isOne) > len(l.downlinks)
}

// hasCompany reports whether any of a leaf's hosts has another.
func (l *leaf) hasCompany() bool { return slices.ContainsFunc(l.downlinks, downlink.hasOthers) }

// A downlink is a host's cable to a leaf, and of several the one with the first port.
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
