package topology

import (
	"cmp"
	"slices"

	"github.com/rackvane/rackvane/collector/internal/topology/cables"
	"github.com/rackvane/rackvane/collector/internal/topology/ports"
	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A lead is the sightings that tell of the same two ports.
type lead struct {
	cables.Lead
	pair *pair // Nil once it has been replaced.
	// row is the link that it would be, but for its confidence and its network.
	row     *yang.TopologyLink
	network *string // The one that its source names. LLDP names none.
	verdict cables.Verdict
}

// A draft gathers the sightings of a lead.
type draft struct {
	a, b           *ports.Port
	aHears, bHears bool
	aggregates     [2]string // On which a and b hear.
	listed, fresh  bool
	evidence       ports.Evidence
	doubt          yang.LinkConfidence
	medium         yang.LinkMedium
	network        *string
	speed, lanes   *uint32
	portSpeed      *uint32
}

// leadsOf joins the sightings that have the same two ports. The operator's word comes
// last, and may spell them in any way.
func (p *pair) leadsOf(sightings []ports.Sighting, sources []*hearing) []*lead {
	var drafts []draft
	for _, listed := range []bool{false, true} {
		for i, s := range sightings {
			if s.Listed != listed {
				continue
			}

			a, b, byA := s.Near, s.Far, s.ByA
			if p.a == p.b {
				byA = a.Name <= b.Name
			}
			if !byA {
				a, b = b, a
			}

			at := slices.IndexFunc(drafts, func(d draft) bool { return d.a.Name == a.Name && d.b.Name == b.Name })
			if at < 0 && listed {
				at = slices.IndexFunc(drafts, func(d draft) bool { return d.a.AnswersTo(a) && d.b.AnswersTo(b) })
			}
			if at < 0 {
				at, drafts = len(drafts), append(drafts, draft{a: a, b: b})
			}
			drafts[at].add(s, sources[i], a, b, byA)
		}
	}

	leads := make([]*lead, len(drafts))
	for i, d := range drafts {
		leads[i] = &lead{Lead: d.lead(p), pair: p, row: d.row(p), network: d.network}
	}
	return leads
}

// add takes in a sighting whose ends are a and b.
func (d *draft) add(s ports.Sighting, source *hearing, a, b *ports.Port, byA bool) {
	d.evidence |= s.Evidence
	switch {
	case s.Listed:
		d.listed = true
		if d.aHears || d.bHears {
			return // The operator's word does not freshen what was seen.
		}
	case byA:
		d.aHears, d.aggregates[0] = true, cmp.Or(d.aggregates[0], s.Aggregate)
	default:
		d.bHears, d.aggregates[1] = true, cmp.Or(d.aggregates[1], s.Aggregate)
	}

	d.a, d.b = ports.Fuller(d.a, a), ports.Fuller(d.b, b)
	if s.Guessed {
		d.doubt = yang.LinkConfidenceGuessed
	}

	relayed, _ := source.row.(*yang.TopologyLink)
	d.fresh = d.fresh || !source.report.stale && !relayed.GetStale()
	d.portSpeed = cmp.Or(d.portSpeed, source.portSpeed())
	if relayed == nil {
		return
	}

	if !fabric.IsCertain(relayed.Confidence) {
		d.doubt = cmp.Or(d.doubt, relayed.Confidence)
	}
	d.medium = cmp.Or(d.medium, relayed.Medium)
	d.speed, d.lanes = cmp.Or(d.speed, relayed.Speed), cmp.Or(d.lanes, relayed.Lanes)
	if relayed.Medium == yang.LinkMediumInfiniband && relayed.GetNetwork() != fabric.Management { // Each server infers the others for itself.
		d.network = cmp.Or(d.network, relayed.Network)
	}
}

// portSpeed returns that of the port which hears, or nil.
func (h *hearing) portSpeed() *uint32 {
	switch row := h.row.(type) {
	case *yang.TopologyLink:
		return row.PortSpeed
	case *yang.ComputeRemote:
		if port := mib.Numbered[*yang.ComputePort](h.report.snapshot, row.GetLocalPortIndex()); port != nil {
			return port.Speed
		}
	}
	return nil
}

func (d *draft) lead(p *pair) cables.Lead {
	end := func(n *node, port *ports.Port, hears bool, aggregate string) cables.End {
		e := cables.End{
			Node: &n.traits, Key: port.Key, Name: port.Name, Aggregate: aggregate,
			Unnamed: port.Doubt != 0 && !port.Own, Hears: hears,
		}
		if d.doubt == yang.LinkConfidenceShared { // A domain has found that it competes with none.
			e.Key = ""
		}
		return e
	}

	return cables.Lead{
		A: end(p.a, d.a, d.aHears, d.aggregates[0]), B: end(p.b, d.b, d.bHears, d.aggregates[1]),
		Stale: !d.fresh, Listed: d.listed, Tunnel: d.a.Tunnel || d.b.Tunnel,
		OnlyCDP: d.evidence&(ports.LLDP|ports.CDP) == ports.CDP, Doubt: d.doubt,
	}
}

// id stays the same from release to release, since histories and NMSs store it.
func (d *draft) id(p *pair) string {
	if d.medium == yang.LinkMediumInfiniband {
		return fabric.SweptLinkID(p.a.id, d.a.Name, p.b.id, d.b.Name)
	}
	return text.Digest(p.a.id, d.a.Name, p.b.id, d.b.Name)
}

func (d *draft) row(p *pair) *yang.TopologyLink {
	row := &yang.TopologyLink{
		Id:    new(d.id(p)),
		ANode: &p.a.id, APort: p.portLeaf(d.a.Name), APortId: otherSpelling(d.a), ASpellings: d.a.Spellings, ADoubt: d.a.Doubt,
		BNode: &p.b.id, BPort: p.portLeaf(d.b.Name), BPortId: otherSpelling(d.b), BSpellings: d.b.Spellings, BDoubt: d.b.Doubt,
		Medium:      cmp.Or(d.medium, yang.LinkMediumEthernet),
		Speed:       d.speed,
		PortSpeed:   d.portSpeed,
		Lanes:       d.lanes,
		Evidence:    d.evidence.Leaf(),
		Listed:      onlyIf(d.listed),
		Stale:       yang.FlagLeaf(!d.fresh),
		CrossDomain: yang.FlagLeaf(p.a.row.GetDomain() != p.b.row.GetDomain()),
		Direct:      yang.FlagLeaf(compute.IsComputeNode(p.a.row) && compute.IsComputeNode(p.b.row)),
	}

	switch {
	case d.aHears && d.bHears:
		row.SeenBy = yang.LinkWitnessBoth
	case d.aHears:
		row.SeenBy = yang.LinkWitnessA
	case d.bHears:
		row.SeenBy = yang.LinkWitnessB
	default:
		row.SeenBy = yang.LinkWitnessOperator
	}
	return row
}

// portLeaf returns a leaf that holds a port's name: a hearing's own, if one has it.
func (p *pair) portLeaf(name string) *string {
	for _, h := range p.hearings {
		var leaves [2]*string
		switch row := h.row.(type) {
		case *yang.ComputeRemote:
			leaves = [...]*string{row.LocalPort, row.PortId}
		case *yang.TopologyLink:
			leaves = [...]*string{row.APort, row.BPort}
		}
		for _, leaf := range leaves {
			if leaf != nil && *leaf == name {
				return leaf
			}
		}
	}
	return yang.TextLeaf(name)
}

func otherSpelling(port *ports.Port) *string {
	if port.ID == port.Name {
		return nil
	}
	return yang.Optional(port.ID)
}
