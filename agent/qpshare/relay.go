package qpshare

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"sync"
	"time"

	"github.com/rackvane/rackvane/agent/internal/localsock"
)

const (
	// maxRelayed lets every stream of a Mux, in both directions, have a task.
	maxRelayed   = 2 * MaxStreams
	helloTimeout = 10 * time.Second
)

// A Relay lends a Mux to the same user's tasks in other processes, through a Unix
// socket. They call [DialRelay] or [AcceptRelay], or speak its protocol, which
// docs/qp-sockets.md gives.
type Relay struct {
	mux      *Mux
	listener net.Listener
	stop     context.CancelFunc
	serving  sync.WaitGroup
}

// NewRelay listens at a path until it is closed. The Mux's streams must from now
// on be taken by name, with [Mux.AcceptNamed], so that each reaches its own task.
func NewRelay(mux *Mux, path string) (*Relay, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, fmt.Errorf("qpshare: relay: %w", err)
	}
	listener, err := localsock.Listen(path, 0o600)
	if err != nil {
		return nil, fmt.Errorf("qpshare: relay: %w", err)
	}

	ctx, stop := context.WithCancel(context.Background())
	r := &Relay{mux: mux, listener: listener, stop: stop}
	r.serving.Go(func() { r.listen(ctx) })
	return r, nil
}

// Path returns the socket's absolute path, which is the bulk task's [Task.QP].
func (r *Relay) Path() string { return r.listener.Addr().String() }

// Close removes the socket and cuts its tasks off. The Mux stays open.
func (r *Relay) Close() error {
	err := r.listener.Close()
	r.stop()
	r.serving.Wait()
	return err
}

func (r *Relay) listen(ctx context.Context) {
	for slots := make(chan struct{}, maxRelayed); ; {
		conn, ok := localsock.Accept(r.listener).(*net.UnixConn)
		if !ok {
			return
		}

		select {
		case slots <- struct{}{}:
			r.serving.Go(func() {
				defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
				hangUp(conn, r.serve(ctx, conn))
				<-slots
			})
		default:
			hangUp(conn, fmt.Errorf("%d tasks are relayed, which is the limit", maxRelayed))
		}
	}
}

func hangUp(conn net.Conn, refusal error) {
	if refusal != nil {
		_ = writeLine(conn, relayAnswer{Error: refusal.Error()})
	}
	_ = conn.Close()
}

// serve returns why it refused the task, or nil once the task has ended.
func (r *Relay) serve(ctx context.Context, conn *net.UnixConn) error {
	if err := checkUser(conn); err != nil {
		return err
	}

	var hello relayHello
	in := bufio.NewReader(conn)
	_ = conn.SetReadDeadline(time.Now().Add(helloTimeout))
	if err := readLine(in, &hello); err != nil {
		return fmt.Errorf("a request is one line of JSON: %w", err)
	}
	_ = conn.SetReadDeadline(time.Time{})

	stream, err := r.stream(ctx, conn, in, hello)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = stream.Close() })()
	_ = writeLine(conn, relayAnswer{Tag: stream.Tag()}) // what a task sent before it left still goes

	var receiving sync.WaitGroup
	receiving.Go(func() { toTask(conn, stream) })
	fromTask(stream, in)
	_ = conn.CloseRead()
	receiving.Wait()
	_ = stream.Close()
	return nil
}

func (r *Relay) stream(ctx context.Context, conn net.Conn, in *bufio.Reader, hello relayHello) (*Stream, error) {
	switch {
	case hello.Version != version:
		return nil, fmt.Errorf("version %d is unknown; this relay speaks version %d", hello.Version, version)
	case (hello.Open == "") == (hello.Accept == ""):
		return nil, errors.New(`a request has a name in either "open" or "accept"`)
	case hello.Accept != "":
		return r.accept(ctx, conn, in, hello.Accept)
	case hello.Tag == 0:
		return nil, errors.New(`"open" needs the "tag" that the agent gave; 0 is the bulk task's own`)
	}
	return r.mux.Open(hello.Tag, Small, hello.Open)
}

// accept stops waiting when the task leaves, which must not take its successor's stream.
func (r *Relay) accept(ctx context.Context, conn net.Conn, in *bufio.Reader, name string) (*Stream, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		_, _ = in.Peek(1)
		cancel(errors.New(`after "accept", wait for the answer`))
	})

	stream, err := r.mux.AcceptNamed(ctx, name)
	_ = conn.SetReadDeadline(time.Now()) // ends the Peek
	watching.Wait()
	_ = conn.SetReadDeadline(time.Time{})
	return stream, err
}

// fromTask closes the stream if it is the task that ends. Otherwise toTask may
// still have messages to deliver.
func fromTask(stream *Stream, in io.Reader) {
	for {
		message, err := readMessage(in)
		if err != nil {
			_ = stream.Close()
			return
		}
		if stream.Send(message) != nil {
			return
		}
	}
}

// toTask marks the end only if the far task closed the stream. After any other
// end, messages may have been lost.
func toTask(conn *net.UnixConn, stream *Stream) {
	defer conn.CloseWrite() //nolint:errcheck // The task may have left.
	for {
		message, err := stream.Receive()
		if errors.Is(err, io.EOF) && stream.closedByPeer() {
			_ = writeEnd(conn)
		}
		if err != nil {
			return
		}
		_ = writeMessage(conn, message) // if the task has left, the far one must not wait for credit
	}
}
