// Package topology builds /topology from what targets report. It is a pure
// function of those reports and of the shape, kept incrementally: a change costs
// what it touches.
//
// Each row of a report is a fact about a node or about a pair of nodes. A change
// retracts and asserts facts; Flush then settles the nodes and pairs concerned.
package topology

import (
	"slices"

	"github.com/rackvane/rackvane/collector/internal/tally"
	"github.com/rackvane/rackvane/mib"
)

// A Graph is the topology of one collector or controller. It is for one goroutine.
type Graph struct {
	reports   map[string]*report
	nodes     map[string]*node
	anonymous anonymous
	listed    listedLinks
	segments  segments
	totals    totals

	pending pending
}

// pending holds what awaits each stage of Flush. A stage adds only to later ones.
type pending struct {
	merge   set[*node] // Their claims or their position have changed.
	link    set[*pair] // Their evidence, or one of their nodes, has changed.
	publish set[*node] // Their row or their segment has changed.
	attach  set[*node] // The segments beside them have changed.
}

// New returns an empty graph.
func New() *Graph {
	return &Graph{
		reports:   map[string]*report{},
		nodes:     map[string]*node{},
		anonymous: anonymous{macs: map[string][]string{}, owners: map[string]set[string]{}},
		totals:    totals{domains: map[string]*tally.Sums{}},
	}
}

// Flush writes to txn the rows that differ since the last call. It returns the
// addresses for which NodeAt has changed through what other devices told.
func (g *Graph) Flush(txn *mib.Txn) (reidentified []string) {
	reidentified = g.reidentify()

	// Nodes come first: a listed link needs their names, and any link their rows.
	touched := g.pending.merge.take()
	for n := range touched {
		g.merge(n, txn)
	}
	g.placeListed()

	for p := range g.pending.link.take() {
		g.link(p, txn)
		if len(p.evidence) == 0 {
			p.dissolve()
			touched.add(p.a)
			touched.add(p.b)
		}
	}

	// Segments follow from roles and links, and a switch's row names its segment.
	for _, n := range g.segments.settle() {
		g.pending.publish.add(n)
		g.reattachAround(n)
	}

	g.publish(txn)
	g.prune(touched)
	return reidentified
}

func (g *Graph) publish(txn *mib.Txn) {
	for n := range g.pending.publish.take() {
		n.publish(txn)
	}
	for n := range g.pending.attach.take() {
		n.attach(txn)
	}
	g.totals.publish(txn, g.listed.unresolved)
}

// prune drops those of the nodes of which no fact is left.
func (g *Graph) prune(nodes set[*node]) {
	for n := range nodes {
		if n.row == nil && len(n.pairs) == 0 && len(n.stock) == 0 {
			delete(g.nodes, n.id)
		}
	}
}

// node returns the node that has an ID, which it makes if need be.
func (g *Graph) node(id string) *node {
	n := g.nodes[id]
	if n == nil {
		n = &node{id: id}
		g.nodes[id] = n
	}
	return n
}

// dissolve takes a pair from its nodes.
func (p *pair) dissolve() {
	isThis := func(other *pair) bool { return other == p }
	p.a.pairs = slices.DeleteFunc(p.a.pairs, isThis)
	p.b.pairs = slices.DeleteFunc(p.b.pairs, isThis)
}
