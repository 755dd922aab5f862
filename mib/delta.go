package mib

import (
	"iter"
	"slices"

	"github.com/rackvane/rackvane/yang"
)

// A Delta is the step from one snapshot of a target to a later one. Before is
// nil for a new target, and After for one that was removed.
type Delta struct {
	Target        string
	Before, After *Snapshot
}

// Tables yields the tables that may have changed, in no fixed order.
func (d Delta) Tables() iter.Seq[*yang.Table] {
	return func(yield func(*yang.Table) bool) {
		// Tables keep their places from one snapshot of a target to the next, so few have to be sought.
		was, is := d.Before.roots(), d.After.roots()
		for ; len(was) > 0 && len(is) > 0 && was[0].table == is[0].table; was, is = was[1:], is[1:] {
			if was[0].root != is[0].root && !yield(is[0].table) {
				return
			}
		}

		for _, after := range is {
			if after.root != d.Before.root(after.table).root && !yield(after.table) {
				return
			}
		}
		for _, before := range was {
			if before.root != nil && d.After.root(before.table).table == nil && !yield(before.table) {
				return
			}
		}
	}
}

// Rows yields each row of a table that differs, as it was and as it is, in
// index order. The side on which the row is absent gives nil.
func (d Delta) Rows(table *yang.Table) iter.Seq2[yang.Row, yang.Row] {
	return func(yield func(before, after yang.Row) bool) {
		diff(d.Before.root(table).root, d.After.root(table).root, func(was, is stored) bool {
			before, after := rowOf(table, was), rowOf(table, is)
			return (before != nil && after != nil && table.Equal(before, after)) || yield(before, after)
		})
	}
}

// Changes is Delta.Rows for the rows of type R.
func Changes[R yang.Row](d Delta) iter.Seq2[R, R] {
	return func(yield func(before, after R) bool) {
		for before, after := range d.Rows(yang.TableFor[R]()) {
			was, _ := before.(R)
			is, _ := after.(R)
			if !yield(was, is) {
				return
			}
		}
	}
}

// Events yields the notifications that the delta raises, each with its row: the
// old one for a removal, and otherwise the new.
func (d Delta) Events() iter.Seq2[*yang.Notification, yang.Row] {
	return func(yield func(*yang.Notification, yang.Row) bool) {
		for table := range d.Tables() {
			for before, after := range d.Rows(table) {
				for n, row := range RowEvents(table, before, after) {
					if !yield(n, row) {
						return
					}
				}
			}
		}
	}
}

// RowEvents is Delta.Events for one row, which is nil on the side where it is absent.
func RowEvents(table *yang.Table, before, after yang.Row) iter.Seq2[*yang.Notification, yang.Row] {
	return func(yield func(*yang.Notification, yang.Row) bool) {
		for _, n := range table.Module.Notifications {
			if row := raisedBy(n, table, before, after); row != nil && !yield(n, row) {
				return
			}
		}
	}
}

func raisedBy(n *yang.Notification, table *yang.Table, before, after yang.Row) yang.Row {
	if n.Table != table {
		return nil
	}

	before, after = counted(n, before), counted(n, after)
	switch {
	case n.When == yang.Added && before == nil:
		return after
	case n.When == yang.Removed && after == nil:
		return before
	case n.When == yang.Changed && before != nil && after != nil:
		if slices.ContainsFunc(n.Triggers, func(c *yang.Column) bool { return c.Differs(before, after) }) {
			return after
		}
	}
	return nil
}

// counted returns a row, or nil if the notification takes it for absent.
func counted(n *yang.Notification, row yang.Row) yang.Row {
	if n.Unless == nil || row == nil {
		return row
	}
	if v, _ := n.Unless.Get(row); v.Number != 0 {
		return nil
	}
	return row
}
