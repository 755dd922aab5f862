package topology

import (
	"github.com/rackvane/rackvane/collector/internal/topology/devices"
	"github.com/rackvane/rackvane/collector/internal/topology/ports"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// SetSubnet is SetDevice for the tree of an InfiniBand subnet. That is read like a
// domain's, but has a node for each adapter, which package devices folds into its host.
func (g *Graph) SetSubnet(address, domain string, snapshot *mib.Snapshot) {
	r, delta := g.advance(address, domain, snapshot)
	r.swept = true
	g.readDomain(r, delta)
}

// HasSubnet reports whether the report at an address is that of a subnet.
func (g *Graph) HasSubnet(address string) bool {
	r := g.reports[address]
	return r != nil && r.swept
}

// sweptSigns completes the signs of a switch or an adapter.
func (s *speaker) sweptSigns(signs devices.Signs) devices.Signs {
	signs.Swept, signs.Domain = true, s.report.domain
	if !signs.Forwards {
		signs.GUIDs = append([]string{s.relayedID}, signs.OtherIDs...)
	}
	return signs
}

// guidsOf returns those of an agent's InfiniBand ports.
func guidsOf(rows []*yang.ComputePort) (guids []string) {
	for _, row := range rows {
		if row.GetGuid() != "" {
			guids = append(guids, row.GetGuid())
		}
	}
	return guids
}

// appendSwept appends the sightings of a cable that a sweep has found.
func (p *pair) appendSwept(all []ports.Sighting, h *hearing, link *yang.TopologyLink) []ports.Sighting {
	ends := &[...]ports.Port{
		h.from.node.ports.Swept(link.GetAPort(), link.GetAPortId()),
		h.to.node.ports.Swept(link.GetBPort(), link.GetBPortId()),
	}

	evidence := ports.ParseEvidence(link.GetEvidence())
	return append(all,
		ports.Sighting{ByA: h.from.node == p.a, Near: &ends[0], Far: &ends[1], Evidence: evidence},
		ports.Sighting{ByA: h.to.node == p.a, Near: &ends[1], Far: &ends[0], Evidence: evidence},
	)
}
