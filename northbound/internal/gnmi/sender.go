package gnmi

import (
	"time"

	"github.com/rackvane/rackvane/internal/wire/gnmiwire"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A sender writes a notification for each row, into its outbox.
type sender struct {
	outbox
	scope   scope
	encoder gnmiwire.Encoder
}

// stamp sets the time of the next notifications. It always rises, even if the
// clock steps back, since caches drop updates that seem old.
func (s *sender) stamp(now time.Time) {
	s.encoder.Timestamp = max(now.UnixNano(), s.encoder.Timestamp+1)
}

func (s *sender) sync() error {
	s.add(append(s.batch, gnmiwire.Sync()...))
	s.flush()
	return s.err
}

// changes sends what differs.
func (s *sender) changes(f *feed, d mib.Delta) {
	s.encoder.Origin, s.encoder.Target = f.origin, s.scope.label(d.Target)
	for table := range d.Tables() {
		if !f.selection.Has(table) {
			continue
		}
		for before, after := range d.Rows(table) {
			if !s.row(f, gnmiwire.RowChange{Table: table, Before: before, After: after}) {
				return
			}
		}
	}
}

// whole sends every leaf that there is, and deletes those that are gone.
func (s *sender) whole(f *feed, d mib.Delta) {
	s.encoder.Origin, s.encoder.Target = f.origin, s.scope.label(d.Target)
	for _, table := range f.selection.Tables() {
		for row := range f.selection.Rows(d.After, table) {
			change := gnmiwire.RowChange{Table: table, After: row, Repeat: true}
			if d.Before != nil {
				change.Before = d.Before.Row(table, mib.KeyOf(row))
			}
			if !s.row(f, change) {
				return
			}
		}

		if d.Before != nil {
			s.removals(f, d, table)
		}
	}
}

func (s *sender) removals(f *feed, d mib.Delta, table *yang.Table) {
	for before, after := range d.Rows(table) {
		if after == nil && !s.row(f, gnmiwire.RowChange{Table: table, Before: before}) {
			return
		}
	}
}

// row sends the selected part of a change, and reports whether to go on.
func (s *sender) row(f *feed, change gnmiwire.RowChange) bool {
	row := change.After
	if row == nil {
		row = change.Before
	}

	change.Columns = f.selection.Columns(change.Table, row)
	if change.Columns != nil && s.err == nil {
		s.add(s.encoder.Append(s.batch, change))
	}
	return s.err == nil
}
