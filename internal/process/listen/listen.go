// Package listen binds addresses from the settings, with errors that say what to do.
package listen

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"syscall"
)

// TCP listens at the address that a setting gives.
func TCP(setting, address string) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	return listener, explain(setting, err)
}

// UDP listens at the address that a setting gives.
func UDP(setting, address string) (*net.UDPConn, error) {
	conn, err := net.ListenPacket("udp", address)
	if err != nil {
		return nil, explain(setting, err)
	}
	return conn.(*net.UDPConn), nil
}

// IsLoopback reports whether a host, without a port, means this machine whatever DNS says.
func IsLoopback(host string) bool {
	address, _ := netip.ParseAddr(host)
	return address.IsLoopback() || strings.EqualFold(host, "localhost")
}

func explain(setting string, err error) error {
	remedy := "give HOST:PORT, with an address of this machine"
	switch {
	case err == nil:
		return nil
	case errors.Is(err, syscall.EADDRINUSE):
		remedy = "stop the program that holds the port, or choose another"
	case errors.Is(err, syscall.EACCES):
		remedy = "choose a port above 1023, or grant CAP_NET_BIND_SERVICE"
	}
	return fmt.Errorf("%s: %w; %s", setting, err, remedy)
}
