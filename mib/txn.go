package mib

import (
	"slices"
	"sync/atomic"

	"github.com/rackvane/rackvane/yang"
)

// A Txn makes a new snapshot from an old one, which it leaves as it is. It is
// for one goroutine.
type Txn struct {
	snapshot     *Snapshot
	owner        uint64 // Zero while snapshot is shared.
	dropsSecrets bool
}

var lastOwner atomic.Uint64

// Begin starts a transaction on s.
func (s *Snapshot) Begin() *Txn { return &Txn{snapshot: s} }

// Snapshot returns the result so far: the very snapshot that the transaction
// began with if nothing has changed. The transaction may go on.
func (t *Txn) Snapshot() *Snapshot {
	t.owner = 0
	return t.snapshot
}

// Row returns the row that has a key, or nil.
func (t *Txn) Row(table *yang.Table, key Key) yang.Row { return t.snapshot.Row(table, key) }

// Copy is Row for a caller that will change the row.
func (t *Txn) Copy(table *yang.Table, key Key) yang.Row {
	held := t.snapshot.root(table).root.find(key).row
	if shared, ok := held.(yang.Row); ok {
		return table.Clone(shared)
	}
	return rowOf(table, held)
}

// Len returns the number of rows in a table.
func (t *Txn) Len(table *yang.Table) int { return t.snapshot.Len(table) }

// Put adds a row, or replaces the one with the same keys unless it is equal.
// The caller must not change the row afterwards.
func (t *Txn) Put(row yang.Row) {
	table := yang.TableOf(row)
	if t.dropsSecrets && table.Config {
		row = withoutSecrets(table, row)
	}

	var space keySpace
	key := space.keyOf(row)
	if old := t.snapshot.root(table).root.find(Key(key)); old.row == nil || !table.Equal(rowOf(table, old.row), row) {
		t.store(table, key, old, row)
	}
}

// Pack is Put for a row that is seldom read. It then takes a third of the memory, and
// each reader gets a copy. It is not for a table that has secrets.
func (t *Txn) Pack(row yang.Row) {
	var space keySpace
	var room [256]byte
	table, key := yang.TableOf(row), space.keyOf(row)

	old := t.snapshot.root(table).root.find(Key(key))
	if is := stored(packed(appendPacked(room[:0], table, row))); is != old.row {
		t.store(table, key, old, is)
	}
}

// store puts a row in place of an entry, which is the zero one if the key is new.
func (t *Txn) store(table *yang.Table, key []byte, e entry, row stored) {
	changing := t.change(table)
	if e.row == nil {
		e.key = keep(key)
		changing.rows++
	}

	e.row = row
	changing.root = changing.root.put(t.owner, e)
}

// Delete removes the row that has the keys of like, if there is one.
func (t *Txn) Delete(like yang.Row) {
	var space keySpace
	table, key := yang.TableOf(like), Key(space.keyOf(like))
	if t.Row(table, key) != nil {
		changing := t.change(table)
		changing.root = changing.root.delete(t.owner, key)
		changing.rows--
	}
}

// Clear removes all of a table's rows.
func (t *Txn) Clear(table *yang.Table) {
	if t.snapshot.Len(table) > 0 {
		*t.change(table) = tableRoot{table: table}
	}
}

// Follow makes the changes of a delta, at the cost of their number.
func (t *Txn) Follow(d Delta) {
	for table := range d.Tables() {
		for before, after := range d.Rows(table) {
			if after == nil {
				t.Delete(before)
			} else {
				t.Put(after)
			}
		}
	}
}

// Replace makes rows the whole of their table. It costs the table's size, and
// leaves equal rows untouched, so that they wake no watcher.
func Replace[R yang.Row](t *Txn, rows []R) {
	table := yang.TableFor[R]()
	if t.Len(table) == 0 {
		for _, row := range rows {
			t.Put(row)
		}
		return
	}

	kept := make(map[Key]bool, len(rows))
	for _, row := range rows {
		kept[KeyOf(row)] = true
		t.Put(row)
	}

	if t.Len(table) > len(kept) {
		for key, row := range t.Snapshot().Rows(table) {
			if !kept[key] {
				t.Delete(row)
			}
		}
	}
}

// change returns a table's root, in a snapshot that only t can see.
func (t *Txn) change(table *yang.Table) *tableRoot {
	if t.owner == 0 {
		t.snapshot = t.snapshot.sharing(slices.Clone(t.snapshot.roots()))
		t.owner = lastOwner.Add(1)
	}

	s := t.snapshot
	if memos := s.memos.Load(); memos != nil {
		s.memos.Store(memos.without(table))
	}

	for i := range s.tables {
		if s.tables[i].table == table {
			return &s.tables[i]
		}
	}
	s.tables = append(s.tables, tableRoot{table: table})
	return &s.tables[len(s.tables)-1]
}

func withoutSecrets(table *yang.Table, row yang.Row) yang.Row {
	row = table.Clone(row)
	for _, column := range table.Columns {
		if column.Secret {
			column.Clear(row)
		}
	}
	return row
}
