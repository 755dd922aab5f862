//go:build verbs && linux

package verbs

import (
	"errors"
	"net"
	"os"
	"sync/atomic"
	"syscall"
)

// A doorbell lets a goroutine wait for a library's descriptor without holding a thread.
type doorbell struct {
	file        *os.File // a duplicate, since the library closes its own
	interrupted atomic.Bool
}

func newDoorbell(fd int) (*doorbell, error) {
	if err := syscall.SetNonblock(fd, true); err != nil {
		return nil, os.NewSyscallError("fcntl", err)
	}
	duplicate, _, errno := syscall.Syscall(syscall.SYS_FCNTL, uintptr(fd), syscall.F_DUPFD_CLOEXEC, 0)
	if errno != 0 {
		return nil, os.NewSyscallError("fcntl", errno)
	}
	return &doorbell{file: os.NewFile(duplicate, "rdma")}, nil
}

// await calls take whenever the descriptor is ready, until that has other than EAGAIN to say.
func (d *doorbell) await(take func() error) (err error) {
	raw, waitErr := d.file.SyscallConn()
	if waitErr == nil {
		waitErr = raw.Read(func(uintptr) bool {
			err = take()
			return !errors.Is(err, syscall.EAGAIN)
		})
	}

	switch {
	case waitErr == nil:
		return err
	case d.interrupted.Load():
		return net.ErrClosed
	}
	return waitErr
}

// interrupt ends await for good, and returns once no take runs.
func (d *doorbell) interrupt() {
	d.interrupted.Store(true)
	_ = d.file.Close()
}
