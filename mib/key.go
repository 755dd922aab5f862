package mib

import (
	"cmp"
	"encoding/binary"

	"github.com/rackvane/rackvane/yang"
)

// A Key identifies a row in its table. Keys sort as their rows' SNMP indexes
// do. The one row of a container has the empty key.
type Key string

// KeyOf returns a row's key. An absent key leaf counts as zero or empty.
func KeyOf(row yang.Row) Key {
	var space keySpace
	return Key(space.keyOf(row))
}

// A keySpace lets a key be looked up without allocating it.
type keySpace [64]byte

func (space *keySpace) keyOf(row yang.Row) []byte {
	key := space[:0]
	for _, column := range yang.TableOf(row).Keys {
		v, _ := column.Get(row)
		key = AppendKey(key, column, v)
	}
	return key
}

// keep returns a key that outlasts its space. Short ones, such as ports' numbers, are the same for all targets.
func keep(key []byte) Key {
	const short = 8
	if len(key) <= short {
		return Key(*yang.TextLeaf(string(key)))
	}
	return Key(key)
}

// AppendKey appends one leaf to a key, which is its table's key leaves in their order.
func AppendKey(key []byte, column *yang.Column, v yang.Value) []byte {
	if column.Kind == yang.String {
		return append(binary.BigEndian.AppendUint32(key, uint32(len(v.Text))), v.Text...)
	}
	return binary.BigEndian.AppendUint32(key, uint32(v.Number))
}

// AppendIndex appends the key's SNMP index to an object identifier: an arc for
// a number, the length and then each byte for a string, and 0 for a container.
func (k Key) AppendIndex(oid []uint32, table *yang.Table) []uint32 {
	if len(table.Keys) == 0 {
		return append(oid, 0)
	}

	for _, column := range table.Keys {
		n := uint32(k[0])<<24 | uint32(k[1])<<16 | uint32(k[2])<<8 | uint32(k[3])
		oid, k = append(oid, n), k[4:]
		if column.Kind == yang.String {
			for i := range n {
				oid = append(oid, uint32(k[i]))
			}
			k = k[n:]
		}
	}
	return oid
}

// CompareIndex orders the key against any sequence of arcs, as SNMP does.
func (k Key) CompareIndex(table *yang.Table, index []uint32) int {
	var space [128]uint32
	own := k.AppendIndex(space[:0], table)
	for i := range min(len(own), len(index)) {
		if own[i] != index[i] {
			return cmp.Compare(own[i], index[i])
		}
	}
	return cmp.Compare(len(own), len(index))
}

// RowAt returns a new row that has only the keys that an SNMP index spells, or
// nil if it is no index of the table.
func RowAt(table *yang.Table, index []uint32) yang.Row {
	row := table.New()
	if len(table.Keys) == 0 && len(index) == 1 && index[0] == 0 {
		return row
	}

	for _, column := range table.Keys {
		if len(index) == 0 {
			return nil
		}
		v := yang.Value{Number: uint64(index[0])}
		index = index[1:]
		if column.Kind == yang.String {
			if v.Number > uint64(len(index)) {
				return nil
			}
			octets := make([]byte, v.Number)
			for i := range octets {
				if index[i] > 0xff {
					return nil
				}
				octets[i] = byte(index[i])
			}
			v, index = yang.Value{Text: string(octets)}, index[len(octets):]
		}

		if column.Check(v) != nil {
			return nil
		}
		column.Set(row, v)
	}

	if len(index) > 0 || len(table.Keys) == 0 {
		return nil
	}
	return row
}
