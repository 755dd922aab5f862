// Package localsock makes Unix sockets, and says who is at their other end. It
// imports only the standard library, since qpshare promises as much.
package localsock

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"syscall"
	"time"
)

// A Process is one end of a connection, as the kernel names it.
type Process struct {
	User uint32
	PID  int // 0 if it is outside our PID namespace
}

// Listen makes a socket, in place of one that nobody answers.
func Listen(path string, mode fs.FileMode) (net.Listener, error) {
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() == fs.ModeSocket {
		conn, err := net.Dial("unix", path)
		if err == nil {
			return nil, errors.Join(fmt.Errorf("another process listens on %s", path), conn.Close())
		}
		if errors.Is(err, syscall.ECONNREFUSED) {
			_ = os.Remove(path) // Listen reports a failure
		}
	}

	listener, err := net.Listen("unix", path)
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(path, mode); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

// Accept waits for a connection, and returns nil once the listener is closed.
func Accept(listener net.Listener) net.Conn {
	for {
		conn, err := listener.Accept()
		if err == nil || errors.Is(err, net.ErrClosed) {
			return conn
		}
		time.Sleep(100 * time.Millisecond) // out of descriptors; back off
	}
}
