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

func uplinkCount(c climber) int { return len(c.up) }

// A peerKey is what switches have in common that should have as many uplinks.
type peerKey struct {
	tier      int
	network   string
	kin, rail string
	pod       *fabric.Group
}

// pod returns the group in which a switch meets its equals through the tier above.
func (c climber) pod() *fabric.Group {
	group := c.Group
	for group != nil && int(group.GetLevel()) <= c.Tier {
		group = group.Parent
	}
	return group
}

// peerKeys go from a switch's closest peers to all of its tier.
var peerKeys = []func(climber) peerKey{
	func(c climber) peerKey {
		return peerKey{network: c.Network, tier: c.Tier, kin: c.kin, rail: c.Rail, pod: c.pod()}
	},
	func(c climber) peerKey { return peerKey{network: c.Network, tier: c.Tier, kin: c.kin, rail: c.Rail} },
	func(c climber) peerKey { return peerKey{network: c.Network, tier: c.Tier, kin: c.kin} },
}

func (in *Inspection) climbers() (climbers []climber) {
	for _, n := range in.Fabric.Nodes {
		c := climber{Node: n}
		if n.Tier >= fabric.Leaf {
			c.up, c.down = uplinksOf(n), downlinksOf(n)
		}
		if len(c.down) == 0 {
			continue
		}

		if n.Tier == fabric.Leaf {
			kins := grouped(c.down, func(link *fabric.Link) string { return kinOf(link.Far(n).TopologyNode) })
			for kin, links := range kins {
				if most := len(kins[c.kin]); len(links) > most || (len(links) == most && kin < c.kin) {
					c.kin = kin
				}
			}
		}
		climbers = append(climbers, c)
	}
	return climbers
}

// eachShortClimber calls found for each switch that has fewer uplinks than is usual among
// its closest peers, with one of those that has the usual number.
func (in *Inspection) eachShortClimber(found func(c, model climber)) {
	climbers := in.climbers()
	judged := set[*fabric.Node]{}

	for width, keyOf := range peerKeys {
		for _, peers := range grouped(climbers, keyOf) {
			if len(peers) < 2 {
				continue
			}

			// Where many lack a few, only a wider circle shows what is usual.
			model := median(peers, uplinkCount)
			alike := countOf(peers, func(c climber) bool { return len(c.up) == len(model.up) })
			if 2*alike < len(peers) && width < len(peerKeys)-1 {
				continue
			}

			for _, c := range peers {
				_, done := judged[c.Node]
				if !done && len(c.up) < len(model.up) && in.isComparable(c.Node) && in.isShort(c, model) {
					found(c, model)
				}

				// Those that have no way up are in no pod, and no measure of each other.
				if len(model.up) > 0 {
					judged.add(c.Node)
				}
			}
		}
	}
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

func neverUp(in *Inspection) (findings []*Finding) {
	in.eachShortClimber(func(c, model climber) {
		if !c.hasWayUp() {
			f := aboutNode(endOf(c.Node, ""), "it has no uplink, where its peers have %d", len(model.up))
			f.Covers = []Site{uplinksSite(c.GetId())}
			findings = append(findings, in.awaitCables(f, c.Node))
		}
	})
	return findings
}

func fewUplinks(in *Inspection) (findings []*Finding) {
	in.eachShortClimber(func(c, model climber) {
		if !c.hasWayUp() {
			return
		}

		f := aboutNode(endOf(c.Node, ""), "it has %s, where its peers have %d", text.Counted(len(c.up), "uplink"), len(model.up))
		var lacked []string
		for _, link := range model.up {
			if spine := link.Far(model.Node); !areCabled(c.Node, spine) {
				lacked = append(lacked, spine.Label())
			}
		}

		// Peers need not go to the same spines.
		if len(lacked) > 0 && len(lacked) <= len(model.up)-len(c.up) {
			f.Evidence += "; it has none to " + listed(lacked)
		}
		findings = append(findings, in.awaitCables(f, c.Node))
	})
	return findings
}
