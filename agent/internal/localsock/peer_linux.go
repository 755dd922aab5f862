package localsock

import (
	"errors"
	"io/fs"
	"net"
	"syscall"
)

// Peer returns the process at the other end of a connection.
func Peer(conn net.Conn) (Process, error) {
	socket, ok := conn.(syscall.Conn)
	if !ok {
		return Process{}, errors.New("only a Unix socket names its peer")
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return Process{}, err
	}

	var credentials *syscall.Ucred
	controlErr := raw.Control(func(fd uintptr) {
		credentials, err = syscall.GetsockoptUcred(int(fd), syscall.SOL_SOCKET, syscall.SO_PEERCRED)
	})
	if err := errors.Join(controlErr, err); err != nil {
		return Process{}, err
	}
	return Process{User: credentials.Uid, PID: int(credentials.Pid)}, nil
}

// Owns reports whether a file belongs to the process's user.
func (p Process) Owns(file fs.FileInfo) bool { return file.Sys().(*syscall.Stat_t).Uid == p.User }
