package snmpwire

import (
	"cmp"
	"net"
	"net/netip"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// turn is how long a port's goroutine runs before it yields. To the runtime, waiting in
// the kernel is running. After 10 ms of that it steps in, and then looks again every 20 µs.
const turn = 5 * time.Millisecond

// A port reads datagrams, and answers the last. It keeps a thread waiting in the kernel.
// A manager sends each request of a walk only when it has the previous answer, so under Go's
// poller the process would fall asleep and wake for each, at twice the cost of answering.
type port struct {
	inUse  sync.RWMutex // Held for reading by whoever uses fd.
	fd     int
	closed atomic.Bool

	peer    syscall.Sockaddr
	yielded time.Time
}

// newPort takes the socket from conn, and closes conn.
func newPort(conn *net.UDPConn) (*port, error) {
	defer conn.Close()
	raw, err := conn.SyscallConn()
	if err != nil {
		return nil, err
	}

	p := new(port)
	unusable := raw.Control(func(fd uintptr) {
		if err = syscall.SetNonblock(int(fd), false); err == nil {
			p.fd, err = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0)
		}
	})
	return p, cmp.Or(unusable, os.NewSyscallError("fcntl", err))
}

func (p *port) read(datagram, control []byte) (size, controlSize int, peer netip.AddrPort, err error) {
	if time.Since(p.yielded) > turn {
		runtime.Gosched()
		p.yielded = time.Now()
	}

	// x/sys would ask the kernel for the socket's protocol with each datagram.
	err = p.call("recvmsg", func() (err error) {
		size, controlSize, _, p.peer, err = syscall.Recvmsg(p.fd, datagram, control, 0)
		return err
	})

	switch from := p.peer.(type) {
	case *syscall.SockaddrInet4:
		peer = netip.AddrPortFrom(netip.AddrFrom4(from.Addr), uint16(from.Port))
	case *syscall.SockaddrInet6:
		peer = netip.AddrPortFrom(netip.AddrFrom16(from.Addr), uint16(from.Port))
	}
	return size, controlSize, peer, err
}

func (p *port) reply(message, control []byte) error {
	return p.call("sendmsg", func() error { return syscall.Sendmsg(p.fd, message, control, p.peer, 0) })
}

// call makes a system call on fd, which close may cut short.
func (p *port) call(name string, attempt func() error) error {
	p.inUse.RLock()
	defer p.inUse.RUnlock()

	for !p.closed.Load() {
		if err := attempt(); err != syscall.EINTR && !p.closed.Load() { //nolint:errorlint // never wrapped
			return os.NewSyscallError(name, err)
		}
	}
	return net.ErrClosed
}

func (p *port) close() error {
	if p.closed.Swap(true) {
		return net.ErrClosed
	}
	_ = syscall.Shutdown(p.fd, syscall.SHUT_RDWR) // It wakes the reader, though it says that there is no connection.

	p.inUse.Lock()
	defer p.inUse.Unlock()
	return os.NewSyscallError("close", syscall.Close(p.fd))
}
