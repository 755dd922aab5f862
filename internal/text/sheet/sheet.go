// Package sheet reads a table as a program writes it or a spreadsheet saves it: under
// titles, with any common separator and line end, in UTF-8 or, after a byte-order
// mark, in UTF-16. What the columns mean is its caller's business.
package sheet

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// MaxLine bounds a row, in bytes, so that a file of another kind is not held
	// whole. The header and all above it must fit in as much.
	MaxLine = 64 << 10
	// maxTitles is how many lines may come before the header.
	maxTitles = 100

	separators = ",;\t|"
)

// Errors of NewReader.
var (
	ErrNoHeader = errors.New("no header")
	ErrWorkbook = errors.New("it is a workbook; save the sheet as CSV")
)

// A Reader gives the rows below a header.
type Reader struct {
	// Header has the headings as they were typed, and HeaderLine is where they are.
	Header     []string
	HeaderLine int

	rows *csv.Reader
}

// A Row is a line of the table.
type Row struct {
	Line  int
	cells []string
}

// Cell returns the text in a column, without the space around it. A column that the
// row lacks is empty, and so is a negative one.
func (r Row) Cell(column int) string {
	if column < 0 || column >= len(r.cells) {
		return ""
	}
	return r.cells[column]
}

// NewReader finds the first line that, split at one of the separators, satisfies isHeader.
func NewReader(r io.Reader, isHeader func(headings []string) bool) (*Reader, error) {
	decoded := transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	in := bufio.NewReaderSize(&lineReader{in: decoded}, MaxLine)

	start, err := in.Peek(MaxLine)
	switch {
	case bytes.HasPrefix(start, []byte("PK\x03\x04")), bytes.HasPrefix(start, []byte("\xd0\xcf\x11\xe0")):
		return nil, ErrWorkbook
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	}

	for line, rest := 1, start; line <= maxTitles+1 && len(rest) > 0; line++ {
		for _, separator := range separators {
			// A heading may hold a line break, so the record can reach past its line.
			headings, err := newCSV(bytes.NewReader(rest), separator).Read()
			if err != nil || rest[0] == '\n' || !isHeader(trim(headings)) {
				continue
			}

			_, _ = in.Discard(len(start) - len(rest)) // Peek has read that much.
			t := &Reader{Header: headings, HeaderLine: line, rows: newCSV(in, separator)}
			t.rows.ReuseRecord = true
			return t, nil
		}
		_, rest, _ = bytes.Cut(rest, []byte("\n"))
	}
	return nil, ErrNoHeader
}

func newCSV(r io.Reader, separator rune) *csv.Reader {
	rows := csv.NewReader(r)
	rows.Comma, rows.FieldsPerRecord = separator, -1
	rows.TrimLeadingSpace = separator != '\t'
	return rows
}

// trim changes cells in place. A mark of byte order is left where files were joined.
func trim(cells []string) []string {
	for i, cell := range cells {
		cells[i] = strings.TrimSpace(strings.TrimPrefix(cell, "\ufeff"))
	}
	return cells
}

// Read returns the next row, which is valid until the next call, or io.EOF. Any other
// error names its line. It passes over empty rows, comments and repeats of the header.
func (t *Reader) Read() (Row, error) {
	above := t.HeaderLine - 1

	for {
		cells, err := t.rows.Read()
		if malformed, ok := errors.AsType[*csv.ParseError](err); ok {
			return Row{}, fmt.Errorf("line %d: %w", above+malformed.StartLine, malformed.Err)
		}
		if err != nil {
			return Row{}, err
		}

		line, _ := t.rows.FieldPos(0)
		cells = withoutEmptyEnd(trim(cells))
		switch {
		case len(cells) == 0, slices.EqualFunc(cells, withoutEmptyEnd(t.Header), strings.EqualFold):
		case strings.HasPrefix(cells[0], "# ") && len(cells) != len(t.Header):
		case len(cells) > len(t.Header):
			return Row{}, fmt.Errorf("line %d: %d fields, but the header has %d", above+line, len(cells), len(t.Header))
		default:
			return Row{Line: above + line, cells: cells}, nil
		}
	}
}

func withoutEmptyEnd(cells []string) []string {
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}
