package running

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/rackvane/rackvane/yang"
)

// Record returns a row's Leaves as a JSON object. It makes no map on the way, since a
// large fabric is stored row by row.
func Record(row yang.Row) []byte {
	var space [1024]byte
	record := append(space[:0], '{')

	for _, column := range yang.TableOf(row).Columns {
		v, has := column.Get(row)
		if !has {
			continue
		}

		if len(record) > 1 {
			record = append(record, ',')
		}
		record = append(appendQuoted(record, column.Name), ':')
		record = appendQuoted(record, column.Format(v))
	}
	return bytes.Clone(append(record, '}'))
}

func appendQuoted(record []byte, text string) []byte {
	if strings.ContainsFunc(text, needsEscape) {
		quoted, _ := json.Marshal(text) // Strings always encode.
		return append(record, quoted...)
	}
	return append(append(append(record, '"'), text...), '"')
}

func needsEscape(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }
