// Package topology builds /topology from what targets report. It is a pure
// function of those reports and of the shape, kept incrementally: a change costs
// what it touches.
//
// What is heard is evidence. Three steps, each a package that can be read alone,
// make a map of it: devices, ports and cables. This package keeps their inputs
// filed, and gives each the little that a change bears on:
//
//	report -> speakers -- devices.Identify, for a circle --> nodes
//	       -> hearings -- ports.Reconcile, for a pair ----> leads
//	                      cables.Judge, for a tangle -----> links, and what is set aside
package topology

import (
	"github.com/rackvane/rackvane/collector/internal/totals"
	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A Graph is the topology of one collector or controller. It is for one goroutine.
type Graph struct {
	// Silent, if set, says whether a node that is only heard has a target that does not
	// answer, and since when. Its neighbours may only be holding its last frame.
	Silent func(*yang.TopologyNode) (since uint32, silent bool)

	reports  map[string]*report
	speakers speakerIndex
	rounds   uint64 // Of identifying.
	nodes    map[string]*node
	leads    socketIndex
	asides   index[string, fact]
	listed   listedLinks
	segments segments
	census   census
	held     map[string]compute.Held // By the nodes' IDs.

	pending   pending
	claimRoom claimRoom
	// retracted has the IDs of the links that the last Flush took back.
	retracted set[string]
}

// New returns an empty graph.
func New() *Graph {
	return &Graph{
		reports:  map[string]*report{},
		speakers: speakerIndex{first: map[digest]*speaker{}, more: index[digest, *speaker]{}},
		nodes:    map[string]*node{},
		leads:    socketIndex{},
		asides:   index[string, fact]{},
		held:     map[string]compute.Held{},
		pending:  newPending(),
		census:   census{domains: map[string]*totals.Sums{}},
	}
}

// Flush writes to txn the rows that differ since the last call. It returns the
// addresses for which NodeAt has changed.
func (g *Graph) Flush(txn *mib.Txn) (reidentified []string) {
	g.retracted = nil
	reidentified = g.identify()
	g.fileHearings()

	// Nodes come first: a listed link needs their names, and any link their rows.
	touched := g.pending.merge.Take()
	for _, n := range touched {
		g.merge(n, txn)
	}
	g.placeListed()

	g.readPairs()
	g.judge()
	for _, p := range g.pending.link.Take() {
		g.link(p, txn)
		p.bereft = false
		if len(p.hearings) == 0 {
			p.dissolve()
			touched = append(touched, p.a, p.b)
		}
	}

	// Segments follow from roles and links, and a switch's row names its segment.
	for _, n := range g.segments.settle() {
		g.pending.publish.Add(n)
		g.reattachAround(n)
	}

	g.publish(txn)
	g.prune(touched)
	return reidentified
}

func (g *Graph) publish(txn *mib.Txn) {
	for _, n := range g.pending.publish.Take() {
		g.publishNode(n, txn)
	}
	for _, n := range g.pending.attach.Take() {
		n.attach(txn)
	}
	g.publishAsides(txn)
	g.census.publish(txn, g.listed.unresolved)
}

// prune drops those of the nodes of which no fact is left.
func (g *Graph) prune(nodes []*node) {
	for _, n := range nodes {
		if len(n.speakers) == 0 && len(n.pairs) == 0 {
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
