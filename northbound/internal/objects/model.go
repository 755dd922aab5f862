package objects

import (
	"github.com/rackvane/rackvane/internal/wire/snmpwire"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/northbound/internal/live"
	"github.com/rackvane/rackvane/yang"
)

// Model returns RACKVANE-MIB: an object for each readable column of the model.
func Model(enterprise mib.Enterprise, sampler live.Sampler) []Object {
	var objects []Object
	for table := range yang.Tables() {
		current := func(own *mib.Snapshot) *mib.Snapshot { return sampler.For(own, table) }
		for _, column := range table.Columns {
			if snmpwire.Readable(column) {
				leaf := func(row yang.Row) snmpwire.Value { return snmpwire.Leaf(column, row) }
				objects = append(objects, Through(current, Column(enterprise.Column(column), table, leaf))...)
			}
		}
	}
	return objects
}

// Column returns an object that is indexed as table is, and takes its values
// from that table's rows.
func Column(oid snmpwire.OID, table *yang.Table, value func(yang.Row) snmpwire.Value) Object {
	return Object{oid, func(s *mib.Snapshot, from snmpwire.OID, yield Yield) {
		var index snmpwire.OID
		for key, row := range s.RowsFrom(table, func(k mib.Key) bool { return k.CompareIndex(table, from) >= 0 }) {
			index = key.AppendIndex(index[:0], table)
			if !yield(index, value(row)) {
				return
			}
		}
	}}
}

// Event returns a notification's varbinds, from snmpTrapOID on. A leaf that the
// row lacks is left out, as it is from a walk.
func Event(enterprise mib.Enterprise, n *yang.Notification, row yang.Row) []snmpwire.Varbind {
	index := mib.KeyOf(row).AppendIndex(nil, n.Table)
	varbinds := []snmpwire.Varbind{{Name: snmpwire.TrapOID, Value: snmpwire.ObjectID(enterprise.Notification(n))}}
	for _, column := range n.Columns {
		if value := snmpwire.Leaf(column, row); value.Type != 0 && snmpwire.Readable(column) {
			varbinds = append(varbinds, snmpwire.Varbind{Name: append(enterprise.Column(column), index...), Value: value})
		}
	}
	return varbinds
}
