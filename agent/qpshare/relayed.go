package qpshare

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
)

// A RelayedStream is a [Stream] of another process's Mux, held through its
// [Relay]. It is safe for concurrent use.
type RelayedStream struct {
	conn net.Conn
	tag  uint32

	sending sync.Mutex

	receiving sync.Mutex
	in        *bufio.Reader
	err       error // why nothing more arrives
}

// DialRelay opens a small task's stream, where a placement says to share. The
// name tells the far end whose it is. If that fails, call [Ticket.Unreachable].
func DialRelay(ctx context.Context, placement Placement, name string) (*RelayedStream, error) {
	return joinRelay(ctx, placement.QP, relayHello{Version: version, Open: name, Tag: placement.Tag})
}

// AcceptRelay waits, at the relay that has a path, for a stream that the far end
// opens under a name.
func AcceptRelay(ctx context.Context, path, name string) (*RelayedStream, error) {
	return joinRelay(ctx, path, relayHello{Version: version, Accept: name})
}

func joinRelay(ctx context.Context, path string, hello relayHello) (*RelayedStream, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", path)
	if err != nil {
		return nil, fmt.Errorf("qpshare: reach the relay: %w", err)
	}

	s := &RelayedStream{conn: conn, in: bufio.NewReader(conn)}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	err = s.greet(hello)
	if !stop() {
		err = ctx.Err()
	}

	if err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("qpshare: the relay at %s: %w", path, err)
	}
	return s, nil
}

func (s *RelayedStream) greet(hello relayHello) error {
	if err := checkUser(s.conn); err != nil {
		return err
	}

	// A relay that refuses the connection says why, which is the better error.
	_ = writeLine(s.conn, hello)
	var answer relayAnswer
	if err := readLine(s.in, &answer); err != nil {
		return fmt.Errorf("no answer: %w", err)
	}
	if answer.Error != "" {
		return errors.New(answer.Error)
	}

	s.tag = answer.Tag
	return nil
}

// Tag returns the tag under which the stream was opened.
func (s *RelayedStream) Tag() uint32 { return s.tag }

// Send hands a message to the relay. It waits while the receiving task is behind.
func (s *RelayedStream) Send(message []byte) error {
	if err := checkSize(int64(len(message))); err != nil {
		return err
	}

	s.sending.Lock()
	defer s.sending.Unlock()
	return writeMessage(s.conn, message)
}

// Receive waits for the next message. It returns io.EOF when the far task has
// closed its end and every message has been received, and another error if the
// relay or its QP has gone.
func (s *RelayedStream) Receive() (message []byte, err error) {
	s.receiving.Lock()
	defer s.receiving.Unlock()
	if s.err == nil {
		message, s.err = readMessage(s.in)
	}
	return message, s.err
}

// Close ends the stream. Messages already sent still arrive.
func (s *RelayedStream) Close() error { return s.conn.Close() }
