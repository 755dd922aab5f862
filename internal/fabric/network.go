package fabric

import "github.com/rackvane/rackvane/yang"

// The networks that need no naming by a source or by the operator.
const (
	// Ethernet has every link that no other network has.
	Ethernet = "ethernet"
	// Management has the links that the operator's patterns mark. It carries no work.
	Management = "management"
)

// CarriesWork reports whether the traffic of jobs can use a link: it joins two
// nodes, and not for management. Tiers, segments and distances count no other.
func CarriesWork(link *yang.TopologyLink) bool {
	return link != nil && link.GetNetwork() != Management && link.GetANode() != link.GetBNode()
}

// CarriesWork is the function of that name, for a link of the graph.
func (l *Link) CarriesWork() bool { return !l.Management && l.A != l.B }
