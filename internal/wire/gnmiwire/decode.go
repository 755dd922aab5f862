package gnmiwire

import (
	"errors"
	"fmt"
	"slices"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

const (
	// maxRows is the most that one peer may put in one table.
	maxRows = 250_000
	// domainsPerPeer multiplies that for the tables in which a controller joins many.
	domainsPerPeer = 8
)

// seldomRead are the tables of which a collector holds a row for every port, and only passes it on.
var seldomRead = []*yang.Table{
	yang.TableFor[*yang.ComputePortCounters](), yang.TableFor[*yang.ComputePortRates](), yang.TableFor[*yang.ComputeStatistics](),
}

// A Decoder applies SubscribeResponses to a snapshot. It skips the tables, leaves
// and values that it does not know, as a newer peer may send them, and cleans and
// bounds all text.
type Decoder struct {
	tables  []*yang.Table
	maxRows int
	txn     *mib.Txn
	synced  bool
	err     error

	malformed bool
	open      place // The row that row is a private copy of.
	row       yang.Row
}

// NewDecoder returns a decoder that keeps the given tables, or all if none is given.
func NewDecoder(tables ...*yang.Table) *Decoder {
	return &Decoder{tables: tables, maxRows: maxRows, txn: new(mib.Snapshot).Begin()}
}

// Synced reports whether the peer has sent all that it had.
func (d *Decoder) Synced() bool { return d.synced }

// Snapshot returns the rows so far.
func (d *Decoder) Snapshot() *mib.Snapshot { return d.txn.Snapshot() }

// Decode applies one response, of which it keeps no reference. After an error the
// decoder is useless.
func (d *Decoder) Decode(response []byte) error {
	for f := d.walk(response); d.err == nil && f.next(); {
		switch f.tag {
		case responseUpdate:
			d.notification(f.bytes)
		case responseSync:
			d.synced = d.synced || f.number != 0
		case responseError:
			d.err = errors.New("it answered the subscription with an error")
		}
	}

	if d.malformed {
		d.err = errors.New("it sent a malformed notification; check that it is a gNMI server")
	}
	return d.err
}

func (d *Decoder) walk(message []byte) fields { return fields{rest: message, malformed: &d.malformed} }

// A place is as much of a path as has been read.
type place struct {
	level   Level
	unknown bool
	module  *yang.Module
	table   *yang.Table
	element []byte // The PathElem that named the table, with its keys.
	column  *yang.Column
}

// notification applies the deletes and then the updates, whatever their order
// on the wire.
func (d *Decoder) notification(message []byte) {
	var prefix place
	deletes := false
	for f := d.walk(message); f.next(); {
		if f.tag == notificationPrefix {
			d.descend(&prefix, f.bytes)
		}
		deletes = deletes || f.tag == notificationDelete
	}

	for f := d.walk(message); deletes && f.next(); {
		if f.tag == notificationDelete {
			at := prefix
			d.descend(&at, f.bytes)
			d.delete(&at)
		}
	}

	for f := d.walk(message); d.err == nil && f.next(); {
		if f.tag == notificationUpdate {
			d.update(prefix, f.bytes)
		}
	}
	d.closeRow()
}

func (d *Decoder) descend(at *place, path []byte) {
	for f := d.walk(path); !at.unknown && f.next(); {
		if f.tag != pathElem {
			continue
		}

		var name []byte
		for e := d.walk(f.bytes); e.next(); {
			if e.tag == elemName {
				name = e.bytes
			}
		}

		at.level++
		switch at.level {
		case ModuleLevel:
			at.module = modulesByRoot[string(name)]
			at.unknown = at.module == nil
		case TableLevel:
			at.table, at.element = yang.Find(at.module.Root, string(name)), f.bytes
			at.unknown = at.table == nil || (len(d.tables) > 0 && !slices.Contains(d.tables, at.table))
		case LeafLevel:
			at.column = at.table.Column(string(name))
			at.unknown = at.column == nil || at.column.Secret
		default:
			at.unknown = true
		}
	}
}

var modulesByRoot = func() map[string]*yang.Module {
	byRoot := map[string]*yang.Module{}
	for table := range yang.Tables() {
		byRoot[table.Module.Root] = table.Module
	}
	return byRoot
}()

func (d *Decoder) update(at place, update []byte) {
	var value []byte
	for f := d.walk(update); f.next(); {
		switch f.tag {
		case updatePath:
			d.descend(&at, f.bytes)
		case updateValue:
			value = f.bytes
		}
	}

	if at.unknown || at.level != LeafLevel || !d.openRow(&at, true) || at.column.Key {
		return
	}
	if v, ok := d.value(at.column, value); ok {
		at.column.Set(d.row, v)
	} else {
		at.column.Clear(d.row) // The old value is no longer true.
	}
}

func (d *Decoder) delete(at *place) {
	switch {
	case at.unknown:
	case at.level == LeafLevel && !at.column.Key:
		if d.openRow(at, false) {
			at.column.Clear(d.row)
		}
	case at.level >= TableLevel:
		d.closeRow()
		if keys, count := d.keys(at, nil); count == 0 {
			d.txn.Clear(at.table)
		} else if count == len(at.table.Keys) {
			d.txn.Delete(newRow(at.table, keys))
		}
	default:
		d.closeRow()
		for table := range yang.Tables() {
			if at.level == TreeLevel || table.Module == at.module {
				d.txn.Clear(table)
			}
		}
	}
}

// openRow makes d.row a private copy of the row at a place, so that all of a
// row's leaves cost one copy and one commit.
func (d *Decoder) openRow(at *place, create bool) bool {
	if d.row != nil && at.table == d.open.table && string(at.element) == string(d.open.element) {
		return true
	}

	d.closeRow()
	keys, count := d.keys(at, make([]yang.Value, 0, 4))
	if count != len(at.table.Keys) {
		return false
	}

	key := make([]byte, 0, 32)
	for i, column := range at.table.Keys {
		key = mib.AppendKey(key, column, keys[i])
	}

	d.row = d.txn.Copy(at.table, mib.Key(key))
	if d.row == nil && create && d.hasRoom(at.table) {
		d.row = newRow(at.table, keys)
	}
	d.open = *at
	return d.row != nil
}

func newRow(table *yang.Table, keys []yang.Value) yang.Row {
	row := table.New()
	for i, column := range table.Keys {
		column.Set(row, keys[i])
	}
	return row
}

func (d *Decoder) closeRow() {
	if d.row == nil {
		return
	}

	switch table := d.open.table; {
	case len(table.Keys) == 0 && isEmpty(table, d.row):
		d.txn.Clear(table)
	case slices.Contains(seldomRead, table):
		d.txn.Pack(d.row)
	default:
		d.txn.Put(d.row)
	}
	d.open, d.row = place{}, nil
}

func isEmpty(table *yang.Table, row yang.Row) bool {
	for _, column := range table.Columns {
		if _, ok := column.Get(row); ok {
			return false
		}
	}
	return true
}

func (d *Decoder) hasRoom(table *yang.Table) bool {
	limit := d.maxRows
	if yang.Controller.Serves(table) && !yang.Agent.Serves(table) {
		limit *= domainsPerPeer
	}
	if d.txn.Len(table) >= limit {
		d.err = fmt.Errorf("it sent more than %d rows of %s, which is the limit", limit, table.Path())
	}
	return d.err == nil
}

// keys returns, in room, a value for each key of a place's table, and how many of them
// the place has: -1 if one cannot be read.
func (d *Decoder) keys(at *place, room []yang.Value) (keys []yang.Value, count int) {
	keys = slices.Grow(room, len(at.table.Keys))[:len(at.table.Keys)]
	var given uint64
	for f := d.walk(at.element); f.next(); {
		if f.tag != elemKey {
			continue
		}

		var name, spelled []byte
		for entry := d.walk(f.bytes); entry.next(); {
			switch entry.tag {
			case keyName:
				name = entry.bytes
			case keyValue:
				spelled = entry.bytes
			}
		}

		i := slices.IndexFunc(at.table.Keys, func(key *yang.Column) bool { return key.Name == string(name) })
		if i < 0 || given&(1<<i) != 0 {
			return nil, -1
		}

		v, ok := peerText(at.table.Keys[i], string(spelled))
		if !ok {
			return nil, -1
		}
		keys[i], given = v, given|1<<i
		count++
	}
	return keys, count
}

func (d *Decoder) value(column *yang.Column, typed []byte) (v yang.Value, ok bool) {
	for f := d.walk(typed); f.next(); {
		switch f.tag {
		case valueUint, valueInt:
			v = yang.Value{Number: f.number}
			isNumber := column.Kind == yang.Uint32 || column.Kind == yang.Uint64 || column.Kind == yang.Counter
			ok = isNumber && (f.tag == valueUint || int64(f.number) >= 0) && column.Check(v) == nil
		case valueBool:
			v, ok = yang.Value{Number: min(f.number, 1)}, column.Kind == yang.Bool
		case valueString:
			v, ok = peerText(column, string(f.bytes))
		case valueBytes:
			v = yang.Value{Text: string(f.bytes)}
			ok = column.Kind == yang.Binary && column.Check(v) == nil
		case valueJSON, valueIETF:
			var s string
			if s, ok = scalarText(f.bytes); ok {
				v, ok = peerText(column, s)
			}
		}
	}
	return v, ok
}

// peerText reads a value that a peer spelled, making a string fit its column.
func peerText(column *yang.Column, s string) (yang.Value, bool) {
	if column.Kind == yang.String {
		return yang.Value{Text: column.Fit(s)}, true
	}

	v, err := column.Parse(s)
	return v, err == nil
}
