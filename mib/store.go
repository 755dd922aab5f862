package mib

import (
	"slices"
	"sync"

	"github.com/rackvane/rackvane/yang"
)

// Names that stand for targets.
const (
	// Self is a role's own tree.
	Self = ""
	// Others, given to Watch, is every target but Self.
	Others = "*"
)

// A Store holds the current snapshot of each target. The zero value is empty
// and ready for use by any number of goroutines.
type Store struct {
	updating sync.Mutex // Held by Update for the whole of a transaction.

	mu        sync.RWMutex // Held only to move pointers.
	snapshots map[string]*Snapshot
	watchers  []*Watcher
}

// Snapshot returns a target's current snapshot, which is nil if there is no
// such target.
func (s *Store) Snapshot(target string) *Snapshot {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.snapshots[target]
}

// Targets returns the names of all targets but Self, sorted.
func (s *Store) Targets() []string {
	s.mu.RLock()
	names := make([]string, 0, len(s.snapshots))
	for name := range s.snapshots {
		if name != Self {
			names = append(names, name)
		}
	}
	s.mu.RUnlock()
	slices.Sort(names)
	return names
}

// Update changes Self, whose tables have several writers, in one step. Secret
// leaves of the rows that it puts are dropped, so no protocol can serve them.
func (s *Store) Update(change func(*Txn)) {
	s.updating.Lock()
	defer s.updating.Unlock()
	txn := Txn{snapshot: s.Snapshot(Self), dropsSecrets: true}
	change(&txn)
	s.Publish(Self, txn.Snapshot())
}

// Publish makes snapshot the current one of a target that has a single writer.
// A nil snapshot removes the target.
func (s *Store) Publish(target string, snapshot *Snapshot) {
	s.mu.Lock()
	defer s.mu.Unlock()

	delta := Delta{Target: target, Before: s.snapshots[target], After: snapshot}
	switch {
	case snapshot == delta.Before:
		return
	case snapshot == nil:
		delete(s.snapshots, target)
	case s.snapshots == nil:
		s.snapshots = map[string]*Snapshot{target: snapshot}
	default:
		s.snapshots[target] = snapshot
	}

	changed := make([]*yang.Table, 0, 8)
	for table := range delta.Tables() {
		changed = append(changed, table)
	}
	concernsAll := delta.Before == nil || delta.After == nil || delta.Before.Contact() != delta.After.Contact()

	p := publication{Delta: delta}
	for _, w := range s.watchers {
		if w.follows(target) && (concernsAll || w.caresFor(&p, changed)) {
			w.note(target, delta.Before)
		}
	}
}
