package cables

import (
	"cmp"
	"slices"

	"github.com/rackvane/rackvane/internal/fabric/portname"
	"github.com/rackvane/rackvane/yang"
)

// rules are applied in this order.
var rules = []func(*tangle){
	passedThrough,
	strangersToAggregates,
	atEachPort(secondSpeakers),
	atEachPort(cdpPassedOn),
	silentSwitches,
	outranked,
	heardAlone,
	crossedBonds,
	atEachPort(nearestByKind),
	atEachPort(otherPortsOfOneNode),
	atEachPort(ownWordFirst),
	atEachPort(shareOrGiveUp),
}

// passedThrough sets aside a lead whose two ends reach different ports of a third
// node: that one lies between them, and forwards their frames.
func passedThrough(t *tangle) {
	portsOf := map[*Node]int{}
	for _, p := range t.ports {
		portsOf[p.Node]++
	}

	// Each port's leads to the nodes that could lie between, by node.
	ways := map[*port]map[*Node][]*lead{}
	for _, p := range t.ports {
		ways[p] = map[*Node][]*lead{}
		for _, l := range p.open() {
			if far := l.far(p); portsOf[far.Node] > 1 && far.Node != p.Node && far.Name != "" {
				ways[p][far.Node] = append(ways[p][far.Node], l)
			}
		}
	}

	r := ruling{}
	for _, l := range t.leads {
		for middle, toA := range ways[l.a] {
			if l.open() && middle != l.b.Node && liesBetween(l, toA, ways[l.b][middle]) {
				r.add(yang.AsideReasonForwarded, l)
			}
		}
	}
	r.apply()
}

// liesBetween takes the leads from each of l's ends to one node.
func liesBetween(l *lead, fromA, fromB []*lead) bool {
	for _, x := range fromA {
		for _, y := range fromB {
			// A node that both ends hear on the same ports is beside them, on one segment.
			beside := l.a.to[y.far(l.b)] != nil || l.b.to[x.far(l.a)] != nil
			outdated := x.Stale && y.Stale && !l.Stale
			if !beside && !outdated {
				return true
			}
		}
	}
	return false
}

// strangersToAggregates sets aside what an aggregate hears, on no known member,
// behind a switch or beside a host. It has several cables, but they lead to one kind of node.
func strangersToAggregates(t *tangle) {
	type hearing struct {
		*lead
		near *port
	}

	on := map[socket][]hearing{}
	for _, l := range t.leads {
		for near, end := range map[*port]End{l.a: l.A, l.b: l.B} {
			if at := (socket{node: end.Node, key: end.Aggregate}); end.Aggregate != "" && l.open() {
				on[at] = append(on[at], hearing{lead: l, near: near})
			}
		}
	}

	r := ruling{}
	for _, heard := range on {
		anySwitch := slices.ContainsFunc(heard, func(h hearing) bool { return h.far(h.near).Node.Kind == Forwarder })
		anyMachine := slices.ContainsFunc(heard, func(h hearing) bool { return !h.far(h.near).Node.isMinor() })
		for _, h := range heard {
			switch n := h.far(h.near).Node; {
			case h.near.Key != "" || h.mutual():
			case anyMachine && n.isMinor():
				r.add(yang.AsideReasonSecondSpeaker, h.lead)
			case anySwitch && n.Kind == Host:
				r.add(yang.AsideReasonForwarded, h.lead)
			}
		}
	}
	r.apply()
}

// secondSpeakers sets aside a BMC or a NIC's firmware beside a host, and beside
// any node one of which nothing is known.
func secondSpeakers(p *port, open []*lead, r ruling) {
	const mostInAMachine = 3
	for _, isMinor := range []func(*Node) bool{
		(*Node).isMinor,
		func(n *Node) bool { return n.Controller },
		func(n *Node) bool {
			return len(open) == 2 && (n.serves(open[0].far(p).Node) || n.serves(open[1].far(p).Node))
		},
	} {
		minor := p.open(func(l *lead) bool { return l.heardBy(p) && !l.mutual() && isMinor(l.far(p).Node) })
		if len(minor) > 0 && len(minor) < len(open) && len(minor) <= mostInAMachine {
			r.add(yang.AsideReasonSecondSpeaker, minor...)
			return
		}
	}
}

// cdpPassedOn sets aside what only CDP shows behind a node that LLDP does. A switch
// that does not speak CDP floods it.
func cdpPassedOn(p *port, open []*lead, r ruling) {
	i := slices.IndexFunc(open, func(l *lead) bool { return !l.OnlyCDP && !l.Stale && l.far(p).Node.Kind == Forwarder })
	if i >= 0 {
		r.add(yang.AsideReasonForwarded, p.open(func(l *lead) bool { return l.OnlyCDP && l.far(p).Node != open[i].far(p).Node })...)
	}
}

