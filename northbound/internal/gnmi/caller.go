package gnmi

import (
	"context"
	"net"
	"time"

	"google.golang.org/grpc/credentials"

	"github.com/rackvane/rackvane/internal/process/auth"
	"github.com/rackvane/rackvane/internal/wire/joinwire"
	"github.com/rackvane/rackvane/northbound/internal/limiter"
)

// handshaker is gRPC's TLS, whose calls can also reach their socket. It keeps from gRPC
// the connections of nodes that come to join.
type handshaker struct {
	credentials.TransportCredentials
	joins *joins
}

// A connection is the AuthInfo of every call's peer.
type connection struct {
	credentials.TLSInfo
	socket *limiter.Conn
}

func (h handshaker) ServerHandshake(socket net.Conn) (net.Conn, credentials.AuthInfo, error) {
	secured, info, err := h.TransportCredentials.ServerHandshake(socket)
	if err != nil {
		return nil, nil, err
	}

	over := connection{TLSInfo: info.(credentials.TLSInfo), socket: socket.(*limiter.Conn)}
	if over.State.NegotiatedProtocol == joinwire.Protocol {
		h.joins.serve(secured, over)
		return nil, nil, credentials.ErrConnDispatched
	}
	return secured, over, nil
}

// A caller is one whom the gate has let in.
type caller struct {
	login auth.Login
	// user is what the login gave when the call began. It chooses the quota.
	user   auth.Identity
	socket *limiter.Conn
}

type callerKey struct{}

func callerOf(ctx context.Context) caller { return ctx.Value(callerKey{}).(caller) }

// whileLoggedIn returns a context that ends, with the refusal as its cause, when
// the login no longer holds. If done does not follow soon, the call is waiting
// for its client, which then loses its connection.
func (c caller) whileLoggedIn(ctx context.Context) (_ context.Context, done func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	finished := make(chan struct{})

	unwatch := c.login.Watch(func(_ auth.Identity, err error) {
		if err == nil {
			return
		}
		cancel(loginStatus(err))
		go func() {
			select {
			case <-finished:
			case <-time.After(lingerTimeout):
				_ = c.socket.Close()
			}
		}()
	})

	return ctx, func() {
		unwatch()
		close(finished)
		cancel(nil)
	}
}
