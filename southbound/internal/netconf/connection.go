package netconf

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/rackvane/rackvane/internal/wire/datatree"
	wire "github.com/rackvane/rackvane/internal/wire/netconfwire"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound/internal/session"
	"github.com/rackvane/rackvane/yang"
)

const (
	dialTimeout   = 15 * time.Second // To the end of the hello.
	pollTimeout   = 30 * time.Second
	editTimeout   = 10 * time.Minute // Wiping a pooled disk takes long.
	maxHelloBytes = 1 << 20
	maxReplyBytes = 256 << 20
)

// A connection is one NETCONF session, for one caller at a time.
type connection struct {
	socket net.Conn
	framer *wire.Framer
	hello  wire.Hello
	lastID int

	replies  chan reply
	notified chan struct{}
	gone     chan struct{} // Closed once err is set.
	err      error
}

func (s *targetSession) dial(ctx context.Context) (*connection, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", s.address)
	if session.IsUnreachable(err) {
		return nil, session.ErrUnreachable
	} else if err != nil {
		return nil, err
	}

	c := &connection{socket: socket, replies: make(chan reply, 1), notified: make(chan struct{}, 1), gone: make(chan struct{})}
	unwatch := context.AfterFunc(s.life, c.close)
	stop := context.AfterFunc(ctx, c.close)
	err = c.open(s.address, &s.login)
	if !stop() {
		err = fmt.Errorf("no NETCONF hello: %w", ctx.Err())
	}
	if err != nil {
		unwatch()
		c.close()
		return nil, err
	}

	go func() {
		defer unwatch()
		c.err = c.receive()
		close(c.gone)
		c.close()
	}()
	return c, nil
}

func (c *connection) open(address string, login *ssh.ClientConfig) error {
	secured, offers, requests, err := ssh.NewClientConn(c.socket, address, login)
	if err != nil {
		if strings.Contains(err.Error(), "unable to authenticate") { // The library has no type for it.
			return mib.Refuse(mib.ErrDenied, "the target refused user %q; check username, and password or key-file", login.User)
		}
		return err
	}

	channel, requests, err := ssh.NewClient(secured, offers, requests).OpenChannel("session", nil)
	if err != nil {
		return err
	}
	go ssh.DiscardRequests(requests)
	go func() { _, _ = io.Copy(io.Discard, channel.Stderr()) }() // Unread, it would use up the channel's window.
	if ok, err := channel.SendRequest("subsystem", true, ssh.Marshal(struct{ Name string }{wire.Subsystem})); err != nil || !ok {
		return errors.New("the target speaks SSH but not NETCONF; check the port")
	}

	c.framer = wire.NewFramer(channel, channel)
	if c.hello, err = c.framer.Greet(wire.Hello{Capabilities: []string{wire.Base10, wire.Base11}}, maxHelloBytes); err != nil {
		return err
	}
	if !slices.ContainsFunc(c.hello.Capabilities, isOurs) {
		return errors.New("the target announces none of rackvane's modules; read it over snmp or gnmi")
	}
	return nil
}

func isOurs(capability string) bool {
	namespace, _, _ := strings.Cut(capability, "?")
	return slices.ContainsFunc(yang.Modules(), func(m *yang.Module) bool { return m.Namespace == namespace })
}

func (c *connection) close() { _ = c.socket.Close() }

func (c *connection) isGone() bool {
	select {
	case <-c.gone:
		return true
	default:
		return false
	}
}

func (c *connection) receive() error {
	for {
		message, err := c.framer.Next(maxReplyBytes)
		if err != nil {
			return fmt.Errorf("the connection was lost: %w", err)
		}
		r, err := readMessage(message)
		switch {
		case err != nil: // Not wrapped: it must not pass for the target's refusal.
			return errors.New("bad message from the target: " + err.Error())
		case r.notification:
			signal(c.notified)
			continue
		}
		select {
		case c.replies <- r:
		default:
			return errors.New("the target replied to no request")
		}
	}
}

// call performs an operation, and returns any rows in its reply. After any
// error but the target's own rpc-error, the connection is gone.
func (c *connection) call(ctx context.Context, operation datatree.Node, timeout time.Duration) (*mib.Snapshot, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no reply in %v", timeout))
	defer cancel()
	defer context.AfterFunc(ctx, c.close)()

	c.lastID++
	rpc, id := datatree.Group("rpc", operation).In(wire.Base), strconv.Itoa(c.lastID)
	rpc.Attributes = []datatree.Attribute{{Name: "message-id", Value: id}}
	if c.framer.Send(rpc) != nil {
		c.close()
	}

	var r reply
	select {
	case r = <-c.replies:
	case <-c.gone:
		if len(c.replies) == 0 {
			return nil, cmp.Or(context.Cause(ctx), c.err)
		}
		r = <-c.replies
	}

	if r.id == id {
		return r.rows, r.refusal
	}
	c.close()
	<-c.gone
	if r.id == "" && r.refusal != nil { // The request could not be read at all.
		return nil, r.refusal
	}
	return nil, errors.New("the target's reply has the wrong message-id")
}
