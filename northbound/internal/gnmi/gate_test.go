package gnmi

import (
	"log/slog"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/tap"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/process/auth"
	"github.com/rackvane/rackvane/northbound/internal/limiter"
)

// fakeListener accepts connections that have nothing but an address.
type fakeListener struct {
	net.Listener
	address net.Addr
}

func (l fakeListener) Accept() (net.Conn, error) { return addressOnly{address: l.address}, nil }

type addressOnly struct {
	net.Conn
	address net.Addr
}

func (c addressOnly) RemoteAddr() net.Addr { return c.address }

func TestRates(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		keyring, err := auth.NewKeyring(rackvane.TLS{}, []rackvane.User{{Name: "a", Password: "right"}, {Name: "b", Password: "right"}})
		if err != nil {
			t.Fatal(err)
		}
		g := newGate(Config{Keyring: keyring, Log: slog.New(slog.DiscardHandler)})
		expect := func(times int, host byte, name, password string, want codes.Code) {
			t.Helper()
			from := fakeListener{address: &net.TCPAddr{IP: net.IPv4(127, 0, 0, host)}}
			socket, _ := limiter.Connections(from, limiter.Limits{Anonymous: 1, AnonymousPerHost: 1, PerUser: 1}).Accept()
			ctx := peer.NewContext(t.Context(), &peer.Peer{AuthInfo: connection{socket: socket.(*limiter.Conn)}})
			for i := range times {
				if _, err := g.admit(ctx, &tap.Info{Header: metadata.Pairs("username", name, "password", password)}); status.Code(err) != want {
					t.Fatalf("call %d gives %v, want %v", i, err, want)
				}
			}
		}
		expect(2*callsPerSecond, 1, "a", "right", codes.OK)
		expect(1, 2, "a", "right", codes.ResourceExhausted)
		expect(1, 1, "b", "right", codes.OK)

		expect(limiter.FailureBurst, 1, "b", "wrong", codes.Unauthenticated)
		expect(1, 1, "b", "right", codes.ResourceExhausted)
		expect(1, 2, "b", "right", codes.OK)

		time.Sleep(time.Second)
		expect(callsPerSecond, 1, "a", "right", codes.OK)
	})
}
