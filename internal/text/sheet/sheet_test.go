package sheet

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
)

func readAll(text string) string {
	r, err := NewReader(strings.NewReader(text), func(headings []string) bool {
		return len(headings) > 1 && slices.Equal(Words(headings[0]), []string{"host", "name"})
	})

	var rows []string
	for err == nil {
		var row Row
		if row, err = r.Read(); err == nil {
			rows = append(rows, fmt.Sprint(row.Line, " ", row.Cell(0), " ", row.Cell(1), row.Cell(-1), row.Cell(9)))
		}
	}
	if !errors.Is(err, io.EOF) {
		return err.Error()
	}
	return strings.Join(rows, "; ")
}

func TestRowsAndTheirLines(t *testing.T) {
	for text, want := range map[string]string{
		"host_name,port\na,1\nb,2":                                   "2 a 1; 3 b 2",
		"A 19\" rack\r\n\r\nHostName;Port;\r\n;;\r\n a ; 1 ;\r\n":    "5 a 1",
		"\"Host\nname\"\tport\ra\t\"1\"\r# later\r":                  "3 a 1",
		"HOST NAME|port\na|1\n\ufeffhost name|PORT\nb|2\n":           "2 a 1; 4 b 2",
		"title\nhost-name,port\na,1,2\n":                             "line 3: 3 fields, but the header has 2",
		"a,1\n":                                                      ErrNoHeader.Error(),
		"PK\x03\x04" + strings.Repeat("x", 2*MaxLine):                ErrWorkbook.Error(),
		"host-name,port\n" + strings.Repeat("x", MaxLine+1) + ",1\n": "line 2: longer than 65536 bytes",
	} {
		if got := readAll(text); got != want {
			t.Errorf("%.60q: got %q, want %q", text, got, want)
		}
	}
}

func FuzzEscape(f *testing.F) {
	for _, cell := range []string{"=1+1", "'=a", "'a", `a; "@b`, "-", "''+;'"} {
		f.Add(cell)
	}
	f.Fuzz(func(t *testing.T, cell string) {
		if escaped := Escape(cell); Unescape(escaped) != cell || strings.IndexAny(escaped, "=+-@") == 0 {
			t.Errorf("%q became %q, and then %q", cell, escaped, Unescape(escaped))
		}
	})
}
