package shape

import (
	"maps"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/mib"
)

// A cable between switches comes or goes without a pass, if it is a further uplink: one
// of a leaf or a spine that has a way to the same switch without it.

const core = fabric.Spine + 1

// takeTrunks is take for the cables between switches. Those that come go first, so
// that an uplink which is moved is never the last.
func (m *model) takeTrunks(txn *mib.Txn, r recabling) bool {
	removed := map[string]*fabric.Link{}
	for _, row := range r.removed {
		removed[row.GetId()] = m.links[row.GetId()]
	}

	for _, row := range r.added {
		link := m.linkOf(txn, row, r.topology)
		if !m.isSpare(link) {
			return false
		}

		without := m.twinsAbove(link)
		m.connect(row.GetId(), link)
		if !maps.Equal(without, m.twinsAbove(link)) {
			return false
		}
		m.breakage.gain(link)
	}

	for id, link := range removed {
		with := m.twinsAbove(link)
		m.disconnect(id, link)
		if !m.isSpare(link) || !maps.Equal(with, m.twinsAbove(link)) {
			return false
		}
		if link.Lost == nil {
			m.breakage.lose(link)
		}
	}
	return true
}

func lowerAndUpper(link *fabric.Link) (lower, upper *fabric.Node) {
	if link.A.Tier > link.B.Tier {
		return link.B, link.A
	}
	return link.A, link.B
}

// distance returns a switch's tier before that was mended.
func (m *model) distance(n *fabric.Node) int {
	if tier, isMended := m.climbed[n]; isMended {
		return tier
	}
	return n.Tier
}

// isSpare reports whether a cable that is not connected would join nothing new.
func (m *model) isSpare(link *fabric.Link) bool {
	lower, upper := lowerAndUpper(link)
	switch {
	case link.IsSwept() || lower == upper || !m.isPlainSwitch(lower) || !m.isPlainSwitch(upper):
		return false
	case link.Management:
		return hasCableBeside(lower, upper) && hasCableBeside(upper, lower)
	case lower.Tier < fabric.Leaf || lower.Tier > fabric.Spine || upper.Tier != lower.Tier+1 || onlyPeer(upper) != nil:
		return false
	}

	isLike := func(n, other *fabric.Node) bool {
		seat := m.division.seats[n]
		return n.Tier == other.Tier && m.distance(n) == n.Tier && seat.system != nil && seat == m.division.seats[other]
	}
	if !isLike(lower, lower) || !isLike(upper, upper) {
		return false
	}

	// Whether one above the cores is a spine depends on more than lies near.
	for peer := range upper.Peers() {
		if m.distance(peer) > core {
			return false
		}
	}

	// It takes another of the upper one's switches, which shares one above with the lower.
	isOnIt := func(way *fabric.Link) bool { return !way.IsSwept() && way.NetworkName() == link.NetworkName() }
	above := map[*fabric.Node]bool{}
	for peer, way := range lower.Peers() {
		above[peer] = above[peer] || isOnIt(way) && isLike(peer, upper)
	}
	for sibling, way := range upper.Peers() {
		if !isOnIt(way) || !isLike(sibling, lower) {
			continue
		}
		for peer, way := range sibling.Peers() {
			if above[peer] && isOnIt(way) {
				return true
			}
		}
	}
	return false
}

// twinsAbove returns, of the switches that would pass for cores and that a cable bears on,
// whether each is a leaf.
func (m *model) twinsAbove(link *fabric.Link) map[*fabric.Node]bool {
	if link.Management {
		return nil
	}

	_, upper := lowerAndUpper(link)
	twinned := map[*fabric.Node]bool{}
	judge := func(n *fabric.Node) {
		if _, isJudged := twinned[n]; !isJudged && m.distance(n) == core {
			twinned[n] = hasTwinBelow(n, m.distance)
		}
	}

	judge(upper)
	for peer := range upper.Peers() {
		judge(peer)
	}
	return twinned
}
