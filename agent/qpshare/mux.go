package qpshare

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"time"
)

// linger is how long Close waits for the peer to take what has been sent.
const linger = 30 * time.Second

// A Mux carries the messages of several tasks over one reliable, ordered
// connection. Its methods and its streams' are safe for concurrent use.
type Mux struct {
	conn     io.ReadWriteCloser
	finished chan struct{} // closed when reading has stopped

	mu       sync.Mutex
	outgoing scheduler
	sendable sync.Cond
	ours     map[uint32]*Stream // opened at this end
	theirs   map[uint32]*Stream
	backlog  fifo[*Stream]
	opened   sync.Cond
	err      error // why the Mux ended: io.EOF if the peer closed it, net.ErrClosed if we did
}

// NewMux takes over a connection, whose other end must have a Mux too. Closing
// the connection must interrupt its reads and writes.
func NewMux(conn io.ReadWriteCloser) *Mux {
	m := &Mux{conn: conn, finished: make(chan struct{}), ours: map[uint32]*Stream{}, theirs: map[uint32]*Stream{}}
	m.sendable.L, m.opened.L = &m.mu, &m.mu
	go m.read()
	go m.write()
	return m
}

// Open starts a task's stream, under the tag of its [Placement]. The name, of up
// to 255 bytes, tells the receiver whose it is. Each end has tags of its own, and
// a tag is free again when both ends have closed its stream and told each other.
func (m *Mux) Open(tag uint32, class Class, name string) (*Stream, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.err != nil {
		return nil, m.sendError()
	}

	s, err := m.addStream(m.ours, tag, class, name)
	if err != nil {
		return nil, fmt.Errorf("qpshare: %w", err)
	}
	s.opener = flagOpener

	var flags uint8
	if class == Small {
		flags = flagSmall
	}
	s.queue(kindOpen, flags, []byte(name))
	return s, nil
}

func (m *Mux) addStream(streams map[uint32]*Stream, tag uint32, class Class, name string) (*Stream, error) {
	switch {
	case class != Small && class != Bulk:
		return nil, fmt.Errorf("class %q is neither small nor bulk", class)
	case len(name) > maxName:
		return nil, fmt.Errorf("a stream's name has at most %d bytes", maxName)
	case streams[tag] != nil:
		return nil, fmt.Errorf("tag %d is in use", tag)
	case len(streams) == MaxStreams:
		return nil, fmt.Errorf("%d streams are open, which is the limit", MaxStreams)
	}

	s := &Stream{mux: m, tag: tag, class: class, name: name, credit: window}
	s.changed.L = &m.mu
	streams[tag] = s
	return s, nil
}

// Accept waits for a stream that the peer opened. It returns io.EOF after the
// peer has closed its Mux.
func (m *Mux) Accept() (*Stream, error) {
	return m.accept(context.Background(), func(*Stream) bool { return true })
}

// AcceptNamed is like Accept, but leaves streams of other names to other callers.
func (m *Mux) AcceptNamed(ctx context.Context, name string) (*Stream, error) {
	defer context.AfterFunc(ctx, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.opened.Broadcast()
	})()
	return m.accept(ctx, func(s *Stream) bool { return s.name == name })
}

func (m *Mux) accept(ctx context.Context, wanted func(*Stream) bool) (*Stream, error) {
	m.mu.Lock()
	defer m.mu.Unlock()

	for ctx.Err() == nil {
		if i := slices.IndexFunc(m.backlog, wanted); i >= 0 {
			s := m.backlog[i]
			m.backlog = slices.Delete(m.backlog, i, i+1)
			return s, nil
		}
		if m.err != nil {
			return nil, m.err
		}
		m.opened.Wait()
	}
	return nil, context.Cause(ctx)
}

// Close delivers the messages already sent, and closes the connection. It fails
// if the connection had broken, or the peer does not take them within 30 seconds.
func (m *Mux) Close() error {
	reason := m.end(net.ErrClosed)
	timeout := time.NewTimer(linger)
	defer timeout.Stop()

	select {
	case <-m.finished:
		if errors.Is(reason, io.EOF) || errors.Is(reason, net.ErrClosed) {
			return nil
		}
		return reason
	case <-timeout.C:
		return errors.Join(errors.New("qpshare: the peer did not take the last messages"), m.conn.Close())
	}
}

// end wakes everyone who waits, and returns the first reason to stop.
func (m *Mux) end(reason error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.err != nil {
		return m.err
	}

	m.err = reason
	m.sendable.Signal()
	m.opened.Broadcast()
	for _, streams := range []map[uint32]*Stream{m.ours, m.theirs} {
		for _, s := range streams {
			s.changed.Broadcast()
		}
	}
	return reason
}

func (m *Mux) sendError() error {
	if errors.Is(m.err, io.EOF) {
		return io.ErrClosedPipe
	}
	return m.err
}

// write leaves it to the peer to hang up after a goodbye: closing a TCP
// connection with input unread would discard output that is still on its way.
func (m *Mux) write() {
	var out []byte
	for last := false; !last; {
		m.mu.Lock()
		for m.outgoing.empty() && m.err == nil {
			m.sendable.Wait()
		}

		last = m.outgoing.empty()
		if last {
			out = frame{kind: kindGoodbye}.encode()
		} else {
			out = m.outgoing.next(out)
		}
		m.mu.Unlock()

		if _, err := m.conn.Write(out); err != nil {
			_ = m.end(fmt.Errorf("qpshare: send: %w", err))
			_ = m.conn.Close() // to stop read
			return
		}
	}
}

// read never waits for a task, and so never holds one up for another.
func (m *Mux) read() {
	defer close(m.finished)
	defer m.conn.Close()
	for in := bufio.NewReaderSize(m.conn, 2*chunkSize); ; {
		f, err := readFrame(in)
		if err == nil && f.kind == kindGoodbye {
			_ = m.end(io.EOF)
			return
		}

		if err == nil {
			err = m.dispatch(f)
		}
		if err != nil {
			_ = m.end(fmt.Errorf("qpshare: receive: %w", err))
			return
		}
	}
}

func (m *Mux) dispatch(f frame) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if f.kind == kindOpen {
		return m.admit(f)
	}

	// Each end has tags of its own, and the flag says whose this is.
	s := m.ours[f.tag]
	if f.flags&flagOpener != 0 {
		s = m.theirs[f.tag]
	}
	if s == nil || s.peerClosed {
		return fmt.Errorf("a frame has tag %d, which is not open", f.tag)
	}

	defer s.changed.Broadcast()
	switch {
	case f.kind == kindData:
		return s.deliver(f)
	case f.kind == kindCredit && len(f.payload) == 4:
		s.credit = int(min(window, int64(s.credit)+int64(binary.BigEndian.Uint32(f.payload))))
	case f.kind == kindClose:
		s.peerClosed = true
		s.release()
	default:
		return fmt.Errorf("a frame of kind %d and %d bytes has no meaning", f.kind, len(f.payload))
	}
	return nil
}

func (m *Mux) admit(f frame) error {
	class := Bulk
	if f.flags&flagSmall != 0 {
		class = Small
	}
	s, err := m.addStream(m.theirs, f.tag, class, string(f.payload))
	if err == nil {
		m.backlog.push(s)
		m.opened.Broadcast()
	}
	return err
}
