package topology

import (
	"cmp"
	"slices"

	"github.com/rackvane/rackvane/collector/internal/topology/ports"
	"github.com/rackvane/rackvane/yang"
)

// readPairs makes new leads for the pairs that have changed.
func (g *Graph) readPairs() {
	// A vote may renumber a node, and with it the ports of all its pairs.
	countedFromZero := map[*node]bool{}
	for p := range g.pending.read.All() {
		p.vote(countedFromZero)
	}
	for n, did := range countedFromZero {
		for _, p := range n.pairs {
			if did != n.numbering.FromZero() {
				g.pending.read.Add(p)
			}
		}
	}

	for _, p := range g.pending.read.Take() {
		sightings, sources := p.sightings(true)
		if !p.fromOneDomain() {
			ports.Reconcile(sightings, p.a == p.b)
		}

		g.replaceLeads(p, p.leadsOf(sightings, sources))
		g.pending.link.Add(p)
	}
}

// vote has the pair vote anew on its nodes' numbering. It notes what that was before.
func (p *pair) vote(countedFromZero map[*node]bool) {
	var votes [2]ports.Vote
	if (p.a.mayMiscount || p.b.mayMiscount) && p.a != p.b && len(p.hearings) > 1 {
		sightings, _ := p.sightings(false)
		votes[0], votes[1] = ports.Votes(sightings, p.a.ports, p.b.ports)
	}

	for i, n := range []*node{p.a, p.b} {
		if votes[i] == p.votes[i] {
			continue
		}
		if _, noted := countedFromZero[n]; !noted {
			countedFromZero[n] = n.numbering.FromZero()
		}
		n.numbering.Recast(p.votes[i], votes[i])
	}
	p.votes = votes
}

// fromOneDomain reports whether a domain has already done all that can be for the pair's ports.
func (p *pair) fromOneDomain() bool {
	return !slices.ContainsFunc(p.hearings, func(h *hearing) bool { return h.report != p.hearings[0].report || h.report.self != nil })
}

// sightings returns what the pair's hearings say, each with the one that says it.
// There are none until both nodes are known.
func (p *pair) sightings(renumber bool) (all []ports.Sighting, sources []*hearing) {
	if p.a.row == nil || p.b.row == nil {
		return nil, nil
	}

	slices.SortFunc(p.hearings, func(x, y *hearing) int { return x.compare(y.fact) })
	all, sources = make([]ports.Sighting, 0, 2*len(p.hearings)), make([]*hearing, 0, 2*len(p.hearings))
	for _, h := range p.hearings {
		switch row := h.row.(type) {
		case *yang.ComputeRemote:
			if !h.anonymous() {
				all = append(all, p.heard(h, row, renumber))
			}
		case *yang.TopologyLink:
			switch {
			case h.report == operator:
				all = append(all, p.listed(row))
			case h.report.swept:
				all = p.appendSwept(all, h, row)
			default:
				all = p.appendRelayed(all, h, row)
			}
		}

		for len(sources) < len(all) {
			sources = append(sources, h)
		}
	}
	return all, sources
}

func (p *pair) heard(h *hearing, row *yang.ComputeRemote, renumber bool) ports.Sighting {
	hearer := h.from.node
	near, nearEvidence := hearer.ports.Local(row.GetLocalPort(), h.report.ports.Advertised(row.GetLocalPort()))
	far, farEvidence := h.to.node.ports.Heard(row)

	s := ports.Sighting{ByA: hearer == p.a, Near: near, Far: far, Evidence: nearEvidence | farEvidence | h.otherID()}
	if near.Doubt == yang.PortDoubtAggregate {
		s.Aggregate = near.Name
	}
	if row.GetCdp() {
		s.Evidence |= ports.CDP
		return s
	}

	s.Evidence |= ports.LLDP
	if renumber && hearer.mayMiscount && hearer.lister == h.report && hearer.numbering.FromZero() {
		s.Near, s.Evidence = hearer.ports.After(near), s.Evidence|ports.Renumbered
	}
	return s
}

// otherID returns that evidence if a device is heard under an ID that is not its node's.
func (h *hearing) otherID() ports.Evidence {
	renamed := func(s *speaker) bool { return s != s.report.self && s.account.ChassisID != s.node.id }
	if renamed(h.from) || renamed(h.to) {
		return ports.OtherID
	}
	return 0
}

func (p *pair) listed(row *yang.TopologyLink) ports.Sighting {
	a, b, byA := p.a, p.b, row.GetANode() == p.a.id
	if !byA {
		a, b = b, a
	}

	near, _ := a.ports.Local(row.GetAPort(), "")
	far, _ := b.ports.Local(row.GetBPort(), "")
	return ports.Sighting{ByA: byA, Near: near, Far: far, Listed: true, Evidence: ports.Operator}
}

// appendRelayed appends the sightings that a domain's link stands for.
func (p *pair) appendRelayed(all []ports.Sighting, h *hearing, link *yang.TopologyLink) []ports.Sighting {
	aHears := link.SeenBy == yang.LinkWitnessA || link.SeenBy == yang.LinkWitnessBoth
	bHears := link.SeenBy == yang.LinkWitnessB || link.SeenBy == yang.LinkWitnessBoth
	ends := &[...]ports.Port{
		ports.Relayed(link.GetAPort(), link.GetAPortId(), link.ASpellings, link.ADoubt, aHears || h.from.account.Own),
		ports.Relayed(link.GetBPort(), link.GetBPortId(), link.BSpellings, link.BDoubt, bHears || h.to.account.Own),
	}

	// The first release tells no evidence.
	evidence := cmp.Or(ports.ParseEvidence(link.GetEvidence()), ports.LLDP)&^ports.Operator | h.otherID()
	byA := ports.Sighting{ByA: h.from.node == p.a, Near: &ends[0], Far: &ends[1], Evidence: evidence}
	if aHears {
		all = append(all, byA)
	}
	if bHears {
		all = append(all, ports.Sighting{ByA: h.to.node == p.a, Near: &ends[1], Far: &ends[0], Evidence: evidence})
	}
	if link.GetListed() {
		byA.Listed, byA.Evidence = true, ports.Operator
		all = append(all, byA)
	}
	return all
}
