package running

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// Record returns a row's Leaves as a JSON object. It makes no map on the way, since a
// large fabric is stored row by row.
func Record(row yang.Row) []byte {
	var space [1024]byte
	return bytes.Clone(appendRecord(space[:0], row, yang.TableOf(row).Columns))
}

// encodeJSON returns the JSON of Encode, without its maps: each change writes all rows,
// and a collector has one for each node that has joined.
func encodeJSON(snapshot *mib.Snapshot) []byte {
	tables := yang.TablesWhere(func(t *yang.Table) bool { return snapshot.Len(t) > 0 })
	slices.SortFunc(tables, func(a, b *yang.Table) int { return strings.Compare(a.Path(), b.Path()) })

	encoded := []byte{'{'}
	for _, table := range tables {
		columns := slices.SortedFunc(slices.Values(table.Columns), func(a, b *yang.Column) int { return strings.Compare(a.Name, b.Name) })
		encoded = append(appendQuoted(encoded, table.Path()), ":["...)
		for _, row := range snapshot.Rows(table) {
			encoded = append(appendRecord(encoded, row, columns), ',')
		}
		encoded = append(closeWith(encoded, ']'), ',')
	}
	return closeWith(encoded, '}')
}

func appendRecord(record []byte, row yang.Row, columns []*yang.Column) []byte {
	record = append(record, '{')
	for _, column := range columns {
		if v, has := column.Get(row); has {
			record = append(appendQuoted(record, column.Name), ':')
			record = append(appendQuoted(record, column.Format(v)), ',')
		}
	}
	return closeWith(record, '}')
}

// closeWith ends a list or an object, each of whose items has a comma after it.
func closeWith(encoded []byte, bracket byte) []byte {
	return append(bytes.TrimSuffix(encoded, []byte{','}), bracket)
}

func appendQuoted(record []byte, text string) []byte {
	if strings.ContainsFunc(text, needsEscape) {
		quoted, _ := json.Marshal(text) // Strings always encode.
		return append(record, quoted...)
	}
	return append(append(append(record, '"'), text...), '"')
}

func needsEscape(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }
