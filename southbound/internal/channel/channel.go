// Package channel is the client's side of gRPC over one socket, for calls that send
// one request and get any number of replies.
//
// A collector holds one for each of thousands of targets. A grpc.ClientConn, with its
// resolver, balancer and their goroutines, costs several times the memory, and has
// nothing to add where the caller dials, and decides when to dial again.
package channel

import (
	"bytes"
	"errors"
	"math"
	"net"
	"sync"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// What HTTP/2 starts with (RFC 9113, 6.5.2).
const (
	defaultWindow      = 1<<16 - 1
	defaultHeaderTable = 4096
	maxFrameBytes      = 16 << 10
)

const (
	maxHeaderBytes = 1 << 20
	maxStreamID    = math.MaxInt32
	// maxUnsentAcks ends a server that keeps asking, and never reads the answers.
	maxUnsentAcks = 10_000
)

// ErrSilent is the failure of a channel whose server has left a ping unanswered.
var ErrSilent = errors.New("no answer to a ping")

// Config is what a channel tells its server, and asks of it.
type Config struct {
	// Scheme, Authority and Metadata go with every call. The names must be in lower case.
	Scheme, Authority string
	Metadata          []hpack.HeaderField

	// MaxMessageBytes bounds a reply.
	MaxMessageBytes int
	// WindowBytes is how far the server may get ahead of a call's reader. It is at least 64 KiB.
	WindowBytes int
	// A call that has heard nothing for PingAfter sends a ping, which has PingTimeout.
	PingAfter, PingTimeout time.Duration
}

// A Channel may be used by any number of goroutines. It always has one of its own, which
// reads, and another only while there is something to write.
type Channel struct {
	cfg    Config
	socket net.Conn
	framer *http2.Framer // It writes to outbox.
	closed chan struct{}

	// The reader's own.
	firstByte   [1]byte
	headerTable *hpack.Decoder

	mu      sync.Mutex
	changed sync.Cond // Of anything that a call may be waiting for.
	calls   map[uint32]*Call
	fed     []*Call // Those whose takers have had replies since their last Pause.
	nextID  uint32
	failure error
	leaving bool // Whether the open calls are the last.

	// What the server has allowed. It allows no calls until it has greeted.
	greeted                bool
	maxCalls               int
	sendWindow, callWindow int

	outbox     bytes.Buffer
	writing    bool
	unsentAcks int
	received   int // Since the last window update.

	watchdog      *time.Timer
	pings, pinged bool
	heard         time.Time
}

// New returns a channel that owns the socket.
func New(socket net.Conn, cfg Config) *Channel {
	c := &Channel{
		cfg: cfg, socket: socket, closed: make(chan struct{}),
		calls: map[uint32]*Call{}, nextID: 1,
		sendWindow: defaultWindow, callWindow: defaultWindow,
		pings: true, heard: time.Now(),
	}
	c.changed.L = &c.mu

	c.framer = http2.NewFramer(&c.outbox, nil)
	c.headerTable = hpack.NewDecoder(defaultHeaderTable, nil)

	c.mu.Lock()
	defer c.mu.Unlock()
	c.outbox.WriteString(http2.ClientPreface)
	c.send(c.framer.WriteSettings(
		http2.Setting{ID: http2.SettingEnablePush, Val: 0},
		http2.Setting{ID: http2.SettingInitialWindowSize, Val: uint32(cfg.WindowBytes)},
	))
	c.send(c.framer.WriteWindowUpdate(0, uint32(cfg.WindowBytes-defaultWindow)))

	c.watchdog = time.AfterFunc(cfg.PingAfter, c.watch)
	go c.read()
	return c
}

// Usable reports whether the channel takes new calls.
func (c *Channel) Usable() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.failure == nil && !c.leaving
}

// Err returns why the channel has failed, or nil. Its calls say only Unavailable.
func (c *Channel) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.failure
}

// StopPings is for a server that does not stand for them.
func (c *Channel) StopPings() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pings = false
}

// Abort ends the channel and its calls, and does not wait.
func (c *Channel) Abort(cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.fail(cause)
}

// Close ends the channel and its calls, and returns once the socket is closed.
func (c *Channel) Close() {
	c.Abort(net.ErrClosed)
	<-c.closed
}

// fail is Abort with the lock held. The first cause stands.
func (c *Channel) fail(cause error) {
	if c.failure != nil {
		return
	}

	c.failure = cause
	c.watchdog.Stop()
	_ = c.socket.SetDeadline(time.Unix(1, 0)) // The reader wakes, and closes it.

	for _, call := range c.calls {
		call.end(c.unavailable())
	}
	c.changed.Broadcast()
}

func (c *Channel) unavailable() error {
	if c.failure == nil {
		return status.Error(codes.Unavailable, "the server is closing the connection")
	}
	return status.Error(codes.Unavailable, c.failure.Error())
}

// send takes the result of writing a frame, and sees it on its way. Nobody waits
// for the socket, so a server that has stopped reading holds up no cancellation.
func (c *Channel) send(err error) {
	switch {
	case err != nil:
		c.fail(err)
	case !c.writing:
		c.writing = true
		go c.write()
	}
}

func (c *Channel) write() {
	for frames := c.takeOutbox(); frames != nil; frames = c.takeOutbox() {
		// The reader learns of a failure too, and more: a TLS alert, or a last status.
		_, _ = c.socket.Write(frames)
	}
}

// takeOutbox returns what is to be written, or nil when the writer's work is done.
func (c *Channel) takeOutbox() []byte {
	c.mu.Lock()
	defer c.mu.Unlock()

	frames := c.outbox.Bytes()
	c.outbox, c.unsentAcks = bytes.Buffer{}, 0
	if len(frames) == 0 || c.failure != nil {
		c.writing = false
		return nil
	}
	return frames
}

// hear takes any frame for the answer to a ping.
func (c *Channel) hear() {
	c.heard = time.Now()
	if c.pinged && c.failure == nil {
		c.pinged = false
		c.watchdog.Reset(c.cfg.PingAfter)
	}
}

// watch pings a silent server for as long as anybody waits for it.
func (c *Channel) watch() {
	c.mu.Lock()
	defer c.mu.Unlock()

	awaited := !c.greeted || (c.pings && len(c.calls) > 0)
	switch silence := time.Since(c.heard); {
	case c.failure != nil:
	case c.pinged:
		c.fail(ErrSilent)
	case silence < c.cfg.PingAfter:
		c.watchdog.Reset(c.cfg.PingAfter - silence)
	case !awaited:
		c.watchdog.Reset(c.cfg.PingAfter)
	default:
		c.pinged = true
		c.send(c.framer.WritePing(false, [8]byte{}))
		c.watchdog.Reset(c.cfg.PingTimeout)
	}
}
