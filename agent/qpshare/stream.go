package qpshare

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
)

// A Stream carries one task's messages in both directions, whole and in order.
// Both ends must close it.
type Stream struct {
	mux    *Mux
	tag    uint32
	class  Class
	name   string
	opener uint8 // flagOpener at the end that opened it

	sending, receiving sync.Mutex // each held for a whole message

	// The Mux's lock guards the rest.
	changed           sync.Cond
	credit            int // bytes that may be sent
	inbox             fifo[frame]
	owed              int // bytes received and not yet credited,
	taken             int // of which these have left the inbox
	arriving          int // the size so far of the last message in the inbox
	closed, closeSent bool
	peerClosed        bool
}

// Tag returns the tag under which the stream was opened.
func (s *Stream) Tag() uint32 { return s.tag }

// Class returns the class with which the stream was opened.
func (s *Stream) Class() Class { return s.class }

// Name returns the name with which the stream was opened.
func (s *Stream) Name() string { return s.name }

// Send queues a copy of a message. It waits while the receiving task is more
// than 1 MiB behind, and returns io.ErrClosedPipe once that has closed its end.
func (s *Stream) Send(message []byte) error {
	if err := checkSize(int64(len(message))); err != nil {
		return err
	}
	s.sending.Lock()
	defer s.sending.Unlock()
	for ; len(message) > chunkSize; message = message[chunkSize:] {
		if err := s.sendChunk(message[:chunkSize], 0); err != nil {
			return err
		}
	}
	return s.sendChunk(message, flagLast)
}

func checkSize(size int64) error {
	if size > MaxMessage {
		return fmt.Errorf("qpshare: a message of %d bytes is over the limit of %d", size, MaxMessage)
	}
	return nil
}

func (s *Stream) sendChunk(chunk []byte, flags uint8) error {
	s.mux.mu.Lock()
	defer s.mux.mu.Unlock()

	for {
		switch size := headerSize + len(chunk); {
		case s.closed:
			return net.ErrClosed
		case s.peerClosed:
			return io.ErrClosedPipe
		case s.mux.err != nil:
			return s.mux.sendError()
		case s.credit >= size:
			s.credit -= size
			s.queue(kindData, flags, chunk)
			return nil
		}
		s.changed.Wait()
	}
}

// Receive waits for the next message. It returns io.EOF when the peer has
// closed its end and every message has been received.
func (s *Stream) Receive() ([]byte, error) {
	s.receiving.Lock()
	defer s.receiving.Unlock()

	var chunks [][]byte
	for {
		f, err := s.take()
		switch {
		case errors.Is(err, io.EOF) && chunks != nil:
			return nil, io.ErrUnexpectedEOF
		case err != nil:
			return nil, err
		case f.flags&flagLast == 0:
			chunks = append(chunks, f.payload)
		case chunks == nil:
			return f.payload, nil
		default:
			return bytes.Join(append(chunks, f.payload), nil), nil
		}
	}
}

func (s *Stream) take() (frame, error) {
	s.mux.mu.Lock()
	defer s.mux.mu.Unlock()
	for len(s.inbox) == 0 {
		switch {
		case s.closed:
			return frame{}, net.ErrClosed
		case s.peerClosed:
			return frame{}, io.EOF
		case s.mux.err != nil:
			return frame{}, s.mux.err
		}
		s.changed.Wait()
	}

	f := s.inbox.pop()
	s.taken += f.size()

	// Credit goes back in batches.
	if s.taken >= window/4 {
		s.queue(kindCredit, 0, binary.BigEndian.AppendUint32(nil, uint32(s.taken)))
		s.owed, s.taken = s.owed-s.taken, 0
	}
	return f, nil
}

// Close ends the stream. Messages already sent still arrive; those not yet
// received here are dropped.
func (s *Stream) Close() error {
	s.mux.mu.Lock()
	defer s.mux.mu.Unlock()
	if !s.closed {
		s.closed, s.inbox = true, nil
		s.queue(kindClose, 0, nil)
		s.changed.Broadcast()
	}
	return nil
}

func (s *Stream) closedByPeer() bool {
	s.mux.mu.Lock()
	defer s.mux.mu.Unlock()
	return s.peerClosed
}

func (s *Stream) deliver(f frame) error {
	s.owed += f.size()
	s.arriving += len(f.payload)
	switch {
	case s.owed > window:
		return fmt.Errorf("tag %d sent more than its credit", s.tag)
	case s.arriving > MaxMessage:
		return fmt.Errorf("tag %d sent a message of more than %d bytes", s.tag, MaxMessage)
	case f.flags&flagLast != 0:
		s.arriving = 0
	case len(f.payload) != chunkSize:
		return fmt.Errorf("tag %d sent a short chunk within a message", s.tag)
	}

	if !s.closed {
		s.inbox.push(f)
	}
	return nil
}

func (s *Stream) queue(k kind, flags uint8, payload []byte) {
	if s.mux.err != nil {
		return
	}
	var leaving func()
	if k == kindClose {
		leaving = func() {
			s.closeSent = true
			s.release()
		}
	}

	s.mux.outgoing.push(s.class, frame{kind: k, flags: flags | s.opener, tag: s.tag, payload: payload}, leaving)
	s.mux.sendable.Signal()
}

// release frees the tag once no frame of this stream can follow one of its successor.
func (s *Stream) release() {
	switch {
	case !s.closeSent || !s.peerClosed:
	case s.opener != 0:
		delete(s.mux.ours, s.tag)
	default:
		delete(s.mux.theirs, s.tag)
	}
}
