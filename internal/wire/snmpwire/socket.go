package snmpwire

import (
	"fmt"
	"net"
	"net/netip"

	"golang.org/x/net/ipv4"
	"golang.org/x/net/ipv6"

	"github.com/rackvane/rackvane/internal/process/listen"
)

// MaxMessage is the size in octets of the largest message received or sent.
const MaxMessage = 8192

// readBuffer holds a burst of traps, of which the usual size loses all but 270.
const readBuffer = 1 << 20

// A Socket is a UDP port that answers from the address that it was asked at,
// which managers and firewalls insist on. One goroutine reads and replies.
type Socket struct {
	port     *port
	address  *net.UDPAddr
	datagram []byte
	control  []byte // tells the last datagram's destination, on a wildcard address
}

// Listen opens a Socket at the address that a setting gives.
func Listen(setting, address string) (*Socket, error) {
	conn, err := listen.UDP(setting, address)
	if err != nil {
		return nil, err
	}
	_ = conn.SetReadBuffer(readBuffer) // the kernel may grant less

	s := &Socket{address: conn.LocalAddr().(*net.UDPAddr), datagram: make([]byte, MaxMessage)}
	if s.Addr().IP.IsUnspecified() {
		// Whichever family the socket is not of refuses.
		if ipv6.NewPacketConn(conn).SetControlMessage(ipv6.FlagDst, true) == nil {
			s.control = ipv6.NewControlMessage(ipv6.FlagDst)
		} else if ipv4.NewPacketConn(conn).SetControlMessage(ipv4.FlagDst, true) == nil {
			s.control = ipv4.NewControlMessage(ipv4.FlagDst)
		}
	}

	if s.port, err = newPort(conn); err != nil {
		return nil, fmt.Errorf("%s: %w", setting, err)
	}
	return s, nil
}

// Addr returns the address that s listens on.
func (s *Socket) Addr() *net.UDPAddr { return s.address }

// Close ends Read with net.ErrClosed.
func (s *Socket) Close() error { return s.port.close() }

// Read returns the next datagram, which is valid until the next Read. One above
// MaxMessage is cut short, and so is malformed.
func (s *Socket) Read() ([]byte, netip.AddrPort, error) {
	n, controlSize, peer, err := s.port.read(s.datagram, s.control[:cap(s.control)])
	if err != nil {
		return nil, netip.AddrPort{}, err
	}
	s.control = s.control[:controlSize]
	return s.datagram[:n:n], netip.AddrPortFrom(peer.Addr().Unmap(), peer.Port()), nil
}

// Reply answers the datagram that Read returned last.
func (s *Socket) Reply(message []byte) error { return s.port.reply(message, s.source()) }

// source returns the control message that sets a reply's source address.
func (s *Socket) source() []byte {
	if len(s.control) == 0 {
		return nil
	}

	var v6 ipv6.ControlMessage
	var v4 ipv4.ControlMessage
	switch {
	case v6.Parse(s.control) == nil && v6.Dst.To4() != nil:
		return (&ipv4.ControlMessage{Src: v6.Dst}).Marshal()
	case v6.Dst != nil:
		return (&ipv6.ControlMessage{Src: v6.Dst}).Marshal()
	case v4.Parse(s.control) == nil:
		return (&ipv4.ControlMessage{Src: v4.Dst}).Marshal()
	}
	return nil
}
