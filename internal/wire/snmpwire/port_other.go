//go:build !linux

package snmpwire

import (
	"net"
	"net/netip"
)

// A port reads datagrams, and answers the last.
type port struct {
	conn *net.UDPConn
	peer netip.AddrPort
}

func newPort(conn *net.UDPConn) (*port, error) { return &port{conn: conn}, nil }

func (p *port) read(datagram, control []byte) (size, controlSize int, peer netip.AddrPort, err error) {
	size, controlSize, _, p.peer, err = p.conn.ReadMsgUDPAddrPort(datagram, control)
	return size, controlSize, p.peer, err
}

func (p *port) reply(message, control []byte) error {
	_, _, err := p.conn.WriteMsgUDPAddrPort(message, control, p.peer)
	return err
}

func (p *port) close() error { return p.conn.Close() }
