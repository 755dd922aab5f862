package topology

import (
	"cmp"
	"slices"

	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A node gathers the facts about one chassis ID. Nothing else, such as a name
// or a management address, ever makes two nodes one.
type node struct {
	id     string
	claims facts
	stock  facts
	pairs  []*pair

	row      *yang.TopologyNode     // The claims merged; nil if there are none.
	ports    ports                  // From the node's own report.
	position *yang.TopologyPosition // Its row of the shape, if it has one yet.
	treePlace

	segment *string // The ID of the segment of which it is, or was, the root.

	inventory   []*yang.TopologyInventory // As published.
	attachments []*yang.TopologyAttachment
}

// changing returns a node whose facts are about to change.
func (g *Graph) changing(id string) *node {
	n := g.node(id)
	g.pending.merge.add(n)
	return n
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
	was, hadPorts := n.row, n.ports
	if was == nil {
		n.position = positionOf(txn, n)
	}

	best := n.weighClaims()
	n.ports = nil
	if best != nil && best.self == n.id {
		n.ports = best.ports
	}
	n.inventory = republish(txn, n.inventory, n.stockFrom(best))

	g.totals.replace(was, n.row)
	g.listed.noteNode(n, was)
	g.pending.publish.add(n)

	changedKind := kindOf(was) != kindOf(n.row)
	if changedKind {
		g.segments.cut.add(n)
		g.reattachAround(n)
	}
	if changedKind || was.GetDomain() != n.row.GetDomain() || !slices.Equal(hadPorts, n.ports) {
		for _, p := range n.pairs {
			g.pending.link.add(p)
		}
	}
}

// weighClaims sets the node's row, and returns the report with the best claim.
func (n *node) weighClaims() *report {
	if len(n.claims) == 0 {
		n.row = nil
		return nil
	}

	claims := make([]claim, len(n.claims))
	for i, f := range n.claims {
		claims[i] = claim{row: f.claim(n), from: f}
	}
	slices.SortFunc(claims, compareClaims)

	// A row that is equal stays the one that the store holds.
	if row := merged(claims, n.position); n.row == nil || !yang.TableOf(row).Equal(n.row, row) {
		n.row = row
	}
	return claims[0].from.report
}

// stockFrom returns the node's inventory as one report has it.
func (n *node) stockFrom(r *report) (rows []*yang.TopologyInventory) {
	for _, f := range n.stock {
		if f.report == r {
			rows = append(rows, f.row.(*yang.TopologyInventory))
		}
	}
	return rows
}

// A claim is what one fact says of a node.
type claim struct {
	row  *yang.TopologyNode
	from fact
}

// compareClaims puts the best first. A node's own word outranks a neighbour's
// even when stale: the neighbour may only be holding its last frame.
func compareClaims(a, b claim) int {
	if order := cmp.Or(
		cmp.Compare(a.row.Source, b.row.Source),
		compareFlags(a.row.GetStale(), b.row.GetStale()),
		compareFlags(a.row.State == 0, b.row.State == 0),
		cmp.Compare(b.row.GetStaleSince(), a.row.GetStaleSince()),
	); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.row.GetDomain(), b.row.GetDomain()), a.from.compare(b.from))
}

func compareFlags(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

// merged returns the best claim, with what it lacks taken from the others, and
// with its role here. A domain's row is shared where that changes nothing.
func merged(claims []claim, position *yang.TopologyPosition) *yang.TopologyNode {
	best := claims[0].row
	if len(claims) == 1 && best.Segment == nil && best.Role == fabric.RoleOf(best, position) {
		return best
	}

	row := *best
	row.Segment = nil
	for _, other := range claims[1:] {
		fill(&row.Name, other.row.Name)
		fill(&row.Description, other.row.Description)
		fill(&row.ManagementAddress, other.row.ManagementAddress)
		if other.row.GetStale() && !row.GetStale() {
			continue // Stale figures must not pass for fresh ones.
		}

		fill(&row.MemberOf, other.row.MemberOf)
		if row.State == 0 {
			setCapacity(&row, other.row)
		}
	}

	row.Role = fabric.RoleOf(&row, position)
	return &row
}

func fill(leaf **string, other *string) {
	if other != nil && (*leaf == nil || **leaf == "") {
		*leaf = other
	}
}

func (n *node) publish(txn *mib.Txn) {
	switch {
	case n.row == nil:
		txn.Delete(&yang.TopologyNode{Id: &n.id})
	case n.root == nil:
		txn.Put(n.row)
	default:
		row := *n.row
		row.Segment = n.root.segmentID()
		txn.Put(&row)
	}
}
