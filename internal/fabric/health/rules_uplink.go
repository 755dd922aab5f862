package health

import (
	"slices"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/text"
)

// The rules of this file hold each switch's uplinks against those of its peers.

// A climber is a switch that has something below it, with its links either way.
type climber struct {
	*fabric.Node
	up, down []*fabric.Link
	// kin is that of most of a leaf's hosts.
	kin string
}

// climberOf reports whether a node is one.
func climberOf(n *fabric.Node) (c climber, climbs bool) {
	if n.Tier < fabric.Leaf {
		return c, false
	}

	c = climber{Node: n, up: uplinksOf(n), down: downlinksOf(n)}
	if n.Tier == fabric.Leaf {
		kins := grouped(c.down, func(link *fabric.Link) string { return kinOf(link.Far(n).TopologyNode) })
		for kin, links := range kins {
			if most := len(kins[c.kin]); len(links) > most || (len(links) == most && kin < c.kin) {
				c.kin = kin
			}
		}
	}
	return c, len(c.down) > 0
}

// closestCircle is that of the pod, the group in which a switch meets its equals through the tier above.
func (c climber) closestCircle() circle {
	closest := circle{network: c.Network, tier: c.Tier, kin: c.kin, rail: c.Rail}
	for group := c.Group; group != nil && closest.pod == ""; group = group.Parent {
		if int(group.GetLevel()) > c.Tier {
			closest.pod = group.GetId()
		}
	}
	return closest
}

// A shortfall is a switch that has fewer uplinks than is usual among its closest peers,
// with one of those that has the usual number.
type shortfall struct {
	climber
	model climber
}

// shortfallOf reports whether a node has one.
func (in *Inspection) shortfallOf(n *fabric.Node) (_ shortfall, isShort bool) {
	c, _ := climberOf(n)
	for peers, exists := c.closestCircle(), true; exists; peers, exists = peers.widened() {
		// Where many lack a few, only a wider circle shows what is usual. Those that
		// have no way up are in no pod, and no measure of each other.
		usual := in.norms.of(peers)
		if _, hasWider := peers.widened(); !usual.several || !usual.halfHaveIt && hasWider || usual.cables == 0 {
			continue
		}
		if len(c.up) >= usual.cables || !in.isComparable(n) {
			break
		}

		model, _ := climberOf(in.fabric.Node(usual.model))
		return shortfall{climber: c, model: model}, in.isShort(c, model)
	}
	return shortfall{}, false
}

// isShort reports whether a switch's lack of uplinks is known, and not by design.
func (in *Inspection) isShort(c, model climber) bool {
	isUnread := func(link *fabric.Link) bool { return !in.isRead(link.Far(model.Node)) }
	if !in.isRead(c.Node) && slices.ContainsFunc(model.up, isUnread) {
		return false
	}

	// A director's line chip may have hosts where others have leaves, or both. Its cables to
	// the spine chips then seem to lead to its own tier.
	if len(linksTo(c.Node, func(tier int) bool { return tier >= c.Tier }))-len(c.up) >= len(model.up) {
		return false
	}

	// One with slower hosts is of another network, and one with faster uplinks needs fewer.
	if own := in.typicalSpeed(c.down); own > 0 && own < in.typicalSpeed(model.down) {
		return false
	}
	usual := int(in.typicalSpeed(model.up))
	return usual == 0 || len(c.up)*int(in.typicalSpeed(c.up)) < len(model.up)*usual
}

func (c climber) hasWayUp() bool {
	return len(linksTo(c.Node, func(tier int) bool { return tier >= c.Tier })) > 0
}

func neverUp(in *Inspection, s shortfall) []*Finding {
	if s.hasWayUp() {
		return nil
	}

	f := aboutNode(endOf(s.Node, ""), "it has no uplink, where its peers have %d", len(s.model.up))
	f.Covers = []Site{uplinksSite(s.GetId())}
	return []*Finding{in.awaitCables(f, s.Node)}
}

func fewUplinks(in *Inspection, s shortfall) []*Finding {
	if !s.hasWayUp() {
		return nil
	}

	f := aboutNode(endOf(s.Node, ""), "it has %s, where its peers have %d", text.Counted(len(s.up), "uplink"), len(s.model.up))
	var lacked []string
	for _, link := range s.model.up {
		if spine := link.Far(s.model.Node); !areCabled(s.Node, spine) {
			lacked = append(lacked, spine.Label())
		}
	}

	// Peers need not go to the same spines.
	if len(lacked) > 0 && len(lacked) <= len(s.model.up)-len(s.up) {
		f.Evidence += "; it has none to " + listed(lacked)
	}
	return []*Finding{in.awaitCables(f, s.Node)}
}
