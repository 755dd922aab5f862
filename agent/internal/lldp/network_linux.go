package lldp

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/mdlayher/lldp"
	"github.com/mdlayher/packet"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
	"golang.org/x/time/rate"

	"github.com/rackvane/rackvane/internal/machine/hardware"
)

const (
	// receiveRate and receiveBurst bound the frames read from one port, so that
	// a flood costs little. The kernel drops the rest.
	receiveRate, receiveBurst = 2000, 2048
	// receiveBuffer lets a thousand frames wait. It is a limit, not an allocation.
	receiveBuffer = 1 << 20
	// maxFrame is what is read of a frame: a full LLDPDU with its header.
	maxFrame = 1522
	// retryDelay follows a failure to list the links or to open a port.
	retryDelay = time.Second
)

// checkPrivilege returns an error unless this process may open packet sockets.
func checkPrivilege() error {
	// Protocol 0 receives nothing.
	fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_CLOEXEC, 0)
	if errors.Is(err, os.ErrPermission) {
		return errors.New("LLDP needs the capability CAP_NET_RAW: run as root, grant it with `setcap cap_net_raw+ep` on the program, or set lldp.mode to off")
	}
	if err != nil {
		return fmt.Errorf("LLDP needs packet sockets (%w): load the af_packet module, or set lldp.mode to off", err)
	}
	return unix.Close(fd)
}

// kernelNetwork is the machine's own ports, with a packet socket on each.
type kernelNetwork struct {
	patterns Patterns
	log      *slog.Logger
	tasks    sync.WaitGroup

	mu      sync.RWMutex
	sockets map[int]*portSocket
}

type portSocket struct {
	*packet.Conn
	// masterKind is the port's, when the socket was opened.
	masterKind string
	stop       context.CancelFunc // ends the reader, and closes the socket
}

// newKernelNetwork returns the ports of this machine that the patterns choose.
func newKernelNetwork(patterns Patterns, log *slog.Logger) hardware.Network {
	return &kernelNetwork{patterns: patterns, log: log}
}

func (n *kernelNetwork) Run(ctx context.Context, r hardware.Receiver) error {
	changed := newSignal()
	stop, err := watchLinks(changed)
	if err != nil {
		return err
	}
	defer stop()
	defer n.tasks.Wait()
	defer n.replaceSockets(nil)

	var reported string
	for {
		var retry <-chan time.Time
		if err := n.refresh(ctx, r); err != nil {
			retry = time.After(retryDelay)
			if err.Error() != reported {
				reported = err.Error()
				n.log.Warn("LLDP cannot use every port, and keeps trying", "error", err)
			}
		}

		select {
		case <-ctx.Done():
			return nil
		case <-changed:
		case <-retry:
		}
	}
}

// refresh brings the sockets and the receiver's ports in line with the kernel's links.
func (n *kernelNetwork) refresh(ctx context.Context, r hardware.Receiver) error {
	links, err := listLinks()
	if err != nil {
		return err
	}

	var ports []hardware.Port
	bridges, routes := n.patterns.forwarding(links)
	sockets, opened := map[int]*portSocket{}, map[int]*portSocket{}
	for _, l := range links {
		if !n.patterns.choose(&l) {
			continue
		}

		// A port that joins or leaves a bridge or a bond is read in another way.
		socket := n.sockets[l.Index] // only this goroutine writes the map
		if socket == nil || socket.masterKind != l.masterKind {
			var openErr error
			socket, openErr = openPort(&l)
			if openErr != nil {
				err = fmt.Errorf("open %s: %w", l.Name, openErr)
				continue
			}
			opened[l.Index] = socket
		}
		sockets[l.Index] = socket
		l.Bridges, l.Routes = bridges, routes
		ports = append(ports, l.Port)
	}

	if len(ports) == 0 && (n.sockets == nil || len(n.sockets) > 0) {
		n.log.Warn("LLDP has no port to speak on until one appears; check lldp.interfaces", "interfaces", n.patterns)
	}

	n.replaceSockets(sockets)
	r.SetPorts(ports)
	for index, socket := range opened {
		socketCtx, stop := context.WithCancel(ctx)
		socket.stop = stop
		n.tasks.Go(func() { socket.read(socketCtx, index, r) })
		n.tasks.Go(func() { <-socketCtx.Done(); _ = socket.Close() }) // each close waits for the kernel's RCU
	}
	return err
}

func (n *kernelNetwork) replaceSockets(sockets map[int]*portSocket) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for index, old := range n.sockets {
		if sockets[index] != old {
			old.stop()
		}
	}
	n.sockets = sockets
}

func (n *kernelNetwork) Send(port int, frame []byte) error {
	n.mu.RLock()
	socket := n.sockets[port]
	n.mu.RUnlock()

	if socket == nil {
		return net.ErrClosed
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return err
	}

	// One try: the library's own write would wait for room on a stalled port.
	var sendErr error
	err = raw.Write(func(fd uintptr) bool {
		_, sendErr = unix.Write(int(fd), frame)
		return true
	})
	return errors.Join(err, sendErr)
}

