package agentx

import (
	"bufio"
	"context"
	"errors"
	"net"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rackvane/rackvane/northbound/internal/objects"
)

const (
	// masterTimeout is how long the master may take to accept or answer a PDU.
	masterTimeout = 10 * time.Second
	// maxUnsent is how many PDUs may wait for a master that is not reading.
	maxUnsent = 256
)

// A session is one connection to the master. It reads while it writes, since
// snmpd stops reading while it cannot write.
type session struct {
	conn      net.Conn
	view      func() objects.View
	unsent    chan []byte
	responses chan reply
	last      header // of our latest request
}

// A reply is the master's Response to a request of ours.
type reply struct {
	header
	status status
}

func newSession(conn net.Conn, view func() objects.View) *session {
	return &session{conn: conn, view: view, unsent: make(chan []byte, maxUnsent), responses: make(chan reply, 1)}
}

// run moves PDUs until ctx ends, or the connection or the given task fails.
func (s *session) run(ctx context.Context, task func(context.Context) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.read(ctx) })
	group.Go(func() error { return s.write(ctx) })
	group.Go(func() error { return task(ctx) })
	<-ctx.Done()
	_ = s.conn.Close() // at which the master drops our registrations (7.1.9)
	return group.Wait()
}

func (s *session) read(ctx context.Context) error {
	stream := bufio.NewReader(s.conn)
	for {
		h, d, err := readPDU(stream)
		if err != nil {
			return err
		}

		switch h.kind {
		case typeClose:
			return errors.New("the master closed the session")
		case typeCleanupSet: // has no response
		case typeResponse:
			d.uint32() // sysUpTime
			code, _ := d.pair()
			if d.failed {
				return errors.New("the master's response is cut short")
			}
			select {
			case s.responses <- reply{h, status(code)}:
			default: // nobody asked
			}
		default:
			p := answer(s.view(), h, d)
			h.kind = typeResponse
			if err := s.send(ctx, h.frame(p)); err != nil {
				return err
			}
		}
	}
}

func (s *session) send(ctx context.Context, pdu []byte) error {
	select {
	case s.unsent <- pdu:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *session) write(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case pdu := <-s.unsent:
			if err := s.conn.SetWriteDeadline(time.Now().Add(masterTimeout)); err != nil {
				return err
			}
			if _, err := s.conn.Write(pdu); err != nil {
				return err
			}
		}
	}
}

// call makes a request of the master, for one goroutine. A refusal is returned
// as a status.
func (s *session) call(ctx context.Context, kind byte, p payload) error {
	ctx, cancel := context.WithTimeoutCause(ctx, masterTimeout, errors.New("the master does not answer"))
	defer cancel()

	s.last.kind = kind
	s.last.packet++
	if s.send(ctx, s.last.frame(p)) != nil {
		return context.Cause(ctx)
	}

	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case r := <-s.responses:
			switch {
			case r.packet != s.last.packet:
				continue
			case r.status != 0:
				return r.status
			case kind == typeOpen:
				s.last.session = r.session
			}
			return nil
		}
	}
}
