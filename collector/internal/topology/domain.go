package topology

import (
	"cmp"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// readDomain is the reader of /topology. It takes nodes and links apart into the
// facts that made them, so that those at a border merge with the other side's.
func readDomain(g *Graph, r *report, d mib.Delta) {
	for before, after := range mib.Changes[*yang.TopologyNode](d) {
		if before != nil {
			g.changing(before.GetId()).claims.retract(fact{report: r, row: before})
		}
		if after.GetId() != "" {
			g.changing(after.GetId()).claims.assert(fact{report: r, row: after})
		}
	}

	for before, after := range mib.Changes[*yang.TopologyLink](d) {
		if hasEnds(before) {
			g.relinking(before.GetANode(), before.GetBNode()).evidence.retract(fact{report: r, row: before})
		}
		if hasEnds(after) {
			g.relinking(after.GetANode(), after.GetBNode()).evidence.assert(fact{report: r, row: after})
		}
	}

	for before, after := range mib.Changes[*yang.TopologyInventory](d) {
		if before != nil {
			g.changing(before.GetNode()).stock.retract(fact{report: r, row: before})
		}
		if after != nil {
			g.changing(after.GetNode()).stock.assert(fact{report: r, row: after})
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
	a := end{node: link.GetANode(), port: link.GetAPort(), portID: cmp.Or(link.GetAPortId(), link.GetAPort())}
	b := end{node: link.GetBNode(), port: link.GetBPort(), portID: cmp.Or(link.GetBPortId(), link.GetBPort())}
	byA := sighting{from: a, to: b, stale: r.stale || link.GetStale(), carrier: carrier{medium: link.Medium}}

	// Which links are for management is up to each server's own patterns.
	if link.GetNetwork() != fabric.Management {
		byA.network = link.Network
	}

	if link.SeenBy == yang.LinkWitnessA || link.SeenBy == yang.LinkWitnessBoth {
		all = append(all, byA)
	}
	if link.SeenBy == yang.LinkWitnessB || link.SeenBy == yang.LinkWitnessBoth {
		byB := byA
		byB.from, byB.to = b, a
		all = append(all, byB)
	}
	if link.GetListed() {
		byOperator := byA
		byOperator.listed = true
		all = append(all, byOperator)
	}
	return all
}
