// Package qptrace reads and writes queue-pair traces: CSV with the columns
// time_us, service and qp.
package qptrace

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/rackvane/rackvane/internal/text/sheet"
)

var header = []string{"time_us", "service", "qp"}

// An Access is one use of a queue pair's context.
type Access struct {
	Service string
	QP      uint32
}

// A Reader reads a trace as a program writes it or a spreadsheet saves it. The
// order of the rows is the order of the accesses.
type Reader struct {
	rows              *sheet.Reader
	time, service, qp int // columns
	times, qps        numberColumn
	last              float64
	unordered         int
}

// NewReader finds the header, which titles may precede.
func NewReader(r io.Reader) (*Reader, error) {
	rows, err := sheet.NewReader(r, func(headings []string) bool {
		return !slices.ContainsFunc(header, func(name string) bool { return column(headings, name) < 0 })
	})
	if errors.Is(err, sheet.ErrNoHeader) {
		return nil, fmt.Errorf("%w: a trace starts with the line time_us,service,qp", err)
	}
	if err != nil {
		return nil, err
	}

	return &Reader{
		rows:    rows,
		time:    column(rows.Header, header[0]),
		service: column(rows.Header, header[1]),
		qp:      column(rows.Header, header[2]),
		last:    math.Inf(-1),
	}, nil
}

// column finds "time_us" also under a heading such as "Time (us)". It is -1 if there is none.
func column(headings []string, name string) int {
	return slices.IndexFunc(headings, func(heading string) bool {
		return strings.Join(sheet.Words(strings.ToLower(heading)), "_") == name
	})
}

// Read returns the next access, or io.EOF. Any other error names its line.
func (t *Reader) Read() (Access, error) {
	row, err := t.rows.Read()
	if err != nil {
		return Access{}, err
	}

	access, err := t.parse(row)
	if err != nil {
		return Access{}, fmt.Errorf("line %d: %w", row.Line, err)
	}
	return access, nil
}

// Unordered returns the first line whose time is earlier than that of the row
// before it, or 0.
func (t *Reader) Unordered() int { return t.unordered }

func (t *Reader) parse(row sheet.Row) (Access, error) {
	for i, column := range [...]int{t.time, t.service, t.qp} {
		if row.Cell(column) == "" {
			return Access{}, fmt.Errorf("%s is missing", header[i])
		}
	}

	time, ok := t.times.time(row.Cell(t.time))
	if !ok {
		return Access{}, fmt.Errorf("time_us %.40q is not a plain number of microseconds", row.Cell(t.time))
	}
	qp, ok := t.qps.qp(row.Cell(t.qp))
	if !ok {
		return Access{}, fmt.Errorf("qp %.40q is not a whole number from 0 to %d; write it in plain digits",
			row.Cell(t.qp), uint32(math.MaxUint32))
	}

	if time < t.last && t.unordered == 0 {
		t.unordered = row.Line
	}
	t.last = time
	return Access{Service: unescape(row.Cell(t.service)), QP: qp}, nil
}

// A Writer writes a trace.
type Writer struct{ rows *csv.Writer }

// NewWriter starts a trace with its header.
func NewWriter(w io.Writer) *Writer {
	rows := csv.NewWriter(w)
	_ = rows.Write(header) // Flush reports the error
	return &Writer{rows}
}

// Write adds an access, at a time in microseconds.
func (w *Writer) Write(time int64, a Access) error {
	return w.rows.Write([]string{strconv.FormatInt(time, 10), escape(a.Service), strconv.FormatUint(uint64(a.QP), 10)})
}

// Flush writes what is buffered.
func (w *Writer) Flush() error {
	w.rows.Flush()
	return w.rows.Error()
}

// escape keeps a spreadsheet from taking a service's name for a formula.
func escape(name string) string {
	if strings.IndexAny(name, "=+-@'\t\r") == 0 {
		return "'" + name
	}
	return name
}

func unescape(name string) string { return strings.TrimPrefix(name, "'") }
