package snmp

import (
	"bytes"
	"net"
	"net/netip"
	"slices"

	"github.com/gosnmp/gosnmp"
)

// An openSocket serves a device that answers from another address or port than
// the one that was asked, which a connected socket would never hear. It sends only
// to the peer, and from anywhere else takes only what echoes a recent request. That
// takes the random ID, and in v2c the community: whoever knows those could as well
// forge the peer's address.
type openSocket struct {
	*net.UDPConn
	peer  netip.AddrPort
	asked []stamp
	// elsewhere says that the last datagram read was not from the peer's address.
	elsewhere bool
}

// reopen replaces a connected socket with an open one at the same local address,
// where a late answer to what was sent before still arrives.
func reopen(connected net.Conn) (*openSocket, error) {
	local, peer := connected.LocalAddr().(*net.UDPAddr), connected.RemoteAddr().(*net.UDPAddr)
	if err := connected.Close(); err != nil {
		return nil, err
	}

	socket, err := net.ListenUDP("udp", local)
	if err != nil { // Another socket has just taken the port.
		socket, err = net.ListenUDP("udp", &net.UDPAddr{IP: local.IP, Zone: local.Zone})
	}
	if err != nil {
		return nil, err
	}
	return &openSocket{UDPConn: socket, peer: unmapped(peer.AddrPort())}, nil
}

func unmapped(address netip.AddrPort) netip.AddrPort {
	return netip.AddrPortFrom(address.Addr().Unmap(), address.Port())
}

func (s *openSocket) Write(request []byte) (int, error) {
	if sent, ok := stampOf(request); ok {
		s.asked = append(s.asked[max(len(s.asked)-maxRetries, 0):], sent)
	}
	return s.WriteToUDPAddrPort(request, s.peer)
}

func (s *openSocket) Read(buffer []byte) (int, error) {
	for {
		n, source, err := s.ReadFromUDPAddrPort(buffer)
		if err != nil {
			return 0, err
		}

		s.elsewhere = unmapped(source) != s.peer
		if !s.elsewhere {
			return n, nil
		}
		if echoed, ok := stampOf(buffer[:n]); ok && slices.Contains(s.asked, echoed) {
			return n, nil
		}
	}
}

// A stamp is what an answer repeats of its request.
type stamp struct {
	version   gosnmp.SnmpVersion
	id        uint32
	community string
}

// stampOf reads what needs no key: gosnmp stops, with an error, after the header of
// an authenticated v3 message.
func stampOf(datagram []byte) (_ stamp, ok bool) {
	packet, err := new(gosnmp.GoSNMP).SnmpDecodePacket(bytes.Clone(datagram)) // It blanks the digest.
	switch {
	case packet != nil && packet.Version == gosnmp.Version3:
		return stamp{version: packet.Version, id: packet.MsgID}, true
	case err != nil:
		return stamp{}, false
	}
	return stamp{version: packet.Version, id: packet.RequestID, community: packet.Community}, true
}
