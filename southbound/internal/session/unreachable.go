package session

import (
	"errors"
	"syscall"
)

// ErrUnreachable is how every protocol words a failure for which IsUnreachable holds.
var ErrUnreachable = errors.New("there is no route to it; check its power, its management cable and the network between")

// IsUnreachable reports whether a socket failed because the network has no way to the target.
func IsUnreachable(err error) bool {
	return errors.Is(err, syscall.EHOSTUNREACH) || errors.Is(err, syscall.ENETUNREACH)
}
