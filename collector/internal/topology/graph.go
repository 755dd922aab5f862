// Package topology builds /topology from what targets report. It is a pure
// function of those reports, kept incrementally: a change costs what it touches.
//
// Each row of a report is a fact about a node or about a pair of nodes. A change
// retracts and asserts facts; Flush then settles the nodes and pairs concerned.
package topology

import (
	"slices"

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
		if len(p.evidence) == 0 {
			for _, n := range []*node{p.a, p.b} {
				n.pairs = slices.DeleteFunc(n.pairs, func(other *pair) bool { return other == p })
				touched.add(n)
			}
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

// republish makes rows stand in place of the old ones, and returns them as the
// store holds them.
func republish[R yang.Row](txn *mib.Txn, old, rows []R) []R {
	if len(old) == 0 {
		for _, row := range rows {
			txn.Put(row)
		}
		return rows
	}
	gone := make(map[mib.Key]R, len(old))
	for _, row := range old {
		gone[mib.KeyOf(row)] = row
	}
	for i, row := range rows {
		key := mib.KeyOf(row)
		if was, ok := gone[key]; ok && yang.TableOf(row).Equal(was, row) {
			rows[i] = was
		} else {
			txn.Put(row)
		}
		delete(gone, key)
	}
	for _, row := range gone {
		txn.Delete(row)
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

// Rows never change, so all of them share two boolean leaves.
var yes, no = new(true), new(false)

func flag(set bool) *bool {
	if set {
		return yes
	}
	return no
}

// onlyIf returns a leaf that is true or absent.
func onlyIf(set bool) *bool {
	if set {
		return yes
	}
	return nil
}

// present returns an optional leaf, absent for the zero value.
func present[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}
