package fabric

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/yang"
)

// The networks that need no naming by a source or by the operator.
const (
	// Ethernet has every link that no other network has. The shape may divide it further.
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

// NetworkName returns the network of a link that carries work: its subnet, or else that of its switches.
func (l *Link) NetworkName() string {
	if l.IsSwept() {
		return l.GetNetwork()
	}
	return EthernetBetween(l.A.switchNetwork(), l.B.switchNetwork())
}

func (n *Node) switchNetwork() string {
	if !n.IsSwitch() {
		return ""
	}
	return n.Network
}

// EthernetBetween returns the network of an Ethernet link, given those of its ends that are
// switches. The uplinks of a further network to the spines of the first are its own.
func EthernetBetween(a, b string) string {
	if a == "" || a == Ethernet {
		return cmp.Or(b, Ethernet)
	}
	return a
}

// FindNetwork returns the name of a network, given in any letter case. The empty name
// stays, and stands for the compute network.
func (f *Fabric) FindNetwork(name string) (string, error) {
	var known []string
	for _, row := range f.Networks {
		if row.GetHosts() > 0 || !row.GetStated() {
			known = append(known, row.GetName())
		}
	}

	found := slices.IndexFunc(known, func(other string) bool { return strings.EqualFold(name, other) })
	choices := cmp.Or(strings.Join(known, ", "), "none")
	switch stated := slices.IndexFunc(f.Networks, (*yang.TopologyNetwork).GetStated); {
	case slices.Contains(known, name):
		return name, nil
	case found >= 0:
		return known[found], nil
	case name != "":
		return "", fmt.Errorf("no network is named %.64q; the fabric has %s", name, choices)
	case stated >= 0 && f.Networks[stated].GetHosts() == 0:
		return "", fmt.Errorf("no host is known on %q, which fabric.compute-network names; the fabric has %s", f.Networks[stated].GetName(), choices)
	}
	return "", nil
}

// NetworksMeant returns the one of that name or, for none, those that carry compute.
// They are several only where they have different hosts.
func (f *Fabric) NetworksMeant(name string) (names []string) {
	for _, row := range f.Networks {
		if row.GetName() == name || name == "" && row.GetCompute() {
			names = append(names, row.GetName())
		}
	}
	return names
}

// Groups returns the smallest that holds the node in each of its networks.
func (n *Node) Groups() []*Group {
	if n.Group == nil {
		return n.FurtherGroups
	}
	return append([]*Group{n.Group}, n.FurtherGroups...)
}
