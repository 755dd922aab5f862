package gnmiwire

import (
	"iter"
	"slices"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A Selection is the union of patterns. The zero value selects nothing.
type Selection struct {
	tables   []*yang.Table
	patterns map[*yang.Table][]Pattern
}

// Add widens the selection.
func (s *Selection) Add(patterns ...Pattern) {
	if s.patterns == nil {
		s.patterns = map[*yang.Table][]Pattern{}
	}
	for _, p := range patterns {
		if s.patterns[p.Table] == nil {
			s.tables = append(s.tables, p.Table)
		}
		s.patterns[p.Table] = append(s.patterns[p.Table], p)
	}
}

// Tables returns the tables in which anything is selected.
func (s *Selection) Tables() []*yang.Table { return s.tables }

// Has reports whether anything in a table is selected.
func (s *Selection) Has(table *yang.Table) bool { return s.patterns[table] != nil }

// Columns returns the selected columns of a row. The result must not be changed.
func (s *Selection) Columns(table *yang.Table, row yang.Row) (columns []*yang.Column) {
	for _, p := range s.patterns[table] {
		switch {
		case !p.Matches(row):
		case len(p.Columns) == len(table.Columns):
			return p.Columns
		case columns == nil:
			columns = slices.Clip(p.Columns)
		default:
			for _, column := range p.Columns {
				if !slices.Contains(columns, column) {
					columns = append(columns, column)
				}
			}
		}
	}
	return columns
}

// Rows yields the selected rows of a table. Rows that are named in full cost a
// seek each, not a scan.
func (s *Selection) Rows(snapshot *mib.Snapshot, table *yang.Table) iter.Seq[yang.Row] {
	patterns := s.patterns[table]
	return func(yield func(yang.Row) bool) {
		if slices.ContainsFunc(patterns, func(p Pattern) bool { return !p.Exact() }) {
			for _, row := range snapshot.Rows(table) {
				if slices.ContainsFunc(patterns, func(p Pattern) bool { return p.Matches(row) }) && !yield(row) {
					return
				}
			}
			return
		}

		keys := make([]mib.Key, len(patterns))
		for i, p := range patterns {
			keys[i] = mib.KeyOf(p.Like)
		}
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			if row := snapshot.Row(table, key); row != nil && !yield(row) {
				return
			}
		}
	}
}
