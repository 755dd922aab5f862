package testenv

import (
	"fmt"
	"math/rand/v2"
	"net"
	"testing"
)

// Tests' own ports lie below those that the kernel hands out. Each has a twin in the
// next block, and whichever test listens on the twin, in any process, owns the port.
const (
	firstPort = 20000
	portCount = 6000
)

// FreePort returns a TCP and UDP port that nobody else takes until the test ends. It is for a
// server that cannot use port 0, or starts again, and for an address where nothing may answer.
func FreePort(t testing.TB) int {
	t.Helper()
	for _, offset := range rand.Perm(portCount) {
		port := firstPort + offset
		twin, err := listen(t, port+portCount)
		if err != nil {
			continue
		}
		t.Cleanup(func() { _ = twin.Close() })

		if trial, err := listen(t, port); err == nil {
			_ = trial.Close()
			return port
		}
	}
	t.Fatalf("no port from %d to %d is free", firstPort, firstPort+portCount-1)
	return 0
}

// FreeAddress is FreePort on 127.0.0.1.
func FreeAddress(t testing.TB) string {
	t.Helper()
	return loopback(FreePort(t))
}

// OwnAddress is FreePort on a loopback address of its own, as another machine would have. It takes Linux.
func OwnAddress(t testing.TB) string {
	t.Helper()
	port := FreePort(t)
	return fmt.Sprintf("127.77.%d.%d:%d", port>>8, port&0xff, port)
}

func listen(t testing.TB, port int) (net.Listener, error) {
	return new(net.ListenConfig).Listen(t.Context(), "tcp", loopback(port))
}

func loopback(port int) string { return fmt.Sprint("127.0.0.1:", port) }