// silentSwitches finds the ports that all reach each other. The one that is most
// likely a switch's is shared by the others, which are not cabled to each other. Where
// nothing sets one apart, none is cabled to another.
func silentSwitches(t *tangle) {
	peers := map[*port][]*port{}
	for _, p := range t.ports {
		for _, l := range p.open() {
			peers[p] = append(peers[p], l.far(p))
		}
		slices.SortFunc(peers[p], byCentrality)
	}

	r := ruling{}
	for _, l := range t.leads {
		few := slices.MinFunc([][]*port{peers[l.a], peers[l.b]}, func(x, y []*port) int { return len(x) - len(y) })
		i := slices.IndexFunc(few, func(third *port) bool { return l.a.to[third].open() && l.b.to[third].open() })
		if i < 0 || !l.open() {
			continue
		}

		third, betweenHosts := few[i], l.a.Node.Kind == Host && l.b.Node.Kind == Host
		alike := third.Node.Kind == Unknown && byLooks(third, l.a) == 0 && byLooks(third, l.b) == 0
		if betweenHosts || alike || byCentrality(third, l.a) < 0 && byCentrality(third, l.b) < 0 {
			r.add(yang.AsideReasonSameSegment, l)
		} else {
			l.doubt = yang.LinkConfidenceShared
		}
	}
	r.apply()
}

// byCentrality is byLooks, with a fixed order among equals.
func byCentrality(p, q *port) int { return cmp.Or(byLooks(p, q), p.compare(q.End)) }

// byLooks puts first the port that is most likely a switch's.
func byLooks(p, q *port) int {
	const unlisted = 2 // More than a node that is known to have only one.
	return cmp.Or(
		cmp.Compare(q.Node.Kind, p.Node.Kind),
		cmp.Compare(cmp.Or(q.Node.Ports, unlisted), cmp.Or(p.Node.Ports, unlisted)),
	)
}

func (l *lead) shared() bool { return l.doubt == yang.LinkConfidenceShared }

// The ranks of leads.
const (
	unplaced = iota // The node that hears does not say on which physical port.
	staleOneSided
	staleMutual
	oneSided
	mutual
)

func (l *lead) rank() int {
	switch {
	case !l.mutual() && (l.A.Hears && l.A.Key == "" || l.B.Hears && l.B.Key == ""):
		return unplaced
	case l.Stale && l.mutual():
		return staleMutual
	case l.Stale:
		return staleOneSided
	case l.mutual():
		return mutual
	}
	return oneSided
}

// outranked sets aside each lead that shares a port with a better one.
func outranked(t *tangle) {
	for rank := mutual; rank > unplaced; rank-- {
		atEachPort(func(p *port, open []*lead, r ruling) {
			best := p.open(func(l *lead) bool { return l.rank() == rank })
			for _, l := range open {
				// A port that several answer is shared, and may well hear more.
				onSegment := l.shared() || len(best) > 1 && l.heardBy(p) && !l.Stale
				if len(best) > 0 && l.rank() < rank && !onSegment {
					r.add(reasonBeside(best[0].far(p).Node, l, p), l)
				}
			}
		})(t)
	}
}

// reasonBeside says what a lead is, at a port whose cable leads to another node.
func reasonBeside(cabled *Node, l *lead, p *port) yang.AsideReason {
	switch other := l.far(p).Node; {
	case other == cabled:
		return yang.AsideReasonSameNode
	case !l.heardBy(p) || l.Stale:
		return yang.AsideReasonContradicted
	case cabled.Kind == Host && !other.Polled && !other.Computes && other.Kind != Forwarder:
		return yang.AsideReasonSecondSpeaker
	case cabled.Kind > other.Kind || cabled.Kind == Forwarder:
		return yang.AsideReasonForwarded
	}
	return yang.AsideReasonContradicted
}

// heardAlone gives a port to one that hears nothing else, rather than to one that
// hears it among others. Each such gift may leave another port with a single lead.
func heardAlone(t *tangle) {
	for found := true; found; {
		found = false
		atEachPort(func(p *port, open []*lead, r ruling) {
			alone := func(l *lead) bool { return l.heardBy(l.far(p)) && len(l.far(p).open()) == 1 }
			if !slices.ContainsFunc(open, alone) {
				return
			}

			rivals := p.open(func(l *lead) bool { return !l.heardBy(p) && !l.shared() && len(l.far(p).open(l.far(p).hears)) > 1 })
			r.add(yang.AsideReasonForwarded, rivals...)
			found = found || len(rivals) > 0
		})(t)
	}
}