func (s *portSocket) read(ctx context.Context, index int, r hardware.Receiver) {
	limiter := rate.NewLimiter(receiveRate, receiveBurst)
	buffer, control := make([]byte, maxFrame), make([]byte, unix.CmsgSpace(binary.Size(unix.TpacketAuxdata{})))
	for limiter.Wait(ctx) == nil {
		frame, err := s.receive(index, buffer, control)
		switch {
		case err == nil:
			r.Receive(index, frame)
		case !errors.Is(err, unix.ENETDOWN): // which is reported once for each flap
			select {
			case <-ctx.Done():
			case <-time.After(retryDelay):
			}
		}
	}
}

// someVLAN stands in for a tag that the kernel has removed, often with its ID.
var someVLAN = []byte{0x81, 0x00, 0x00, 0x01}

// receive returns the next frame, with a VLAN tag if it came with a VLAN ID.
func (s *portSocket) receive(index int, buffer, control []byte) ([]byte, error) {
	raw, err := s.SyscallConn()
	if err != nil {
		return nil, err
	}

	var (
		n, controlSize int
		from           unix.Sockaddr
		receiveErr     error
	)
	err = raw.Read(func(fd uintptr) bool {
		n, controlSize, _, from, receiveErr = unix.Recvmsg(int(fd), buffer, control, 0)
		return !errors.Is(receiveErr, unix.EAGAIN)
	})
	if err = errors.Join(err, receiveErr); err != nil {
		return nil, err
	}

	// A socket for one EtherType gets a tagged frame as another host's or, if the
	// VLAN has a device here, as that device's. One for all of them is told the tag.
	source, _ := from.(*unix.SockaddrLinklayer)
	byVLANDevice := s.masterKind == "" && source.Ifindex != index
	if source.Pkttype == unix.PACKET_OTHERHOST || byVLANDevice || vlanID(control[:controlSize]) != 0 {
		return slices.Concat(buffer[:tagOffset], someVLAN, buffer[tagOffset:n]), nil
	}
	return buffer[:n], nil
}

// vlanID reads the control message of PACKET_AUXDATA.
func vlanID(control []byte) uint16 {
	var told unix.TpacketAuxdata
	if len(control) < unix.CmsgLen(0) {
		return 0
	}
	if _, err := binary.Decode(control[unix.CmsgLen(0):], binary.NativeEndian, &told); err != nil {
		return 0
	}
	return told.Vlan_tci & vlanIDMask
}

func openPort(l *link) (*portSocket, error) {
	// A bridge takes frames before a socket that is bound to their EtherType
	// sees them. Elsewhere that is cheaper, because no other traffic is filtered.
	protocol := int(lldp.EtherType)
	if l.bridged() {
		protocol = unix.ETH_P_ALL
	}

	filter, err := bpf.Assemble(onlyLLDP)
	if err != nil {
		return nil, err
	}
	conn, err := packet.Listen(&net.Interface{Index: l.Index}, packet.Raw, protocol, &packet.Config{Filter: filter})
	if err != nil {
		return nil, err
	}

	var tuneErr error
	raw, err := conn.SyscallConn()
	if err == nil {
		err = raw.Control(func(fd uintptr) { tuneErr = tune(int(fd), l.Index) })
	}
	if err = errors.Join(err, tuneErr); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return &portSocket{Conn: conn, masterKind: l.masterKind}, nil
}

func tune(fd, index int) error {
	// Intel's E810 drops LLDP frames that lack the priority of control traffic.
	// Both of these may need CAP_NET_ADMIN, and most ports do without.
	const controlPriority = 7
	_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_PRIORITY, controlPriority)
	if unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, receiveBuffer) != nil {
		_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUF, receiveBuffer)
	}

	if err := unix.SetsockoptInt(fd, unix.SOL_PACKET, unix.PACKET_AUXDATA, 1); err != nil {
		return fmt.Errorf("ask for VLAN tags: %w", err)
	}

	for _, group := range groups {
		request := unix.PacketMreq{Ifindex: int32(index), Type: unix.PACKET_MR_MULTICAST, Alen: uint16(len(group))}
		copy(request.Address[:], group)
		if err := unix.SetsockoptPacketMreq(fd, unix.SOL_PACKET, unix.PACKET_ADD_MEMBERSHIP, &request); err != nil {
			return fmt.Errorf("join %s: %w", group, err)
		}
	}
	return nil
}

// onlyLLDP passes the LLDP frames that arrive for a group.
var onlyLLDP = []bpf.Instruction{
	bpf.LoadAbsolute{Off: 12, Size: 2},
	bpf.JumpIf{Cond: bpf.JumpEqual, Val: uint32(lldp.EtherType), SkipFalse: 5},
	bpf.LoadAbsolute{Off: 0, Size: 1},
	bpf.JumpIf{Cond: bpf.JumpBitsSet, Val: 1, SkipFalse: 3},
	bpf.LoadExtension{Num: bpf.ExtType},
	bpf.JumpIf{Cond: bpf.JumpEqual, Val: unix.PACKET_OUTGOING, SkipTrue: 1},
	bpf.RetConstant{Val: maxFrame},
	bpf.RetConstant{Val: 0},
}
