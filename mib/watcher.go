package mib

import (
	"context"
	"slices"

	"github.com/rackvane/rackvane/yang"
)

// A Watcher follows targets in a store. It keeps, for each that has changed, only the
// snapshot from before that, so a slow reader gets one coalesced delta and holds up
// nobody. It is for one goroutine.
type Watcher struct {
	store  *Store
	target string
	tables []*yang.Table
	ready  chan struct{}

	// These are guarded by the store's lock.
	overlooked []*yang.Column
	dirty      []Delta // They have no After yet.
	isDirty    map[string]bool
}

// Watch follows one target, or Others. If tables are named, only a change to
// one of them, to the contact or to the target's existence wakes the watcher, and its
// deltas may miss changes to the others.
// The first Take gives what the store already holds, as deltas from nothing.
func (s *Store) Watch(target string, tables ...*yang.Table) *Watcher {
	return s.WatchOn(make(chan struct{}, 1), target, tables...)
}

// WatchOn is Watch with the channel for Ready, which must have room for one. So
// one goroutine can wait for any number of watchers.
func (s *Store) WatchOn(ready chan struct{}, target string, tables ...*yang.Table) *Watcher {
	w := &Watcher{store: s, target: target, tables: tables, ready: ready, isDirty: map[string]bool{}}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.watchers = append(s.watchers, w)
	for name := range s.snapshots {
		if w.follows(name) {
			w.note(name, nil)
		}
	}
	return w
}

// Overlook has a watcher that names its tables sleep through a change of only these leaves, as
// through one of another table.
func (w *Watcher) Overlook(columns ...*yang.Column) {
	w.store.mu.Lock()
	defer w.store.mu.Unlock()
	w.overlooked = columns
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
	for _, d := range w.dirty {
		delete(w.isDirty, d.Target)
		d.After = w.store.snapshots[d.Target]
		if d.After != d.Before {
			deltas = append(deltas, d)
		}
	}

	clear(w.dirty)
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
func (w *Watcher) note(target string, before *Snapshot) {
	if !w.isDirty[target] {
		w.isDirty[target], w.dirty = true, append(w.dirty, Delta{Target: target, Before: before})
	}

	select {
	case w.ready <- struct{}{}:
	default:
	}
}

func (w *Watcher) follows(target string) bool {
	return target == w.target || (w.target == Others && target != Self)
}

func (w *Watcher) caresFor(p *publication, changed []*yang.Table) bool {
	return len(w.tables) == 0 || slices.ContainsFunc(changed, func(t *yang.Table) bool {
		return slices.Contains(w.tables, t) && !slices.Contains(p.sleptThrough(changed, w.overlooked), t)
	})
}

// A publication is a delta, as the watchers weigh it.
type publication struct {
	Delta

	// The last question to sleptThrough and its answer, since most watchers ask the same.
	overlooked []*yang.Column
	slept      []*yang.Table
}

// sleptThrough returns those of the changed tables that differ in nothing but some leaves.
func (p *publication) sleptThrough(changed []*yang.Table, overlooked []*yang.Column) []*yang.Table {
	if len(overlooked) == 0 {
		return nil
	}

	if !slices.Equal(overlooked, p.overlooked) {
		p.overlooked, p.slept = overlooked, nil
		for _, table := range changed {
			if !p.differsBeyond(table, overlooked) {
				p.slept = append(p.slept, table)
			}
		}
	}
	return p.slept
}

func (d Delta) differsBeyond(table *yang.Table, overlooked []*yang.Column) bool {
	if !slices.ContainsFunc(overlooked, func(c *yang.Column) bool { return c.Table == table }) {
		return true
	}

	for before, after := range d.Rows(table) {
		matters := func(c *yang.Column) bool { return c.Differs(before, after) && !slices.Contains(overlooked, c) }
		if before == nil || after == nil || slices.ContainsFunc(table.Columns, matters) {
			return true
		}
	}
	return false
}
