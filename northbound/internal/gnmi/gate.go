package gnmi

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/tap"

	"github.com/rackvane/rackvane/internal/auth"
	"github.com/rackvane/rackvane/northbound/internal/ration"
)

// A gate decides on a call from its headers, before its request is read.
type gate struct {
	keyring *auth.Keyring
	log     *slog.Logger
	warning rate.Sometimes
	guesses *ration.Meter

	mu    sync.Mutex
	calls map[string]*rate.Limiter
}

func newGate(keyring *auth.Keyring, log *slog.Logger) *gate {
	return &gate{
		keyring: keyring, log: log,
		warning: rate.Sometimes{Interval: 10 * time.Second},
		calls:   map[string]*rate.Limiter{},
		guesses: ration.NewGuessMeter(),
	}
}

type callerKey struct{}

// callerOf returns the user whom the gate let in.
func callerOf(ctx context.Context) auth.Identity {
	user, _ := ctx.Value(callerKey{}).(auth.Identity)
	return user
}

func (g *gate) admit(ctx context.Context, call *tap.Info) (context.Context, error) {
	from, _ := peer.FromContext(ctx)
	g.mu.Lock()
	defer g.mu.Unlock()
	user, err := g.login(from, call.Header)
	if err != nil {
		g.warning.Do(func() {
			g.log.Warn("gnmi: refused a login", "from", from.Addr, "reason", status.Convert(err).Message())
		})
		return ctx, err
	}
	if g.calls[user.Name] == nil {
		g.calls[user.Name] = rate.NewLimiter(callsPerSecond, 2*callsPerSecond)
	}
	if !g.calls[user.Name].Allow() {
		return ctx, status.Errorf(codes.ResourceExhausted, "a user may make %d calls a second; slow down, or subscribe", callsPerSecond)
	}
	return context.WithValue(ctx, callerKey{}, user), nil
}

// login is identify for a new call, which may be a guess.
func (g *gate) login(from *peer.Peer, header metadata.MD) (user auth.Identity, err error) {
	if _, _, ok := passwordIn(header); !ok {
		return g.identify(from, header)
	}
	heard := g.guesses.Try(from.Addr.String(), func() bool {
		user, err = g.identify(from, header)
		return err == nil
	})
	if !heard {
		err = status.Error(codes.ResourceExhausted, "too many wrong passwords from this address; wait a few seconds")
	}
	return user, err
}

// identify goes by the password if one is given, and else by the certificate.
func (g *gate) identify(from *peer.Peer, header metadata.MD) (auth.Identity, error) {
	if name, password, ok := passwordIn(header); ok {
		if user, ok := g.keyring.ByPassword(name, password); ok {
			return user, nil
		}
		return auth.Identity{}, status.Error(codes.Unauthenticated, "wrong username or password; check users in the server's settings")
	}
	info, _ := from.AuthInfo.(credentials.TLSInfo)
	if user, ok := g.keyring.ByCertificate(&info.State); ok {
		return user, nil
	}
	if chains := info.State.VerifiedChains; len(chains) > 0 {
		return auth.Identity{}, status.Errorf(codes.Unauthenticated,
			"the certificate's name %.64q is not a user; add it to users in the server's settings", chains[0][0].Subject.CommonName)
	}
	return auth.Identity{}, status.Error(codes.Unauthenticated,
		"no credentials; give a certificate signed by the server's tls.ca, or a username and password")
}

func passwordIn(header metadata.MD) (name, password string, ok bool) {
	names, passwords := header.Get("username"), header.Get("password")
	if len(names) == 0 || len(passwords) == 0 {
		return "", "", false
	}
	return names[0], passwords[0], passwords[0] != ""
}
