package topology

import (
	"cmp"
	"slices"

	"github.com/rackvane/rackvane/internal/compute"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A node gathers the facts about one chassis ID. Nothing else, such as a name
// or a management address, ever makes two nodes one.
type node struct {
	id     string
	claims []fact[*yang.TopologyNode]
	stock  []fact[*yang.TopologyInventory]
	pairs  map[*node]*pair

	row   *yang.TopologyNode // The claims merged; nil if there are none.
	ports ports              // From the node's own report.
	tree                     // Its place in a forwarding segment.

	inventory   []*yang.TopologyInventory // As published.
	attachments []*yang.TopologyAttachment
}

type fact[R yang.Row] struct {
	origin
	row R
}

func without[R yang.Row](facts []fact[R], from origin) []fact[R] {
	return slices.DeleteFunc(facts, func(f fact[R]) bool { return f.origin == from })
}

// changing returns a node whose facts are about to change.
func (g *Graph) changing(id string) *node {
	n := g.node(id)
	g.unmerged.add(n)
	return n
}

func (g *Graph) assertClaim(from origin, row *yang.TopologyNode) {
	n := g.changing(row.GetId())
	n.claims = append(n.claims, fact[*yang.TopologyNode]{from, row})
}

func (g *Graph) retractClaim(id string, from origin) {
	n := g.changing(id)
	n.claims = without(n.claims, from)
}

func (g *Graph) assertStock(from origin, row *yang.TopologyInventory) {
	n := g.changing(row.GetNode())
	n.stock = append(n.stock, fact[*yang.TopologyInventory]{from, row})
}

func (g *Graph) retractStock(id string, from origin) {
	n := g.changing(id)
	n.stock = without(n.stock, from)
}

func (n *node) forwards() bool { return n.row != nil && !compute.IsComputeNode(n.row) }

// merge settles a node's row, and notes the work that follows from its change.
func (g *Graph) merge(n *node, txn *mib.Txn) {
	was, hadPorts := n.row, n.ports
	n.row, n.ports = nil, nil
	var stock []*yang.TopologyInventory
	if len(n.claims) > 0 {
		slices.SortFunc(n.claims, compareClaims)
		n.row = merged(n.claims)
		best := n.claims[0].report
		if best.self == n.id {
			n.ports = best.ports
		}
		for _, f := range n.stock {
			if f.report == best {
				stock = append(stock, f.row)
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

// compareClaims puts the best first. A node's own word outranks a neighbour's
// even when stale: the neighbour may only be holding its last frame.
func compareClaims(a, b fact[*yang.TopologyNode]) int {
	if order := cmp.Or(
		cmp.Compare(a.row.Source, b.row.Source),
		compareFlags(a.row.GetStale(), b.row.GetStale()),
		compareFlags(a.row.State == 0, b.row.State == 0),
		cmp.Compare(b.row.GetStaleSince(), a.row.GetStaleSince()),
	); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.row.GetDomain(), b.row.GetDomain()), a.compare(b.origin))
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
func merged(claims []fact[*yang.TopologyNode]) *yang.TopologyNode {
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
		row.Segment = new(n.root.segmentID())
		txn.Put(&row)
	}
}
