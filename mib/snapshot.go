// Package mib is the management information base: immutable snapshots of the
// model's tables, a store that publishes them, and the model's place in SNMP.
//
// Rows in a snapshot are shared and must never be changed: clone one, change the
// clone and put it back. Neither a commit nor a difference costs a table's size.
//
// It is a layer of this module and no public API: it may change in any release.
package mib

import (
	"iter"
	"slices"
	"sync/atomic"
	"time"

	"github.com/rackvane/rackvane/yang"
)

// A Snapshot is one target's tables at one moment. A nil *Snapshot is empty.
type Snapshot struct {
	tables  []tableRoot // Those that have had rows.
	contact *Contact
	memos   atomic.Pointer[memo]
}

type tableRoot struct {
	table *yang.Table
	root  *node
	rows  int
}

// Contact says how far a snapshot that was read from a target can be trusted.
// The zero value is that of a role's own data, or of a target not yet tried.
type Contact struct {
	// Fresh is true while the snapshot is complete and kept current.
	Fresh bool
	// Since is when Fresh last changed.
	Since time.Time
	// Reason says why the last attempt to read the target failed.
	Reason string
}

// Contact returns the state of the contact with the snapshot's target.
func (s *Snapshot) Contact() Contact {
	if s == nil || s.contact == nil {
		return Contact{}
	}
	return *s.contact
}

// WithContact returns the same rows with another state of contact.
func (s *Snapshot) WithContact(c Contact) *Snapshot {
	if s.Contact() == c {
		return s
	}

	other := s.sharing(s.roots())
	other.contact = new(c)
	return other
}

// Narrowed returns a snapshot of some of the tables, for one who keeps it while the others move on.
func (s *Snapshot) Narrowed(tables []*yang.Table) *Snapshot {
	if s == nil {
		return nil
	}

	kept := make([]tableRoot, 0, 16)
	for _, t := range s.tables {
		if slices.Contains(tables, t.table) {
			kept = append(kept, t)
		}
	}
	return &Snapshot{tables: slices.Clone(kept), contact: s.contact}
}

// sharing returns a snapshot of these tables, which for now are as those of s.
func (s *Snapshot) sharing(tables []tableRoot) *Snapshot {
	other := &Snapshot{tables: tables}
	if s != nil {
		other.contact = s.contact
		other.memos.Store(s.memos.Load())
	}
	return other
}

func (s *Snapshot) roots() []tableRoot {
	if s == nil {
		return nil
	}
	return s.tables
}

func (s *Snapshot) root(table *yang.Table) tableRoot {
	for _, t := range s.roots() {
		if t.table == table {
			return t
		}
	}
	return tableRoot{}
}

// Len returns the number of rows in a table.
func (s *Snapshot) Len(table *yang.Table) int { return s.root(table).rows }

// Row returns the row that has a key, or nil.
func (s *Snapshot) Row(table *yang.Table, key Key) yang.Row {
	return rowOf(table, s.root(table).root.find(key).row)
}

// Rows yields a table's rows in SNMP index order.
func (s *Snapshot) Rows(table *yang.Table) iter.Seq2[Key, yang.Row] { return s.RowsFrom(table, nil) }

// RowsFrom seeks the first key for which from is true, and yields the rows from
// there on. from must be false for all keys before that one and true after it.
func (s *Snapshot) RowsFrom(table *yang.Table, from func(Key) bool) iter.Seq2[Key, yang.Row] {
	return func(yield func(Key, yang.Row) bool) {
		s.root(table).root.ascend(from, func(key Key, row stored) bool { return yield(key, rowOf(table, row)) })
	}
}

// Get returns the row that has the keys of like, or nil. For a container, like
// is any row of its type.
func Get[R yang.Row](s *Snapshot, like R) R {
	var space keySpace
	row, _ := s.Row(yang.TableOf(like), Key(space.keyOf(like))).(R)
	return row
}

// Only returns the row of a container, or nil. Unlike Get, it needs no row to be made for it.
func Only[R yang.Row](s *Snapshot) R {
	row, _ := s.Row(yang.TableFor[R](), "").(R)
	return row
}

// Numbered is Only for a list whose one key is a number.
func Numbered[R yang.Row](s *Snapshot, number uint32) R {
	var space keySpace
	table := yang.TableFor[R]()
	row, _ := s.Row(table, Key(AppendKey(space[:0], table.Keys[0], yang.Value{Number: uint64(number)}))).(R)
	return row
}

// All yields the rows of type R in SNMP index order.
func All[R yang.Row](s *Snapshot) iter.Seq[R] {
	return func(yield func(R) bool) {
		table := yang.TableFor[R]()
		s.root(table).root.ascend(nil, func(_ Key, row stored) bool { return yield(rowOf(table, row).(R)) })
	}
}
