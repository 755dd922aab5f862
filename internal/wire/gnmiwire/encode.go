package gnmiwire

import (
	"encoding/binary"

	gpb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/rackvane/rackvane/yang"
)

// The tags of gnmi.proto's fields, each of which fits one byte.
const (
	varint    = byte(protowire.VarintType)
	delimited = byte(protowire.BytesType)

	responseUpdate = 1<<3 | delimited
	responseSync   = 3<<3 | varint
	responseError  = 4<<3 | delimited

	notificationTimestamp = 1<<3 | varint
	notificationPrefix    = 2<<3 | delimited
	notificationUpdate    = 4<<3 | delimited
	notificationDelete    = 5<<3 | delimited

	updatePath  = 1<<3 | delimited
	updateValue = 3<<3 | delimited

	pathOrigin = 2<<3 | delimited
	pathElem   = 3<<3 | delimited
	pathTarget = 4<<3 | delimited

	elemName = 1<<3 | delimited
	elemKey  = 2<<3 | delimited
	keyName  = 1<<3 | delimited
	keyValue = 2<<3 | delimited

	valueString = 1<<3 | delimited
	valueInt    = 2<<3 | varint
	valueUint   = 3<<3 | varint
	valueBool   = 4<<3 | varint
	valueBytes  = 5<<3 | delimited
	valueJSON   = 10<<3 | delimited
	valueIETF   = 11<<3 | delimited
)

// Sync returns the SubscribeResponse that ends a complete set of updates.
func Sync() Encoded { return Encoded{responseSync, 1} }

// An Encoder writes SubscribeResponses. Its fields are what each will carry.
type Encoder struct {
	Encoding       gpb.Encoding
	Origin, Target string
	Timestamp      int64
}

// A RowChange is what to tell a subscriber of one row.
type RowChange struct {
	Table *yang.Table
	// Columns are those that the subscriber wants.
	Columns []*yang.Column
	// Before is what the subscriber has, and After what it should. One may be nil.
	Before, After yang.Row
	// Repeat sends unchanged leaves too.
	Repeat bool
}

// Append appends one response with all of a row's updates and deletes, or
// nothing if there are none.
func (e *Encoder) Append(b []byte, change RowChange) []byte {
	start := len(b)
	b, notification := begin(b, responseUpdate)
	b = binary.AppendUvarint(append(b, notificationTimestamp), uint64(e.Timestamp))

	b, prefix := begin(b, notificationPrefix)
	if e.Origin != "" {
		b = appendString(b, pathOrigin, e.Origin)
	}
	if e.Target != "" {
		b = appendString(b, pathTarget, e.Target)
	}
	b = appendElem(b, change.Table.Module.Root)

	if change.After == nil && len(change.Columns) == len(change.Table.Columns) {
		b, path := begin(end(b, prefix), notificationDelete)
		return end(end(appendRowElem(b, change.Table, change.Before), path), notification)
	}

	row := change.After
	if row == nil {
		row = change.Before
	}
	b = end(appendRowElem(b, change.Table, row), prefix)

	bare := len(b)
	b = e.appendLeaves(b, change)
	if len(b) == bare {
		return b[:start]
	}
	return end(b, notification)
}

func (e *Encoder) appendLeaves(b []byte, change RowChange) []byte {
	for _, column := range change.Columns {
		var was, is yang.Value
		var had, has bool
		if change.Before != nil {
			was, had = column.Get(change.Before)
		}
		if change.After != nil {
			is, has = column.Get(change.After)
		}

		switch {
		case column.Secret:
		case has && (change.Repeat || !had || was != is):
			var update, value int
			b, update = begin(b, notificationUpdate)
			b, value = begin(appendLeafPath(b, updatePath, column), updateValue)
			b = end(end(e.appendValue(b, column, is), value), update)
		case had && !has:
			b = appendLeafPath(b, notificationDelete, column)
		}
	}
	return b
}

func (e *Encoder) appendValue(b []byte, column *yang.Column, v yang.Value) []byte {
	switch {
	case e.Encoding == gpb.Encoding_JSON:
		b, text := begin(b, valueJSON)
		return end(PlainJSON.AppendValue(b, column, v), text)
	case e.Encoding == gpb.Encoding_JSON_IETF:
		b, text := begin(b, valueIETF)
		return end(IETFJSON.AppendValue(b, column, v), text)
	case column.Kind == yang.String, column.Kind == yang.Enum:
		return appendString(b, valueString, column.Format(v))
	case column.Kind == yang.Binary:
		return appendString(b, valueBytes, v.Text)
	case column.Kind == yang.Bool:
		return append(b, valueBool, byte(v.Number))
	}
	return binary.AppendUvarint(append(b, valueUint), v.Number)
}

func appendLeafPath(b []byte, tag byte, column *yang.Column) []byte {
	b, path := begin(b, tag)
	return end(appendElem(b, column.Name), path)
}

func appendElem(b []byte, name string) []byte {
	b, elem := begin(b, pathElem)
	return end(appendString(b, elemName, name), elem)
}

func appendRowElem(b []byte, table *yang.Table, row yang.Row) []byte {
	b, elem := begin(b, pathElem)
	b = appendString(b, elemName, table.Name)
	for _, key := range table.Keys {
		v, _ := key.Get(row)
		var entry int
		b, entry = begin(b, elemKey)
		b = end(appendString(appendString(b, keyName, key.Name), keyValue, key.Format(v)), entry)
	}
	return end(b, elem)
}

func appendString(b []byte, tag byte, s string) []byte {
	return append(binary.AppendUvarint(append(b, tag), uint64(len(s))), s...)
}

// begin opens a field whose length is not yet known, and returns where its
// content starts. It leaves one byte for the length, which nearly always does.
func begin(b []byte, tag byte) ([]byte, int) { return append(b, tag, 0), len(b) + 2 }

// end closes the field whose content starts at content.
func end(b []byte, content int) []byte {
	if size := len(b) - content; size < 0x80 {
		b[content-1] = byte(size)
		return b
	}
	return endLong(b, content)
}

func endLong(b []byte, content int) []byte {
	size := uint64(len(b) - content)
	more := protowire.SizeVarint(size) - 1
	b = append(b, make([]byte, more)...)
	copy(b[content+more:], b[content:])
	binary.PutUvarint(b[content-1:], size)
	return b
}
