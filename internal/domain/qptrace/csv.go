// Package qptrace reads and writes queue-pair traces: CSV with the columns
// time_us, service and qp.
package qptrace

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxLine bounds a row, in bytes, so that a file of another kind is not held whole.
const maxLine = 64 << 10

var header = []string{"time_us", "service", "qp"}

// An Access is one use of a queue pair's context.
type Access struct {
	Service string
	QP      uint32
}

// A Reader reads a trace as a program writes it or a spreadsheet saves it. The
// order of the rows is the order of the accesses.
type Reader struct {
	rows              *csv.Reader
	skipped           int // lines up to and including the header
	time, service, qp int // columns
	width             int
	times, qps        numberColumn
	last              float64
	unordered         int
}

// NewReader finds the header, which titles may precede.
func NewReader(r io.Reader) (*Reader, error) {
	decoded := transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	in := bufio.NewReaderSize(&lineReader{in: decoded}, maxLine)
	for number := 1; ; number++ {
		line, err := in.ReadString('\n')
		for _, comma := range ",;\t|" {
			if t := parseHeader(line, comma); t != nil {
				t.rows, t.skipped = newCSV(in, comma), number
				return t, nil
			}
		}

		if errors.Is(err, io.EOF) || number == 100 {
			return nil, errors.New("no header: a trace starts with the line time_us,service,qp")
		}
		if err != nil {
			return nil, err
		}
	}
}

func newCSV(r io.Reader, comma rune) *csv.Reader {
	rows := csv.NewReader(r)
	rows.Comma, rows.FieldsPerRecord, rows.ReuseRecord = comma, -1, true
	rows.TrimLeadingSpace = comma != '\t'
	return rows
}

func parseHeader(line string, comma rune) *Reader {
	names, _ := newCSV(strings.NewReader(line), comma).Read()
	for i, name := range names {
		names[i] = columnName(name)
	}

	t := &Reader{
		time:    slices.Index(names, header[0]),
		service: slices.Index(names, header[1]),
		qp:      slices.Index(names, header[2]),
		width:   len(names),
		last:    math.Inf(-1),
	}
	if min(t.time, t.service, t.qp) < 0 {
		return nil
	}
	return t
}

// columnName turns a heading such as "Time (us)" into "time_us".
func columnName(heading string) string {
	words := strings.FieldsFunc(strings.ToLower(heading), func(r rune) bool {
		return strings.ContainsRune(" \t\u00a0\ufeff_-()#", r)
	})
	return strings.Join(words, "_")
}

// Read returns the next access, or io.EOF. Any other error names its line.
func (t *Reader) Read() (Access, error) {
	for {
		row, err := t.rows.Read()
		if malformed, ok := errors.AsType[*csv.ParseError](err); ok {
			return Access{}, fmt.Errorf("line %d: %w", t.skipped+malformed.StartLine, malformed.Err)
		}
		if err != nil {
			return Access{}, err
		}

		for i, field := range row {
			row[i] = strings.TrimSpace(field)
		}
		for len(row) > 0 && row[len(row)-1] == "" {
			row = row[:len(row)-1]
		}
		if len(row) == 0 || t.isHeader(row) || strings.HasPrefix(row[0], "# ") && len(row) != t.width {
			continue
		}

		access, err := t.parse(row)
		if err != nil {
			return Access{}, fmt.Errorf("line %d: %w", t.line(), err)
		}
		return access, nil
	}
}

// Unordered returns the first line whose time is earlier than that of the row
// before it, or 0.
func (t *Reader) Unordered() int { return t.unordered }

func (t *Reader) line() int {
	line, _ := t.rows.FieldPos(0)
	return t.skipped + line
}

// isHeader recognises the header again, where traces were joined.
func (t *Reader) isHeader(row []string) bool {
	return t.qp < len(row) && strings.EqualFold(row[t.qp], header[2])
}

func (t *Reader) parse(row []string) (Access, error) {
	if len(row) > t.width {
		return Access{}, fmt.Errorf("%d fields, but the header has %d", len(row), t.width)
	}
	for i, column := range [...]int{t.time, t.service, t.qp} {
		if column >= len(row) || row[column] == "" {
			return Access{}, fmt.Errorf("%s is missing", header[i])
		}
	}

	time, ok := t.times.time(row[t.time])
	if !ok {
		return Access{}, fmt.Errorf("time_us %.40q is not a plain number of microseconds", row[t.time])
	}
	qp, ok := t.qps.qp(row[t.qp])
	if !ok {
		return Access{}, fmt.Errorf("qp %.40q is not a whole number from 0 to %d; write it in plain digits",
			row[t.qp], uint32(math.MaxUint32))
	}

	if time < t.last && t.unordered == 0 {
		t.unordered = t.line()
	}
	t.last = time
	return Access{Service: unescape(row[t.service]), QP: qp}, nil
}

// A lineReader bounds the length of lines, and ends them with LF where an old
// Macintosh format has CR.
type lineReader struct {
	in            io.Reader
	lines, length int
	afterCR       bool
}

func (r *lineReader) Read(p []byte) (int, error) {
	n, err := r.in.Read(p)
	out := p[:0]

	for _, b := range p[:n] {
		afterCR := r.afterCR
		r.afterCR = b == '\r'
		switch {
		case b == '\n' && afterCR:
		case b == '\n' || b == '\r':
			out, r.lines, r.length = append(out, '\n'), r.lines+1, 0
		case r.length == maxLine:
			return len(out), fmt.Errorf("line %d: longer than %d bytes", r.lines+1, maxLine)
		default:
			out, r.length = append(out, b), r.length+1
		}
	}
	return len(out), err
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
