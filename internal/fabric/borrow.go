package fabric

import (
	"sync"

	"github.com/rackvane/rackvane/mib"
)

// A lender keeps one graph for a snapshot and all that are made from it.
type lender struct {
	mu    sync.Mutex
	graph *Fabric
	of    *mib.Snapshot
}

var lenders = mib.NewView(func(*mib.Snapshot) *lender { return new(lender) })

// Borrow returns Known(s) at the cost of what differs from the snapshot for which it was last
// called, earlier or later. It changes one graph in place, so the next caller waits until this one
// gives that back. The caller must not change it, nor keep any node, link or group of it.
func Borrow(s *mib.Snapshot) (f *Fabric, giveBack func()) {
	l := lenders.Of(s)
	l.mu.Lock()
	defer func() {
		if giveBack == nil { // A panic has left half a change.
			l.graph = nil
			l.mu.Unlock()
		}
	}()

	if l.graph == nil || !l.graph.follow(mib.Delta{Before: l.of, After: s}) {
		l.graph = nil // So that there are never two.
		l.graph = buildKnown(s)
	}
	l.of = s.Narrowed(KnownTables())
	return l.graph, l.mu.Unlock
}
