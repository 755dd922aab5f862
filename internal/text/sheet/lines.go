package sheet

import (
	"fmt"
	"io"
)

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
		case r.length == MaxLine:
			return len(out), fmt.Errorf("line %d: longer than %d bytes", r.lines+1, MaxLine)
		default:
			out, r.length = append(out, b), r.length+1
		}
	}
	return len(out), err
}
