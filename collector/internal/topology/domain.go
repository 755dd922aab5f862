package topology

import (
	"cmp"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// readDomain is the reader of /topology. It takes nodes and links apart into the
// facts that made them, so that those at a border merge with the other side's.
func readDomain(g *Graph, r *report, d mib.Delta) {
	for before, after := range mib.Changes[*yang.TopologyNode](d) {
		if before != nil {
			g.retractClaim(before.GetId(), r.origin(before))
		}
		if after.GetId() != "" {
			g.assertClaim(r.origin(after), r.relayed(after))
		}
	}
	for before, after := range mib.Changes[*yang.TopologyLink](d) {
		for _, s := range r.sightings(before) {
			g.retractSighting(s)
		}
		for _, s := range r.sightings(after) {
			g.assertSighting(s)
		}
	}
	for before, after := range mib.Changes[*yang.TopologyInventory](d) {
		if before != nil {
			g.retractStock(before.GetNode(), r.origin(before))
		}
		if after != nil {
			g.assertStock(r.origin(after), after)
		}
	}
}

// relayed returns a domain's row as a claim, sharing it where it can.
func (r *report) relayed(row *yang.TopologyNode) *yang.TopologyNode {
	if !r.stale && row.Domain != nil {
		return row
	}
	row = new(*row)
	row.Domain = cmp.Or(row.Domain, present(r.domain))
	return r.aged(row)
}

func (r *report) sightings(link *yang.TopologyLink) (all []sighting) {
	if link.GetANode() == "" || link.GetBNode() == "" {
		return nil
	}
	a := end{link.GetANode(), link.GetAPort(), cmp.Or(link.GetAPortId(), link.GetAPort())}
	b := end{link.GetBNode(), link.GetBPort(), cmp.Or(link.GetBPortId(), link.GetBPort())}
	from, stale := r.origin(link), r.stale || link.GetStale()
	if link.SeenBy == yang.LinkWitnessA || link.SeenBy == yang.LinkWitnessBoth {
		all = append(all, sighting{origin: from, from: a, to: b, stale: stale})
	}
	if link.SeenBy == yang.LinkWitnessB || link.SeenBy == yang.LinkWitnessBoth {
		all = append(all, sighting{origin: from, from: b, to: a, stale: stale})
	}
	if link.GetListed() {
		all = append(all, sighting{origin: from, from: a, to: b, stale: stale, listed: true})
	}
	return all
}
