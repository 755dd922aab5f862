// Package netconf serves a store over NETCONF (RFC 6241) and SSH (RFC 6242).
package netconf

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/rackvane/rackvane/internal/process/auth"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/northbound/internal/datastore"
	"github.com/rackvane/rackvane/northbound/internal/limiter"
	"github.com/rackvane/rackvane/northbound/internal/live"
)

// The server's limits, beside netconfwire's on depth and elements.
const (
	maxSessionsPerUser  = 64
	maxAnonymous        = 256 // Connections that have not yet logged in.
	maxAnonymousPerHost = 64
	loginsPerSecond     = 100 // From each host, with a burst of twice that, like requests.
	requestsPerSecond   = 500 // In each session.
	maxHelloBytes       = 64 << 10
	maxRequestBytes     = 1 << 20
	maxFilterElements   = 1000

	loginTimeout       = 30 * time.Second // From connecting to the end of the hello.
	writeTimeout       = 30 * time.Second // For a client to take one piece of output.
	defaultIdleTimeout = 10 * time.Minute
	lingerTimeout      = 2 * time.Second // For a client to read its last reply and hang up.
	acceptPause        = 100 * time.Millisecond
)

// Config is what a Server needs.
type Config struct {
	Store     *mib.Store
	Sampler   live.Sampler
	Datastore *datastore.Datastore
	Keyring   *auth.Keyring
	HostKey   ssh.Signer
	// Networks adds the RFC 8345 view of /topology.
	Networks bool
	// Schemas may hold the text of the IETF's modules, or be nil.
	Schemas fs.FS
	// IdleTimeout ends a session that has no subscription and sends no request.
	IdleTimeout time.Duration
	Log         *slog.Logger
}

// A Server serves NETCONF, one session to a connection.
type Server struct {
	Config
	listener net.Listener
	library  *library
	ssh      ssh.ServerConfig
	arrivals *limiter.Rate
	logins   *limiter.Logins
	lastID   atomic.Uint32

	mu       sync.Mutex
	sessions map[datastore.Session]*session
}

// New returns a server that will accept from listener.
func New(cfg Config, listener net.Listener) (*Server, error) {
	modules, err := newLibrary(cfg.Networks, cfg.Schemas)
	if err != nil {
		return nil, err
	}
	if cfg.IdleTimeout == 0 {
		cfg.IdleTimeout = defaultIdleTimeout
	}

	s := &Server{
		Config: cfg,
		listener: limiter.Connections(listener, limiter.Limits{
			Anonymous:        maxAnonymous,
			AnonymousPerHost: maxAnonymousPerHost,
			PerUser:          maxSessionsPerUser,
		}),
		library:  modules,
		arrivals: limiter.NewRate(loginsPerSecond, 2*loginsPerSecond),
		logins:   limiter.NewLogins(),
		sessions: map[datastore.Session]*session{},
	}

	s.ssh = ssh.ServerConfig{ServerVersion: "SSH-2.0-rackvane", PasswordCallback: s.checkPassword, PublicKeyCallback: s.checkKey}
	s.ssh.AddHostKey(cfg.HostKey)
	return s, nil
}

// Addr returns where the server listens.
func (s *Server) Addr() net.Addr { return s.listener.Addr() }

// Close frees the address and ends every connection.
func (s *Server) Close() error { return s.listener.Close() }

// Run serves until ctx ends, and returns once every session has.
func (s *Server) Run(ctx context.Context) error {
	s.Log.Info("NETCONF host key", "fingerprint", ssh.FingerprintSHA256(s.HostKey.PublicKey()))
	var connections sync.WaitGroup
	defer connections.Wait()
	defer context.AfterFunc(ctx, func() { _ = s.Close() })()

	for {
		conn, err := s.listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return nil
		case err != nil: // Out of descriptors, as a rule; that passes.
			s.Log.Warn("NETCONF cannot accept a connection", "error", err)
			time.Sleep(acceptPause)
		case s.arrivals.Allow(conn.RemoteAddr().String(), ""):
			connections.Go(func() { s.serve(conn.(*limiter.Conn)) })
		default:
			// RFC 4253, 4.2 lets a line precede the version, and clients show it.
			_, _ = conn.Write([]byte("too many NETCONF connections; try again later\r\n"))
			_ = conn.Close()
		}
	}
}

func hostOf(conn net.Conn) string {
	host, _, _ := net.SplitHostPort(conn.RemoteAddr().String())
	return host
}

func (s *Server) serve(conn *limiter.Conn) {
	ctx, hangUp := conn.Context(), func() { _ = conn.Close() }
	defer hangUp()
	deadline := time.AfterFunc(loginTimeout, hangUp)
	defer deadline.Stop()

	login, channel, err := s.login(conn)
	if err != nil {
		s.Log.Debug("NETCONF login failed", "from", conn.RemoteAddr(), "error", err)
		return
	}

	begun := s.newSession(login, hostOf(conn), channel, hangUp)
	s.mu.Lock()
	s.sessions[begun.id] = begun
	s.mu.Unlock()
	err = begun.run(ctx, deadline)
	s.Log.Debug("NETCONF session ended", "session", begun.id, "user", begun.user, "error", err)

	// Closing a socket that has unread input could destroy the last reply.
	deadline.Reset(lingerTimeout)
	var exit struct{ Status uint32 }
	if err != nil {
		exit.Status = 1
	}
	_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(exit))
	_ = channel.Close()
	<-ctx.Done()
}
