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
	dirty  map[string]struct{} // Guarded by the store's lock.
	given  map[string]*Snapshot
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
	w := &Watcher{
		store: s, target: target, tables: tables,
		ready: ready,
		dirty: map[string]struct{}{},
		given: map[string]*Snapshot{},
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.watchers = append(s.watchers, w)
	for name, snapshot := range s.snapshots {
		w.note(Delta{Target: name, After: snapshot})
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
	deltas := make([]Delta, 0, len(w.dirty))
	for name := range w.dirty {
		deltas = append(deltas, Delta{Target: name, After: w.store.snapshots[name]})
	}
	if len(w.dirty) > 8 {
		w.dirty = map[string]struct{}{} // A map that was once large stays slow to range over.
	} else {
		clear(w.dirty)
	}
	w.store.mu.Unlock()

	for i, d := range deltas {
		deltas[i].Before = w.given[d.Target]
		if d.After == nil {
			delete(w.given, d.Target)
		} else {
			w.given[d.Target] = d.After
		}
	}
	return slices.DeleteFunc(deltas, func(d Delta) bool { return d.Before == d.After })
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

// note marks a target dirty if the watcher cares. The store's lock is held.
func (w *Watcher) note(d Delta) {
	if !w.follows(d.Target) || !w.caresFor(d) {
		return
	}
	w.dirty[d.Target] = struct{}{}
	select {
	case w.ready <- struct{}{}:
	default:
	}
}

func (w *Watcher) follows(target string) bool {
	return target == w.target || (w.target == Others && target != Self)
}

func (w *Watcher) caresFor(d Delta) bool {
	if len(w.tables) == 0 || d.Before == nil || d.After == nil || d.Before.Contact() != d.After.Contact() {
		return true
	}
	return slices.ContainsFunc(w.tables, func(t *yang.Table) bool { return d.Before.root(t).root != d.After.root(t).root })
}
