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
			g.changing(before.GetId()).claims.retract(fact{r, before})
		}
		if after.GetId() != "" {
			g.changing(after.GetId()).claims.assert(fact{r, after})
		}
	}
	for before, after := range mib.Changes[*yang.TopologyLink](d) {
		if hasEnds(before) {
			g.relinking(before.GetANode(), before.GetBNode()).evidence.retract(fact{r, before})
		}
		if hasEnds(after) {
			g.relinking(after.GetANode(), after.GetBNode()).evidence.assert(fact{r, after})
		}
	}
	for before, after := range mib.Changes[*yang.TopologyInventory](d) {
		if before != nil {
			g.changing(before.GetNode()).stock.retract(fact{r, before})
		}
		if after != nil {
			g.changing(after.GetNode()).stock.assert(fact{r, after})
		}
	}
}

// relayed returns a domain's row as a claim, sharing it where it can.
func (r *report) relayed(row *yang.TopologyNode) *yang.TopologyNode {
	if !r.stale && row.Domain != nil {
		return row
	}
	row = new(*row)
	row.Domain = cmp.Or(row.Domain, r.domainLeaf())
	return r.aged(row)
}

func hasEnds(link *yang.TopologyLink) bool { return link.GetANode() != "" && link.GetBNode() != "" }

// appendSightings appends those that a link stands for.
func (r *report) appendSightings(all []sighting, link *yang.TopologyLink) []sighting {
	a := end{link.GetANode(), link.GetAPort(), cmp.Or(link.GetAPortId(), link.GetAPort())}
	b := end{link.GetBNode(), link.GetBPort(), cmp.Or(link.GetBPortId(), link.GetBPort())}
	stale := r.stale || link.GetStale()
	if link.SeenBy == yang.LinkWitnessA || link.SeenBy == yang.LinkWitnessBoth {
		all = append(all, sighting{from: a, to: b, stale: stale})
	}
	if link.SeenBy == yang.LinkWitnessB || link.SeenBy == yang.LinkWitnessBoth {
		all = append(all, sighting{from: b, to: a, stale: stale})
	}
	if link.GetListed() {
		all = append(all, sighting{from: a, to: b, stale: stale, listed: true})
	}
	return all
}
