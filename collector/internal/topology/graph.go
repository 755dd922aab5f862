// Package topology builds /topology from what targets report. It is a pure
// function of those reports, kept incrementally: a change costs what it touches.
//
// Each row of a report is a fact about a node or about a pair of nodes. A change
// retracts and asserts facts; Flush then settles the nodes and pairs concerned.
package topology

import (
	"github.com/rackvane/rackvane/collector/internal/tally"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A Graph is the topology of one collector or controller. It is for one goroutine.
type Graph struct {
	reports   map[string]*report
	nodes     map[string]*node
	anonymous anonymous
	listed    listedLinks
	totals    totals

	// The work that Flush has to do, in its order.
	unmerged    set[*node]
	unlinked    set[*pair]
	segments    segmentWork
	unpublished set[*node]
	unattached  set[*node]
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
	touched := g.unmerged.take()
	for n := range touched {
		g.merge(n, txn)
	}
	g.placeListed()
	for p := range g.unlinked.take() {
		g.link(p, txn)
		if p.idle() {
			delete(p.a.pairs, p.b)
			delete(p.b.pairs, p.a)
			touched.add(p.a)
			touched.add(p.b)
		}
	}
	g.settleSegments()
	for n := range g.unpublished.take() {
		n.publish(txn)
	}
	for n := range g.unattached.take() {
		n.attach(txn)
	}
	g.totals.publish(txn, g.listed.unresolved)
	for n := range touched {
		if n.row == nil && len(n.pairs) == 0 && len(n.stock) == 0 {
			delete(g.nodes, n.id)
		}
	}
	return reidentified
}

func (g *Graph) node(id string) *node {
	n := g.nodes[id]
	if n == nil {
		n = &node{id: id}
		g.nodes[id] = n
	}
	return n
}

// republish makes rows stand in place of the old ones, and returns them.
func republish[R yang.Row](txn *mib.Txn, old, rows []R) []R {
	kept := make(map[mib.Key]bool, len(rows))
	for _, row := range rows {
		kept[mib.KeyOf(row)] = true
		txn.Put(row)
	}
	for _, row := range old {
		if !kept[mib.KeyOf(row)] {
			txn.Delete(row)
		}
	}
	return rows
}

// A set is ready for use when nil.
type set[T comparable] map[T]struct{}

func (s *set[T]) add(member T) {
	if *s == nil {
		*s = set[T]{}
	}
	(*s)[member] = struct{}{}
}

// take empties the set and returns what it held.
func (s *set[T]) take() set[T] {
	held := *s
	*s = nil
	return held
}

// present returns an optional leaf, absent for the zero value.
func present[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}
