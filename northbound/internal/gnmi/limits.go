package gnmi

import (
	"net"
	"net/netip"
	"sync"
	"time"
)

// The limits, which docs/limits.md states. Those on messages and paths that both
// sides keep are in gnmiwire.
const (
	maxConnections        = 1024
	maxConnectionsPerHost = 256
	maxCallsPerConnection = 512
	maxSubscriptions      = 256
	maxHeaderBytes        = 16 << 10
	maxPaths              = 1024
	maxViewPaths          = 8  // Each costs the whole view.
	maxSchedules          = 16 // Different modes and intervals in one subscription.
	minInterval           = 50 * time.Millisecond

	callsPerSecond   = 2000 // For each user; twice as many in a burst.
	guessesPerSecond = 1    // Wrong passwords from each host.
	guessBurst       = 20
	maxGuessingHosts = 4096

	handshakeTimeout = 10 * time.Second
	idleTimeout      = 5 * time.Minute // For a connection without a call.
	pingAfter        = 30 * time.Second
	pingTimeout      = 20 * time.Second
)

// A limitedListener closes connections beyond the limits as they arrive, so that
// their clients learn of it at once.
type limitedListener struct {
	net.Listener

	mu     sync.Mutex
	open   map[*countedConn]struct{} // Nil once closed.
	byHost map[netip.Addr]int
}

func limitConnections(listener net.Listener) net.Listener {
	return &limitedListener{Listener: listener, open: map[*countedConn]struct{}{}, byHost: map[netip.Addr]int{}}
}

func (l *limitedListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if counted := (&countedConn{conn, l, hostOf(conn.RemoteAddr())}); l.add(counted) {
			return counted, nil
		}
		_ = conn.Close()
	}
}

// Close closes the connections too: gRPC would wait for those in a handshake.
func (l *limitedListener) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for conn := range l.open {
		_ = conn.Conn.Close()
	}
	l.open = nil
	return l.Listener.Close()
}

func (l *limitedListener) add(c *countedConn) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open == nil || len(l.open) >= maxConnections || l.byHost[c.host] >= maxConnectionsPerHost {
		return false
	}
	l.open[c] = struct{}{}
	l.byHost[c.host]++
	return true
}

func (l *limitedListener) remove(c *countedConn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, ok := l.open[c]; ok {
		delete(l.open, c)
		if l.byHost[c.host]--; l.byHost[c.host] == 0 {
			delete(l.byHost, c.host)
		}
	}
}

type countedConn struct {
	net.Conn
	listener *limitedListener
	host     netip.Addr
}

func (c *countedConn) Close() error {
	c.listener.remove(c)
	return c.Conn.Close()
}

func hostOf(address net.Addr) netip.Addr {
	tcp, _ := address.(*net.TCPAddr)
	return tcp.AddrPort().Addr().Unmap()
}
