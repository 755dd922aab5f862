package topology

import (
	"cmp"
	"slices"

	"github.com/rackvane/rackvane/collector/internal/topology/cables"
	"github.com/rackvane/rackvane/collector/internal/topology/ports"
	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/sorting"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A node gathers the speakers that are one device.
type node struct {
	id       string
	speakers []*speaker
	pairs    []*pair

	row      *yang.TopologyNode     // Their claims merged; nil if there are none.
	teller   *report                // That of the best claim.
	position *yang.TopologyPosition // Its row of the shape, if it has one yet.
	traits   cables.Node
	portList
	numbering ports.Poll
	treePlace

	segment *string // The ID of the segment of which it is, or was, the root.

	toMerge, toPublish, toAttach bool

	// As published.
	counted     *yang.TopologyNode
	inventory   []*yang.TopologyInventory
	attachments []*yang.TopologyAttachment
}

// A portList is that by which a node's ports are named.
type portList struct {
	ports  *ports.List
	lister *report
	// mayMiscount is false for the agent, whose tables are known to agree.
	mayMiscount bool
}

// A kind is all of a node's row that its segment and its links depend on, but its domain.
type kind int

const (
	absent kind = iota
	forwarder
	plainHost // One that tells of no compute.
	computeHost
)

func kindOf(row *yang.TopologyNode) kind {
	switch {
	case row == nil:
		return absent
	case row.Role == yang.NodeRoleSwitch:
		return forwarder
	case compute.IsComputeNode(row):
		return computeHost
	}
	return plainHost
}

func (n *node) isSwitch() bool { return kindOf(n.row) == forwarder }

// merge settles a node's row, and notes the work that follows from its change.
func (g *Graph) merge(n *node, txn *mib.Txn) {
	was, hadPorts, hadTraits := n.row, n.portList, n.traits
	if was == nil {
		n.position = positionOf(txn, n)
	}

	var stock []*yang.TopologyInventory
	n.row, n.portList = nil, n.choosePorts()
	if claims := g.claims(n); len(claims) > 0 {
		n.row, stock, n.teller = g.doubted(n.merged(claims)), claims[0].from.stockAs(n), claims[0].from.report
		n.row, stock = lessHeld(n.row, stock, g.held[n.id])
		n.row = withStock(n.row, stock)
		n.traits = cables.NodeOf(n.row, n.ports.Len())
	}
	n.inventory = republish(txn, n.inventory, stock)

	// A row that is equal stays the one that the store holds.
	if was != nil && n.row != nil && yang.TableOf(was).Equal(was, n.row) {
		n.row = was
	}
	g.listed.noteNode(n, was)
	g.pending.publish.Add(n)

	changedKind := kindOf(was) != kindOf(n.row)
	if changedKind {
		g.segments.cut.add(n)
		g.reattachAround(n)
	}
	if changedKind || was.GetDomain() != n.row.GetDomain() || hadPorts != n.portList || hadTraits != n.traits {
		for _, p := range n.pairs {
			g.pending.read.Add(p)
		}
	}
}

// choosePorts takes the agent's list, or else the longest. Whether its report is
// stale does not count, so that silence renames no link.
func (n *node) choosePorts() portList {
	listers := make([]*speaker, 0, 4)
	for _, s := range n.speakers {
		if s == s.report.self && s.report.ports != nil {
			listers = append(listers, s)
		}
	}
	if len(listers) == 0 {
		return portList{}
	}

	best := slices.MinFunc(listers, func(a, b *speaker) int {
		return cmp.Or(sorting.FalseFirst(b.account.Computes, a.account.Computes), b.report.ports.Len()-a.report.ports.Len(), a.compare(b.fact))
	})
	return portList{ports: best.report.ports, lister: best.report, mayMiscount: !best.account.Computes}
}

func (g *Graph) publishNode(n *node, txn *mib.Txn) {
	row := n.row
	if n.onlySecondSpeaker() {
		row = nil
	}
	g.census.replace(n.counted, row)
	n.counted = row

	switch {
	case row == nil:
		txn.Delete(&yang.TopologyNode{Id: &n.id})
	case n.root == nil:
		txn.Put(row)
	default:
		inSegment := *row
		inSegment.Segment = n.root.segmentID()
		txn.Put(&inSegment)
	}
}

// mayBeSecondSpeaker reports whether a node is known only by frames that tell of no compute.
func (n *node) mayBeSecondSpeaker() bool {
	return n.row != nil && n.row.Source == yang.NodeSourceNeighbor && n.row.State == 0
}

// onlySecondSpeaker reports whether a node is only ever heard on the cables of others,
// and so is part of a machine rather than one itself.
func (n *node) onlySecondSpeaker() (only bool) {
	if !n.mayBeSecondSpeaker() {
		return false
	}

	for _, p := range n.pairs {
		for _, l := range p.leads {
			if only = l.verdict.Aside == yang.AsideReasonSecondSpeaker; !only {
				return false
			}
		}
	}
	return only
}
