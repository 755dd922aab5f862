package gnmi

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/tap"

	"github.com/rackvane/rackvane/internal/process/auth"
	"github.com/rackvane/rackvane/internal/wire/gnmiwire"
	"github.com/rackvane/rackvane/northbound/internal/limiter"
)

// peerCallers share one quota of connections, under a name that no user can have.
var peerCallers = auth.Identity{Name: "", Admin: true}

// A gate decides on a call from its headers, before its request is read.
type gate struct {
	keyring *auth.Keyring
	peers   *gnmiwire.PeerService
	log     *slog.Logger
	warning rate.Sometimes
	logins  *limiter.Logins

	mu    sync.Mutex
	calls map[string]*rate.Limiter
}

func newGate(cfg Config) *gate {
	return &gate{
		keyring: cfg.Keyring,
		peers:   cfg.PeerService,
		log:     cfg.Log,
		warning: rate.Sometimes{Interval: 10 * time.Second},
		logins:  limiter.NewLogins(),
		calls:   map[string]*rate.Limiter{},
	}
}

func (g *gate) admit(ctx context.Context, call *tap.Info) (context.Context, error) {
	from, _ := peer.FromContext(ctx)
	over, _ := from.AuthInfo.(connection)
	if g.peers.Has(call.FullMethodName) {
		return g.admitPeer(ctx, call, over)
	}

	who, err := g.login(over, call.Header)
	if err != nil {
		g.warning.Do(func() { g.log.Warn("gnmi: refused a login", "from", from.Addr, "reason", err) })
		return ctx, loginStatus(err)
	}

	if !over.socket.Claim(who.user) {
		return ctx, overQuota(maxConnectionsPerUser, "connections")
	}
	if !g.allowCall(who.user) {
		return ctx, status.Errorf(codes.ResourceExhausted, "a user may make %d calls a second; slow down, or subscribe", callsPerSecond)
	}
	return context.WithValue(ctx, callerKey{}, who), nil
}

func (g *gate) admitPeer(ctx context.Context, call *tap.Info, over connection) (context.Context, error) {
	if err := g.keyring.Trusts(&over.State); err != nil {
		return ctx, loginStatus(err)
	}
	ctx, err := g.peers.Admit(ctx, call)
	if err == nil && !over.socket.Claim(peerCallers) {
		err = overQuota(maxConnectionsPerUser, "connections")
	}
	return ctx, err
}

// login goes by the password if one is given, and else by the certificate.
func (g *gate) login(over connection, header metadata.MD) (who caller, err error) {
	who.socket = over.socket
	if name, password, given := passwordIn(header); given {
		who.login = g.keyring.ByPassword(name, password)
		who.user, err = g.logins.Try(over.socket.RemoteAddr().String(), name, who.login)
	} else {
		who.login = g.keyring.ByCertificate(&over.State)
		who.user, err = who.login.Identity()
	}
	return who, err
}

func (g *gate) allowCall(user auth.Identity) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.calls[user.Name] == nil {
		g.calls[user.Name] = rate.NewLimiter(callsPerSecond, 2*callsPerSecond)
	}
	return g.calls[user.Name].Allow()
}

func loginStatus(err error) error {
	if errors.Is(err, limiter.ErrTooManyFailures) {
		return status.Error(codes.ResourceExhausted, err.Error())
	}
	return status.Error(codes.Unauthenticated, err.Error())
}

func passwordIn(header metadata.MD) (name, password string, ok bool) {
	names, passwords := header.Get("username"), header.Get("password")
	if len(names) == 0 || len(passwords) == 0 {
		return "", "", false
	}
	return names[0], passwords[0], passwords[0] != ""
}
