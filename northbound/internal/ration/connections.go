// Package ration bounds what each remote host may ask of a server.
package ration

import (
	"net"
	"net/netip"
	"sync"
)

type limitedListener struct {
	net.Listener
	total, perHost int

	mu     sync.Mutex
	open   map[*countedConn]struct{} // Nil once closed.
	byHost map[netip.Addr]int
}

// Connections closes those beyond the limits as they arrive, so that their clients
// learn of it at once.
func Connections(listener net.Listener, total, perHost int) net.Listener {
	return &limitedListener{Listener: listener, total: total, perHost: perHost, open: map[*countedConn]struct{}{}, byHost: map[netip.Addr]int{}}
}

func (l *limitedListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if counted := (&countedConn{conn, l, hostOf(conn.RemoteAddr().String())}); l.add(counted) {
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
	if l.open == nil || len(l.open) >= l.total || l.byHost[c.host] >= l.perHost {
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

// CloseWrite lets net/http deliver a refusal of a request that it has not read whole.
func (c *countedConn) CloseWrite() error {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		return tcp.CloseWrite()
	}
	return nil
}

func hostOf(address string) netip.Addr {
	parsed, _ := netip.ParseAddrPort(address)
	return parsed.Addr().Unmap()
}
