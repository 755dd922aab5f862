package mib

import (
	"encoding/binary"

	"github.com/rackvane/rackvane/yang"
)

// A stored is a row as a tree holds it: a yang.Row, a packed, or nil for none.
type stored any

// A packed is a row as bytes. For each eight columns it has a byte that tells which
// are present, and then their values: a number as a varint, and a text after its length.
type packed string

const columnsPerByte = 8

func appendPacked(b []byte, table *yang.Table, row yang.Row) []byte {
	var presence int
	for i, column := range table.Columns {
		if i%columnsPerByte == 0 {
			presence, b = len(b), append(b, 0)
		}

		v, has := column.Get(row)
		if !has {
			continue
		}

		b[presence] |= 1 << (i % columnsPerByte)
		if isText(column) {
			b = append(binary.AppendUvarint(b, uint64(len(v.Text))), v.Text...)
		} else {
			b = binary.AppendUvarint(b, v.Number)
		}
	}
	return b
}

func (p packed) unpack(table *yang.Table) yang.Row {
	row := table.New()

	var presence byte
	for i, column := range table.Columns {
		if i%columnsPerByte == 0 {
			presence, p = p[0], p[1:]
		}
		if presence&(1<<(i%columnsPerByte)) == 0 {
			continue
		}

		number, size := binary.Uvarint([]byte(p))
		p = p[size:]
		if isText(column) {
			column.Set(row, yang.Value{Text: string(p[:number])})
			p = p[number:]
		} else {
			column.Set(row, yang.Value{Number: number})
		}
	}
	return row
}

func isText(column *yang.Column) bool {
	return column.Kind == yang.String || column.Kind == yang.Binary
}

func rowOf(table *yang.Table, s stored) yang.Row {
	if p, isPacked := s.(packed); isPacked {
		return p.unpack(table)
	}
	row, _ := s.(yang.Row)
	return row
}
