package rdma

import (
	"encoding/binary"
	"fmt"
	"net/netip"

	"github.com/mdlayher/netlink"
)

// From the kernel's <rdma/rdma_netlink.h>.
const (
	clientNLDev = 5 << 10

	cmdGetDevices     = clientNLDev | 1
	cmdGetPairs       = clientNLDev | 10
	cmdGetConnections = clientNLDev | 11

	attrDeviceIndex   = 1
	attrDeviceName    = 2
	attrPairs         = 19
	attrNumber        = 21
	attrPeerNumber    = 22
	attrReceivePSN    = 23
	attrSendPSN       = 24
	attrState         = 27
	attrPID           = 28
	attrKernelName    = 29
	attrConnections   = 30
	attrDestination   = 34
	attrDriverDetails = 97

	stateReadyToSend = 3
)

// replyBuffer is the most that the kernel puts in one reply. It starts a dump over for
// each, so small ones make a listing quadratic.
const replyBuffer = 32 << 10

// A conn is a NETLINK_RDMA socket.
type conn interface {
	Execute(netlink.Message) ([]netlink.Message, error)
	Close() error
}

type device struct {
	index uint32
	name  string
}

// A resource is a QP, or an rdma_cm connection, as the kernel lists it.
type resource struct {
	identity
	number              uint32
	sendPSN, receivePSN uint32
	kernelName          string
	destination         netip.Addr
}

// An identity changes when a QP is connected, or its number is used again. Its
// sequence numbers then jump, without any traffic.
type identity struct {
	pid, peerNumber uint32
	state           uint8
}

// dump calls visit for each top-level attribute of each reply, and end after each reply.
func dump(c conn, command netlink.HeaderType, request []byte, visit func(*netlink.AttributeDecoder), end func()) error {
	replies, err := c.Execute(netlink.Message{
		Header: netlink.Header{Type: command, Flags: netlink.Request | netlink.Dump},
		Data:   request,
	})
	if err != nil {
		return err
	}

	for _, reply := range replies {
		attributes, err := netlink.NewAttributeDecoder(reply.Data)
		if err != nil {
			return err
		}
		for attributes.Next() {
			visit(attributes)
		}
		if err := attributes.Err(); err != nil {
			return err
		}
		end()
	}
	return nil
}

func listDevices(c conn) (devices []device, err error) {
	var d device
	err = dump(c, cmdGetDevices, nil, func(a *netlink.AttributeDecoder) {
		switch a.Type() {
		case attrDeviceIndex:
			d.index = a.Uint32()
		case attrDeviceName:
			d.name = a.String()
		}
	}, func() {
		if d.name != "" {
			devices = append(devices, d)
		}
		d = device{}
	})
	if err != nil {
		return nil, fmt.Errorf("list RDMA devices: %w", err)
	}
	return devices, nil
}

// listResources lists a device's QPs or its connections.
func listResources(c conn, command netlink.HeaderType, d device) (resources []resource, err error) {
	request := netlink.NewAttributeEncoder()
	request.Uint32(attrDeviceIndex, d.index)
	request.Uint8(attrDriverDetails, 1) // Such as mlx5's DC QPs. Linux before 6.10 ignores it.
	encoded, err := request.Encode()
	if err != nil {
		return nil, err
	}

	err = dump(c, command, encoded, func(a *netlink.AttributeDecoder) {
		if a.Type() != attrPairs && a.Type() != attrConnections {
			return
		}
		a.Nested(func(entries *netlink.AttributeDecoder) error {
			for entries.Next() {
				entries.Nested(func(entry *netlink.AttributeDecoder) error {
					resources = append(resources, decodeResource(entry))
					return nil
				})
			}
			return nil
		})
	}, func() {})
	if err != nil {
		return nil, fmt.Errorf("list the resources of %s: %w", d.name, err)
	}
	return resources, nil
}

func decodeResource(a *netlink.AttributeDecoder) (r resource) {
	for a.Next() {
		switch a.Type() {
		case attrNumber:
			r.number = a.Uint32()
		case attrPeerNumber:
			r.peerNumber = a.Uint32()
		case attrSendPSN:
			r.sendPSN = a.Uint32()
		case attrReceivePSN:
			r.receivePSN = a.Uint32()
		case attrState:
			r.state = a.Uint8()
		case attrPID:
			r.pid = a.Uint32()
		case attrKernelName:
			r.kernelName = a.String()
		case attrDestination:
			r.destination = decodeAddress(a.Bytes())
		}
	}
	return r
}

// decodeAddress reads Linux's sockaddr_storage. An InfiniBand GID has the form
// of an IPv6 address.
func decodeAddress(b []byte) netip.Addr {
	const inet, inet6, infiniBand = 2, 10, 27
	if len(b) < 24 {
		return netip.Addr{}
	}
	switch binary.NativeEndian.Uint16(b) {
	case inet:
		return netip.AddrFrom4([4]byte(b[4:]))
	case inet6, infiniBand:
		return netip.AddrFrom16([16]byte(b[8:])).Unmap()
	}
	return netip.Addr{}
}
