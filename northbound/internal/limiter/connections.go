// Package limiter bounds what each user and each remote host may ask of a server,
// so that none can use up what another needs.
package limiter

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"sync"

	"github.com/rackvane/rackvane/internal/process/auth"
)

// Limits bound a listener's connections. One is anonymous until it is claimed.
type Limits struct {
	Anonymous, AnonymousPerHost int
	PerUser                     int64
}

type listener struct {
	net.Listener
	limits Limits
	users  *Quota

	mu        sync.Mutex
	open      map[*Conn]struct{}     // Nil once closed.
	anonymous map[netip.Addr][]*Conn // The oldest first.
	unclaimed int
}

// Connections returns a listener that accepts a *Conn. Past a limit on anonymous ones
// it closes the oldest of the busiest host. To refuse the newest would let idle
// connections keep out every user, since nobody is known before logging in.
func Connections(plain net.Listener, limits Limits) net.Listener {
	return &listener{
		Listener:  plain,
		limits:    limits,
		users:     NewQuota(limits.PerUser),
		open:      map[*Conn]struct{}{},
		anonymous: map[netip.Addr][]*Conn{},
	}
}

func (l *listener) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}

	conn := &Conn{Conn: socket, listener: l, host: hostOf(socket.RemoteAddr().String())}
	conn.ctx, conn.cancel = context.WithCancel(context.Background())
	if !l.add(conn) {
		_ = conn.Close()
		return nil, net.ErrClosed
	}
	return conn, nil
}

// Close closes the connections too: gRPC would wait for those in a handshake.
func (l *listener) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for conn := range l.open {
		_ = l.drop(conn)
	}
	l.open = nil
	return l.Listener.Close()
}

func (l *listener) add(conn *Conn) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open == nil {
		return false
	}

	if own := l.anonymous[conn.host]; len(own) >= l.limits.AnonymousPerHost {
		_ = l.drop(own[0])
	} else if l.unclaimed >= l.limits.Anonymous {
		_ = l.drop(l.busiestHost()[0])
	}

	l.open[conn] = struct{}{}
	l.anonymous[conn.host] = append(l.anonymous[conn.host], conn)
	l.unclaimed++
	return true
}

func (l *listener) busiestHost() (most []*Conn) {
	for _, conns := range l.anonymous {
		if len(conns) > len(most) {
			most = conns
		}
	}
	return most
}

// drop closes a connection and frees its place. The lock is held.
func (l *listener) drop(conn *Conn) error {
	if conn.release != nil {
		conn.release()
	}
	l.removeAnonymous(conn)
	delete(l.open, conn)

	conn.cancel()
	return conn.Conn.Close()
}

func (l *listener) removeAnonymous(conn *Conn) {
	own := l.anonymous[conn.host]
	i := slices.Index(own, conn)
	if i < 0 {
		return
	}

	l.unclaimed--
	if len(own) == 1 {
		delete(l.anonymous, conn.host)
	} else {
		l.anonymous[conn.host] = slices.Delete(own, i, i+1)
	}
}

// A Conn is a connection that counts against a limit until it is closed.
type Conn struct {
	net.Conn
	listener *listener
	host     netip.Addr
	ctx      context.Context
	cancel   context.CancelFunc
	release  func() // Nil until it is claimed. Guarded by the listener's lock.
}

var _ auth.Conn = (*Conn)(nil)

// Claim counts the connection as that of the first user to log in on it. It
// reports false if the user has no place for it.
func (c *Conn) Claim(user auth.Identity) bool {
	l := c.listener
	l.mu.Lock()
	defer l.mu.Unlock()
	if c.release != nil {
		return true
	}
	if _, open := l.open[c]; !open {
		return false
	}

	release, ok := l.users.Take(user)
	if ok {
		c.release = release
		l.removeAnonymous(c)
	}
	return ok
}

// Context ends when the connection is closed.
func (c *Conn) Context() context.Context { return c.ctx }

// Close closes the connection, and frees its place.
func (c *Conn) Close() error {
	c.listener.mu.Lock()
	defer c.listener.mu.Unlock()
	return c.listener.drop(c)
}

// CloseWrite lets net/http deliver a refusal of a request that it has not read whole.
func (c *Conn) CloseWrite() error {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		return tcp.CloseWrite()
	}
	return nil
}

func hostOf(address string) netip.Addr {
	parsed, _ := netip.ParseAddrPort(address)
	return parsed.Addr().Unmap()
}
