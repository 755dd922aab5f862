package topology

import (
	"cmp"
	"slices"

	"github.com/rackvane/rackvane/internal/domain/compute"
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

	row   *yang.TopologyNode // The claims merged; nil if there are none.
	ports ports              // From the node's own report.
	tree                     // Its place in a forwarding segment.

	segment *string // The ID of the segment of which it is, or was, the root.

	inventory   []*yang.TopologyInventory // As published.
	attachments []*yang.TopologyAttachment
}

// changing returns a node whose facts are about to change.
func (g *Graph) changing(id string) *node {
	n := g.node(id)
	g.unmerged.add(n)
	return n
}

func (n *node) forwards() bool { return n.row != nil && !compute.IsComputeNode(n.row) }

// merge settles a node's row, and notes the work that follows from its change.
func (g *Graph) merge(n *node, txn *mib.Txn) {
	was, hadPorts := n.row, n.ports
	n.row, n.ports = nil, nil
	var stock []*yang.TopologyInventory
	if len(n.claims) > 0 {
		claims := make([]claim, len(n.claims))
		for i, f := range n.claims {
			claims[i] = claim{f.claim(n), f}
		}
		slices.SortFunc(claims, compareClaims)
		if n.row = merged(claims); was != nil && yang.TableOf(was).Equal(was, n.row) {
			n.row = was // Which the store holds.
		}
		best := claims[0].from.report
		if best.self == n.id {
			n.ports = best.ports
		}
		for _, f := range n.stock {
			if f.report == best {
				stock = append(stock, f.row.(*yang.TopologyInventory))
			}
		}
	}
	n.inventory = republish(txn, n.inventory, stock)

	g.totals.replace(was, n.row)
	g.listed.noteNode(n, was)
	g.unpublished.add(n)
	reshaped := (was == nil) != (n.row == nil) || compute.IsComputeNode(was) != compute.IsComputeNode(n.row)
	if reshaped {
		g.segments.reset.add(n)
		g.reattachAround(n)
	}
	if reshaped || was.GetDomain() != n.row.GetDomain() || !slices.Equal(hadPorts, n.ports) {
		for _, p := range n.pairs {
			g.unlinked.add(p)
		}
	}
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

// merged returns the best claim, with what it lacks taken from the others.
func merged(claims []claim) *yang.TopologyNode {
	if len(claims) == 1 && claims[0].row.Segment == nil {
		return claims[0].row
	}
	row := *claims[0].row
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
