// Package stdmib maps standard MIBs onto the model, so that a manager that has
// never heard of rackvane sees a node, its ports and its neighbours.
package stdmib

import (
	"slices"
	"time"

	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/internal/wire/snmpwire"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/northbound/internal/objects"
	"github.com/rackvane/rackvane/yang"
)

type (
	oid   = snmpwire.OID
	value = snmpwire.Value
)

// columns gives each column's value by its arc, or zero where a row has none.
type columns[R yang.Row] map[uint32]func(R) value

// A view is a standard table, or a group of scalars, with at most one row for
// each row of type R.
type view[R yang.Row] struct {
	entry oid
	// A row's index is lead, then R's own index, then what tail gives.
	lead oid
	// tail returns nil to leave a row out. A container's index is its tail alone.
	tail func(R) oid
}

func (v view[R]) objects(cols columns[R]) []objects.Object {
	var all []objects.Object
	for arc, get := range cols {
		all = append(all, objects.Object{OID: v.entry.Child(arc), From: func(s *mib.Snapshot, from oid, yield objects.Yield) {
			v.walk(s, from, get, yield)
		}})
	}
	return all
}

func (v view[R]) walk(s *mib.Snapshot, from oid, get func(R) value, yield objects.Yield) {
	table, index := yang.TableFor[R](), slices.Clone(v.lead)
	head := func(key mib.Key) oid {
		index = index[:len(v.lead)]
		if len(table.Keys) > 0 || v.tail == nil {
			index = key.AppendIndex(index, table)
		}
		return index
	}

	reached := func(key mib.Key) bool {
		start := head(key)
		return slices.Compare(start, from[:min(len(from), len(start))]) >= 0
	}

	for key, row := range s.RowsFrom(table, reached) {
		whole := head(key)
		if v.tail != nil {
			tail := v.tail(row.(R))
			if tail == nil {
				continue
			}
			whole = append(whole, tail...)
		}

		if slices.Compare(whole, from) >= 0 && !yield(whole, get(row.(R))) {
			return
		}
	}
}

// always returns a column that has the same value in every row.
func always[R yang.Row](v value) func(R) value { return func(R) value { return v } }

// display returns text within the 255 octets that the standard strings allow.
func display(s string) value { return snmpwire.Octets(text.Truncate(s, 255)) }

// uptimeAt returns a timestamp of the model as sysUpTime then was: zero for none, and for one before the start.
func uptimeAt(timestamp uint32, started time.Time) value {
	return snmpwire.TimeTicks(uint32(100 * max(int64(timestamp)-started.Unix(), 0)))
}
