package mib

import (
	"slices"
	"sync"

	"github.com/rackvane/rackvane/yang"
)

// A View is a costly function of some tables, such as a graph of their rows. Its
// result is kept with the snapshot, for all readers, and passes on to the
// snapshots made from that one until one of the tables changes.
type View[T any] struct {
	tables []*yang.Table
	build  func(*Snapshot) T
}

// A memo is a view's result. Those of a snapshot form a list that never changes.
type memo struct {
	view   any
	tables []*yang.Table
	result func() any
	next   *memo
}

// NewView returns the view that build makes. It must read only these tables.
func NewView[T any](build func(*Snapshot) T, tables ...*yang.Table) *View[T] {
	return &View[T]{tables: tables, build: build}
}

// Of returns the view of a snapshot. It is shared, and must not be changed.
func (v *View[T]) Of(s *Snapshot) T {
	if s == nil {
		return v.build(nil)
	}

	for {
		known := s.memos.Load()
		for m := known; m != nil; m = m.next {
			if m.view == v {
				return m.result().(T)
			}
		}

		// Of readers that come at once, one adds its memo and all wait for that.
		build := sync.OnceValue(func() any { return v.build(s) })
		s.memos.CompareAndSwap(known, &memo{view: v, tables: v.tables, result: build, next: known})
	}
}

// without returns the list less the memos that read a table.
func (m *memo) without(table *yang.Table) *memo {
	if m == nil {
		return nil
	}

	rest := m.next.without(table)
	switch {
	case slices.Contains(m.tables, table):
		return rest
	case rest == m.next:
		return m
	}
	return &memo{view: m.view, tables: m.tables, result: m.result, next: rest}
}
