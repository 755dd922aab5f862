// Package netconfwire is what NETCONF's server and client share: framing
// (RFC 6242), XML within limits, the hello and errors.
package netconfwire

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/rackvane/rackvane/internal/wire/datatree"
)

const (
	endOfMessage = "]]>]]>"
	endOfChunks  = "\n##\n"
)

// After either of these the stream is out of step, and must be closed.
var (
	ErrTooBig   = errors.New("the message is too big")
	ErrBadChunk = errors.New("bad chunk framing (RFC 6242, 4.2)")
)

// A Framer divides a stream into messages. One goroutine may read while another sends.
type Framer struct {
	in  *bufio.Reader
	out *bufio.Writer
	// Chunked selects the framing of base 1.1.
	Chunked bool
}

// NewFramer returns a framer in the framing of base 1.0, in which Greet sends its hello.
func NewFramer(in io.Reader, out io.Writer) *Framer {
	return &Framer{in: bufio.NewReader(in), out: bufio.NewWriter(out)}
}

// Send writes a message as it is produced.
func (f *Framer) Send(message datatree.Node) error {
	to, end := io.Writer(f.out), endOfMessage
	if f.Chunked {
		to, end = chunker{f.out}, endOfChunks
	}
	if err := datatree.WriteXML(to, message); err != nil {
		return err
	}
	_, _ = f.out.WriteString(end) // Flush reports it.
	return f.out.Flush()
}

type chunker struct{ io.Writer }

func (c chunker) Write(p []byte) (int, error) {
	if _, err := fmt.Fprintf(c.Writer, "\n#%d\n", len(p)); err != nil {
		return 0, err
	}
	return c.Writer.Write(p)
}

// Next waits for a message of at most limit bytes, which the caller must read to
// its end. It returns io.EOF if the stream ends between messages.
func (f *Framer) Next(limit int) (io.Reader, error) {
	// Many clients send a line break after each message.
	for range limit {
		b, err := f.in.ReadByte()
		if err != nil {
			return nil, err
		}
		if b != ' ' && b != '\t' && b != '\r' && b != '\n' {
			return &message{Framer: f, allowance: limit}, f.in.UnreadByte()
		}
	}
	return nil, ErrTooBig
}

// Read returns the whole of the next message.
func (f *Framer) Read(limit int) ([]byte, error) {
	next, err := f.Next(limit)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(next)
}

type message struct {
	*Framer
	allowance int   // Bytes that may yet come.
	begun     bool  // Whether there has been a chunk.
	left      int   // Bytes of the present chunk, or before a possible delimiter.
	err       error // io.EOF after the message's end.
}

func (m *message) Read(p []byte) (n int, err error) {
	if m.err == nil && m.left == 0 {
		if m.Chunked {
			m.left, m.err = m.nextChunk()
		} else {
			m.left, m.err = m.nextRun()
		}
		m.allowance -= m.left
		if m.allowance < 0 {
			m.err = ErrTooBig
		}
	}

	if m.err != nil {
		return 0, m.err
	}
	n, err = m.in.Read(p[:min(len(p), m.left)])
	m.left, m.err = m.left-n, unexpected(err)
	return n, m.err
}

// nextRun returns how many buffered bytes are sure to precede the delimiter.
func (m *message) nextRun() (int, error) {
	if _, err := m.in.Peek(len(endOfMessage)); err != nil {
		return 0, unexpected(err)
	}

	buffered, _ := m.in.Peek(m.in.Buffered())
	switch at := bytes.Index(buffered, []byte(endOfMessage)); {
	case at < 0:
		return len(buffered) - len(endOfMessage) + 1, nil
	case at > 0:
		return at, nil
	}
	_, _ = m.in.Discard(len(endOfMessage))
	return 0, io.EOF
}

// nextChunk reads a chunk's header, and refuses it at its first wrong byte.
func (m *message) nextChunk() (int, error) {
	lead := "\n#"
	if !m.begun {
		lead = "#" // Next has taken the line break.
	}

	const longest = len("\n#4294967295\n")
	for header := make([]byte, 0, longest); len(header) < longest; {
		b, err := m.in.ReadByte()
		switch at := len(header); {
		case err != nil:
			return 0, unexpected(err)
		case at < len(lead):
			if b != lead[at] {
				return 0, ErrBadChunk
			}
		case b == '\n':
			return m.chunkSize(string(header[len(lead):]))
		case b != '#' && (b < '0' || b > '9'):
			return 0, ErrBadChunk
		}
		header = append(header, b)
	}
	return 0, ErrBadChunk
}

func (m *message) chunkSize(field string) (int, error) {
	if field == "#" && m.begun {
		return 0, io.EOF
	}

	size, err := strconv.ParseUint(field, 10, 32)
	switch {
	case err != nil || field[0] == '0':
		return 0, ErrBadChunk
	case size > uint64(m.allowance):
		return 0, ErrTooBig
	}
	m.begun = true
	return int(size), nil
}

func unexpected(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
