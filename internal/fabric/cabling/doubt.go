package cabling

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/internal/domain/lldpid"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/names"
	"github.com/rackvane/rackvane/internal/fabric/portname"
	"github.com/rackvane/rackvane/yang"
)

var uncertainty = map[yang.LinkConfidence]string{
	yang.LinkConfidenceShared:   "several nodes are heard on one port",
	yang.LinkConfidenceGuessed:  "which of the ports pair off is not known",
	yang.LinkConfidenceDisputed: "the reports disagree",
}

// doubtOf says why a link that fits a planned cable does not prove it, or returns "".
// That others share its port is no such reason.
func doubtOf(link *fabric.Link) string {
	switch {
	case link.GetStale():
		return "no target that sees it answers"
	case link.Confidence == yang.LinkConfidenceShared:
		return ""
	}
	return uncertainty[link.Confidence]
}

// couldBe reports whether nothing that is known of a link sets it apart from the
// planned cable, and says what is not known.
func (p *planned) couldBe(link *fabric.Link) (doubt string, could bool) {
	ends := link.Ends()
	for first := range ends {
		doubtA, couldA := p.a.couldBe(link, ends[first])
		doubtB, couldB := p.b.couldBe(link, ends[1-first])
		if couldA && couldB {
			return cmp.Or(min(doubtA, doubtB), max(doubtA, doubtB)), true
		}
	}
	return "", false
}

func (s socket) couldBe(link *fabric.Link, end fabric.End) (doubt string, could bool) {
	n := end.Node
	if s.node == nil && names.IsDefault(n.GetName()) {
		return n.Label() + " is a factory's name, and may be " + s.name, true
	}
	if n != s.node {
		// A machine that sends no LLDP may still be heard through its NIC or its BMC.
		_, byID := lldpid.MAC(s.name)
		unknown := n.GetName() == "" && n.Source >= yang.NodeSourceNeighbor || fabric.IsController(n.TopologyNode)
		return n.Label() + " does not say of which machine it is part", unknown && !byID
	}

	isThis := func(spelling string) bool { return portname.Fold(spelling) == s.port }
	switch {
	case isThis(end.Port) || slices.ContainsFunc(end.Spellings(), isThis):
		return "", true
	case end.Doubt == yang.PortDoubtAggregate:
		return n.Label() + " does not say which member of " + end.Port + " it is", true
	case end.Doubt == yang.PortDoubtUnnamed:
		return "the name of " + n.Label() + "'s port is not known", !ofOneKind(end.Port, s.port)
	case portname.IsVirtual(end.Port):
		return n.Label() + " does not say which port is under " + end.Port, true
	case link.Confidence == yang.LinkConfidenceOneSided && mayMiscount(n):
		return n.Label() + " has a neighbour on port 0, and may count its ports from there", true
	case link.MayBeAlias(end):
		alike := func(spelling string) bool { return portname.Alike(spelling, s.port) }
		return n.Label() + "'s " + end.Port + " may be an alias", !slices.ContainsFunc(append(end.Spellings(), end.Port), alike)
	}
	return "", false
}

// mayMiscount reports whether a target has a neighbour on no port that it lists, and no
// peer that bears out its numbering.
func mayMiscount(n *fabric.Node) bool {
	onNoPort := func(link *fabric.Link) bool { return link.Port(n) == "" }
	confirmed := func(link *fabric.Link) bool { return link.Confidence == yang.LinkConfidenceConfirmed }
	return n.Source == yang.NodeSourceSelf && slices.ContainsFunc(n.Links, onNoPort) && !slices.ContainsFunc(n.Links, confirmed)
}

// ofOneKind reports whether two ports are both given by MAC or both by the number on
// a front panel, so that they can be compared. A greater number is an ifIndex.
func ofOneKind(a, b string) bool {
	onPanel := func(s string) bool { return s != "" && len(s) <= 2 && strings.Trim(s, "0123456789") == "" }
	return lldpid.IsMAC(a) && lldpid.IsMAC(b) || onPanel(a) && onPanel(b)
}

// undecided reports whether a port with no link may have a cable all the same.
func (s socket) undecided() bool {
	return s.node != nil && slices.ContainsFunc(s.node.Undecided, func(port string) bool { return portname.Same(port, s.port) })
}