// crossedBonds finds the members of a bond that each hear the far ports of all, and
// pairs them off in order: there are as many cables as members, but no telling which.
func crossedBonds(t *tangle) {
	farPorts := func(p *port) (all []*port) {
		for _, l := range p.open() {
			all = append(all, l.far(p))
		}
		slices.SortFunc(all, func(a, b *port) int { return a.compare(b.End) })
		return all
	}

	for _, p := range t.ports {
		peers := farPorts(p)
		if len(peers) < 2 {
			continue
		}

		members := farPorts(peers[0])
		if len(members) != len(peers) ||
			slices.ContainsFunc(members, func(m *port) bool { return m.Node != p.Node || !slices.Equal(farPorts(m), peers) }) ||
			slices.ContainsFunc(peers, func(peer *port) bool { return !slices.Equal(farPorts(peer), members) }) {
			continue
		}

		for i, member := range members {
			for j, peer := range peers {
				if i == j {
					member.to[peer].doubt = yang.LinkConfidenceGuessed
				} else {
					member.to[peer].aside = yang.AsideReasonUndecided
				}
			}
		}
	}
}

// nearestByKind chooses among the nodes that a port hears by what they say they are.
func nearestByKind(p *port, _ []*lead, r ruling) {
	heard := p.open(p.hears, func(l *lead) bool { return !l.shared() })
	nodes, ofKind, computing := map[*Node]bool{}, map[Kind]int{}, 0
	for _, l := range heard {
		if n := l.far(p).Node; !nodes[n] {
			nodes[n] = true
			ofKind[l.far(p).kind()]++
			if n.Computes {
				computing++
			}
		}
	}

	for _, l := range heard {
		switch n := l.far(p).Node; {
		case len(nodes) < 2:
		case ofKind[Forwarder] == 1:
			if n.Kind != Forwarder {
				r.add(yang.AsideReasonForwarded, l)
			}
		case len(nodes) == 2 && ofKind[Host] == 2 && computing == 1:
			if !n.Computes && !n.Polled {
				r.add(yang.AsideReasonSecondSpeaker, l)
			}
		case p.Node.Kind == Host && n.Kind == Host:
			r.add(yang.AsideReasonSameSegment, l)
		}
	}
}

// otherPortsOfOneNode keeps one of the ports that a port hears of one node: that
// which has a physical port's name.
func otherPortsOfOneNode(p *port, _ []*lead, r ruling) {
	byNode := map[*Node][]*lead{}
	for _, l := range p.open(p.hears, func(l *lead) bool { return !l.shared() }) {
		byNode[l.far(p).Node] = append(byNode[l.far(p).Node], l)
	}

	physical := func(l *lead) bool {
		far := l.far(p)
		return !far.Unnamed && !portname.IsVirtual(far.Name) && portname.Parent(far.Name) == ""
	}
	for _, leads := range byNode {
		best := max(slices.IndexFunc(leads, physical), 0)
		kept, others := leads[best], slices.Delete(leads, best, best+1)
		if slices.ContainsFunc(others, physical) {
			kept.doubt = yang.LinkConfidenceGuessed
		}
		r.add(yang.AsideReasonSameNode, others...)
	}
}

// ownWordFirst believes what a port hears rather than another that hears it.
func ownWordFirst(p *port, _ []*lead, r ruling) {
	own, hearsay := p.open(p.hears), p.open(func(l *lead) bool { return !l.heardBy(p) && !l.shared() })
	if len(own) == 0 || len(hearsay) == 0 {
		return
	}

	r.add(yang.AsideReasonContradicted, hearsay...)
	for _, l := range own {
		// That the other's own table has it on another port is no dispute: frames carry the true one.
		if slices.ContainsFunc(hearsay, func(other *lead) bool { return other.far(p).Node != l.far(p).Node }) {
			l.doubt = cmp.Or(l.doubt, yang.LinkConfidenceDisputed)
		}
	}
}

// shareOrGiveUp ends the contest for a port. It is shared with those that it hears, or
// by the hosts that hear it. A host's port is no way to several switches, or hosts.
func shareOrGiveUp(p *port, open []*lead, r ruling) {
	listens := slices.ContainsFunc(open, p.hears)
	for _, l := range open {
		far := l.far(p)
		switch {
		case l.shared():
		case p.Unnamed && !listens && p.Node.Kind == Forwarder: // It sends one MAC on all its ports.
		case p.Unnamed && !listens: // So do the members of some bonds; or else it has moved.
			l.doubt = yang.LinkConfidenceDisputed
		case p.Node.Kind == Host && far.Node.Kind != Unknown, len(far.open()) > 1, !listens && far.Node.Kind != Host:
			r.add(yang.AsideReasonUndecided, l)
		default:
			l.doubt = yang.LinkConfidenceShared
		}
	}
}
