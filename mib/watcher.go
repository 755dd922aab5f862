package mib

import (
	"context"
	"slices"

	"github.com/rackvane/rackvane/yang"
)

// A Watcher follows targets in a store. It keeps, for each, only the snapshot
// that it last gave out, so a slow reader gets one coalesced delta and holds up
// nobody. It is for one goroutine.
type Watcher struct {
	store  *Store
	target string
	tables []*yang.Table
	ready  chan struct{}

	// These are guarded by the store's lock.
	followed map[string]*followed
	dirty    []*followed
}

// followed is how far a watcher has got with one target.
type followed struct {
	target string
	given  *Snapshot
	dirty  bool
}

// Watch follows one target, or Others. If tables are named, only a change to
// one of them, to the contact or to the target's existence wakes the watcher.
// The first Take gives what the store already holds, as deltas from nothing.
func (s *Store) Watch(target string, tables ...*yang.Table) *Watcher {
	return s.WatchOn(make(chan struct{}, 1), target, tables...)
}

// WatchOn is Watch with the channel for Ready, which must have room for one. So
// one goroutine can wait for any number of watchers.
func (s *Store) WatchOn(ready chan struct{}, target string, tables ...*yang.Table) *Watcher {
	w := &Watcher{store: s, target: target, tables: tables, ready: ready, followed: map[string]*followed{}}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.watchers = append(s.watchers, w)
	for name := range s.snapshots {
		if w.follows(name) {
			w.note(name)
		}
	}
	return w
}

// Close ends the watch.
func (w *Watcher) Close() {
	w.store.mu.Lock()
	defer w.store.mu.Unlock()
	w.store.watchers = slices.DeleteFunc(w.store.watchers, func(other *Watcher) bool { return other == w })
}

// Ready receives when Take may have something to give.
func (w *Watcher) Ready() <-chan struct{} { return w.ready }

// Take returns a delta for each target that has changed since the last call.
func (w *Watcher) Take() []Delta {
	w.store.mu.Lock()
	defer w.store.mu.Unlock()

	deltas := make([]Delta, 0, len(w.dirty))
	for _, f := range w.dirty {
		now := w.store.snapshots[f.target]
		if now != f.given {
			deltas = append(deltas, Delta{Target: f.target, Before: f.given, After: now})
		}

		f.given, f.dirty = now, false
		if now == nil {
			delete(w.followed, f.target)
		}
	}

	w.dirty = w.dirty[:0]
	return deltas
}

// Next waits for Take to have something. It returns nil once ctx has ended.
func (w *Watcher) Next(ctx context.Context) []Delta {
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-w.ready:
			if deltas := w.Take(); len(deltas) > 0 {
				return deltas
			}
		}
	}
	return nil
}

// note marks a target dirty. The store's lock is held.
func (w *Watcher) note(target string) {
	f := w.followed[target]
	if f == nil {
		f = &followed{target: target}
		w.followed[target] = f
	}
	if !f.dirty {
		f.dirty, w.dirty = true, append(w.dirty, f)
	}

	select {
	case w.ready <- struct{}{}:
	default:
	}
}

func (w *Watcher) follows(target string) bool {
	return target == w.target || (w.target == Others && target != Self)
}

func (w *Watcher) caresFor(changed []*yang.Table) bool {
	return len(w.tables) == 0 || slices.ContainsFunc(changed, func(t *yang.Table) bool { return slices.Contains(w.tables, t) })
}
