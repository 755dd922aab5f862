//go:build !linux

package share

import (
	"errors"
	"net"
)

func peerUser(net.Conn) (uint32, error) { return 0, errors.New("admission needs Linux") }
