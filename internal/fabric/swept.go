package fabric

import (
	"slices"
	"strings"

	"github.com/rackvane/rackvane/internal/domain/lldpid"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/yang"
)

// The words in the evidence of an InfiniBand link.
const (
	// BySweep says that a sweep of its subnet has found it.
	BySweep = "sweep"
	// Split says that it is one half of a port, and so narrow by design.
	Split = "split"
)

// IsSplit reports whether a link is one half of a port.
func IsSplit(link *yang.TopologyLink) bool { return strings.Contains(link.GetEvidence(), Split) }

// IsSwept reports whether a link is one of an InfiniBand subnet.
func (l *Link) IsSwept() bool { return l.Medium == yang.LinkMediumInfiniband }

// IsSwept reports whether a node has a cable in an InfiniBand subnet.
func (n *Node) IsSwept() bool { return slices.ContainsFunc(n.Links, (*Link).IsSwept) }

// IsSweptHost reports whether a node is a host on InfiniBand that has a name. A scheduler
// may know it, though it runs no agent.
func (n *Node) IsSweptHost() bool { return !n.IsSwitch() && n.GetName() != "" && n.IsSwept() }

// IsLiveSweptHost is IsSweptHost by the links that are live.
func (n *Node) IsLiveSweptHost() bool {
	return !n.IsSwitch() && n.GetName() != "" && slices.ContainsFunc(n.Links, func(l *Link) bool { return l.IsSwept() && l.IsLive() })
}

// IsSweptSwitch reports whether a node is a switch of an InfiniBand subnet. It needs no role.
func (n *Node) IsSweptSwitch() bool {
	return n.Source == yang.NodeSourceSweep && lldpid.Forwards(n.GetEnabledCapabilities())
}

// SweptLinkID returns the ID of a cable of a subnet. Those of one node begin alike, so whoever
// walks a table of links meets them together, and finds the node still in the CPU's cache.
func SweptLinkID(aNode, aPort, bNode, bPort string) string {
	const shared = 4
	return text.Digest(aNode)[:shared] + text.Digest(aNode, aPort, bNode, bPort)[shared:]
}
