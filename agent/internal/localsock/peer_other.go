//go:build !linux

package localsock

import (
	"errors"
	"io/fs"
	"net"
)

// Peer returns the process at the other end of a connection.
func Peer(net.Conn) (Process, error) { return Process{}, errors.New("sharing needs Linux") }

// Owns reports whether a file belongs to the process's user.
func (Process) Owns(fs.FileInfo) bool { return false }
