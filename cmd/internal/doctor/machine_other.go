//go:build !linux

package doctor

import (
	"errors"
	"os"
)

func lockHolder(string) int                 { return 0 }
func boundSockets(string) ([]socket, error) { return nil, errors.ErrUnsupported }
func socketHolders() map[uint64]process     { return nil }
func taps() []tap                           { return nil }
func privilegesOf(int) privileges           { return privileges{uid: uint64(os.Geteuid())} }
func firstUnprivilegedPort() int            { return 0 }
func readNIC(string) (nic, error)           { return nic{}, errors.ErrUnsupported }
