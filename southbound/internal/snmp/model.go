package snmp

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/internal/wire/snmpwire"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound/internal/lldpmib"
	"github.com/rackvane/rackvane/southbound/internal/session"
	"github.com/rackvane/rackvane/yang"
)

const maxReadings = 3 // of a table that keeps changing

var errNoMIB = errors.New("the device serves neither RACKVANE-MIB, LLDP-MIB nor LLDP-V2-MIB; " +
	"turn LLDP on, and put .1.0.8802 in the SNMP view (snmpd's default view hides it)")

// readDevice returns all rows of the tables that a query wants, from the best MIB that
// the device has. If that is not ours, complete adds what LLDP does not know of ports.
func readDevice(agent lldpmib.Agent, env Env, query session.Query, complete func([]yang.Row) ([]yang.Row, error)) ([]yang.Row, error) {
	if servesModel(agent, env.Enterprise) {
		return readModel(agent, env.Enterprise, query)
	}

	rows, err := lldpmib.Read(agent, env.TLV)
	if errors.Is(err, lldpmib.ErrAbsent) {
		return nil, errNoMIB
	}
	if err == nil {
		rows, err = complete(rows)
	}
	return slices.DeleteFunc(rows, func(row yang.Row) bool { return !query.Wants(yang.TableOf(row)) }), err
}

// servesModel reports whether the first object under our root is in one of our
// tables. Others use the documentation's enterprise number too.
func servesModel(agent lldpmib.Agent, enterprise mib.Enterprise) bool {
	for name := range agent.Walk(enterprise.Root()) {
		return tableAt(name) != nil
	}
	return false
}

// tableAt returns the table that holds a name below our root, or nil.
func tableAt(name snmpwire.OID) *yang.Table {
	for table := range yang.Tables() {
		if name.HasPrefix(snmpwire.OID{table.Module.Arc, table.Arc}) {
			return table
		}
	}
	return nil
}

// readModel reads our own MIB by the descriptors alone.
func readModel(agent lldpmib.Agent, enterprise mib.Enterprise, query session.Query) ([]yang.Row, error) {
	var rows []yang.Row
	for _, module := range yang.Modules() {
		wanted := slices.DeleteFunc(slices.Clone(module.Tables), func(t *yang.Table) bool { return !query.Wants(t) })
		if len(wanted) == 0 || !lldpmib.Serves(agent, append(enterprise.Root(), module.Arc)) {
			continue
		}
		for _, table := range wanted {
			more, err := readTable(agent, enterprise, table)
			if err != nil {
				return nil, err
			}
			rows = append(rows, more...)
		}
	}

	// snmpd passes over a subagent that has died without a word, so that its
	// tables seem to end early.
	if !servesModel(agent, enterprise) {
		return nil, cmp.Or(agent.Err(), errors.New("RACKVANE-MIB vanished during the walk; did the agent stop?"))
	}
	return rows, nil
}

// readTable reads one table. A walk goes column by column, so one during which a
// row came or went has half of it: the first column, read again, tells.
func readTable(agent lldpmib.Agent, enterprise mib.Enterprise, table *yang.Table) ([]yang.Row, error) {
	entry := snmpwire.OID(enterprise.Table(table))
	for range maxReadings {
		r := reading{table: table, rows: map[mib.Key]yang.Row{}}
		for name, value := range agent.Walk(entry) {
			r.add(name, value)
		}
		if len(table.Keys) == 0 || r.first == nil || r.confirm(agent.Walk(entry.Child(r.first.Arc))) {
			return slices.Collect(maps.Values(r.rows)), agent.Err()
		}
	}
	return nil, cmp.Or(agent.Err(), fmt.Errorf("the rows of %s changed during each of %d walks", table.Path(), maxReadings))
}

// A reading is one walk of a table.
type reading struct {
	table   *yang.Table
	rows    map[mib.Key]yang.Row
	first   *yang.Column
	indexes []snmpwire.OID // of the first column
}

// add takes a value, named by its column and index. One that this version of the
// model has no place for is left out, so that a newer agent can still be read.
func (r *reading) add(name snmpwire.OID, value snmpwire.Value) {
	at := slices.IndexFunc(r.table.Columns, func(c *yang.Column) bool { return len(name) > 0 && c.Arc == name[0] })
	if at < 0 || !snmpwire.Readable(r.table.Columns[at]) {
		return
	}

	column, index := r.table.Columns[at], name[1:]
	r.first = cmp.Or(r.first, column)
	if column == r.first {
		r.indexes = append(r.indexes, index)
	}

	row := mib.RowAt(r.table, index)
	if row == nil || !cleanKeys(r.table, row) {
		return
	}
	key := mib.KeyOf(row)
	if known, ok := r.rows[key]; ok {
		row = known
	}
	if snmpwire.SetLeaf(column, row, value) == nil {
		r.rows[key] = row
	}
}

// confirm reports whether another walk of the first column has the same rows.
func (r *reading) confirm(column iter.Seq2[snmpwire.OID, snmpwire.Value]) bool {
	var indexes []snmpwire.OID
	for index := range column {
		indexes = append(indexes, index)
	}
	return slices.EqualFunc(r.indexes, indexes, slices.Equal)
}

// cleanKeys reports whether the text that an index spells is safe to show.
func cleanKeys(table *yang.Table, row yang.Row) bool {
	return !slices.ContainsFunc(table.Keys, func(key *yang.Column) bool {
		v, _ := key.Get(row)
		return text.Clean(v.Text) != v.Text
	})
}
