// Package web serves a store over HTTP, read-only: probes, Prometheus metrics,
// service discovery and, where there is a topology, the live page and the JSON API.
package web

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/process/auth"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/northbound/internal/dashboard"
	"github.com/rackvane/rackvane/northbound/internal/httpapi"
	"github.com/rackvane/rackvane/northbound/internal/limiter"
	"github.com/rackvane/rackvane/northbound/internal/live"
	"github.com/rackvane/rackvane/yang"
)

// Config says what a Server serves, and to whom.
type Config struct {
	// Role is "agent", "collector" or "controller".
	Role, Name string
	Store      *mib.Store
	Sampler    live.Sampler
	// TLS is nil for plain HTTP, and Login false to let everyone in. Both are for
	// loopback alone.
	TLS     *tls.Config
	Login   bool
	Keyring *auth.Keyring
	// MaxSeries is the most series that one table may bring to a scrape.
	MaxSeries int
	Log       *slog.Logger
}

// A Server answers HTTP requests on one listener.
type Server struct {
	cfg      Config
	listener net.Listener
	http     *http.Server
	wasReady atomic.Bool
}

// New returns a server that owns the listener.
func New(listener net.Listener, cfg Config) *Server {
	listener = limiter.Connections(listener, limiter.Limits{
		Anonymous:        maxAnonymous,
		AnonymousPerHost: maxAnonymousPerHost,
		PerUser:          maxConnectionsPerUser,
	})

	s := &Server{cfg: cfg, listener: listener}
	if cfg.TLS != nil {
		s.listener = tls.NewListener(listener, cfg.TLS)
	}

	s.http = &http.Server{
		Handler:           s.routes(),
		ConnContext:       withSocket,
		MaxHeaderBytes:    maxHeaderBytes,
		ReadHeaderTimeout: readTimeout,
		ReadTimeout:       readTimeout,
		WriteTimeout:      writeTimeout,
		IdleTimeout:       idleTimeout,
		// Anyone who can connect can fail a handshake, so that must not fill the log.
		ErrorLog: slog.NewLogLogger(cfg.Log.Handler(), slog.LevelDebug),

		DisableGeneralOptionsHandler: true,
	}
	return s
}

func (s *Server) routes() http.Handler {
	private := http.NewServeMux()
	private.Handle("/metrics", newMetrics(s.cfg, s.ready))
	private.Handle("/discovery", atMost(maxScrapes, s.onceReady(s.serveDiscovery)))
	if s.cfg.Role == "agent" {
		private.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintln(w, "A rackvane agent serves /metrics, /healthz and /readyz. The map is on its collector.")
		})
		private.HandleFunc(httpapi.Root, func(w http.ResponseWriter, _ *http.Request) {
			httpapi.WriteError(w, http.StatusNotFound, &api.Error{Code: api.ErrWrongServer, Message: "an agent has no API; ask its collector"})
		})
	} else {
		views := http.NewServeMux()
		views.Handle("/", dashboard.New(s.cfg.Role, s.cfg.Name, s.cfg.Store))
		views.Handle(httpapi.Root, inTurns(maxAnswers, httpapi.New(s.cfg.Store)))
		private.Handle("/", atMost(maxViews, views))
	}

	public := http.NewServeMux()
	public.HandleFunc("/healthz", serveOK)
	public.Handle("/readyz", s.onceReady(serveOK))
	public.Handle("/", usersOnly(private))
	return newGate(s.cfg).guard(public)
}

// Addr returns the bound address.
func (s *Server) Addr() net.Addr { return s.listener.Addr() }

// Run serves until ctx ends.
func (s *Server) Run(ctx context.Context) error {
	s.http.BaseContext = func(net.Listener) context.Context { return ctx }
	defer context.AfterFunc(ctx, func() { _ = s.http.Close() })()

	if err := s.http.Serve(s.listener); ctx.Err() == nil {
		return fmt.Errorf("http: %w", err)
	}
	return nil
}

// Close frees the address and ends every connection.
func (s *Server) Close() error {
	_ = s.http.Close() // It knows the listener only once Run has begun.
	return s.listener.Close()
}

func serveOK(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") }

// onceReady refuses requests until the first picture is complete. Prometheus
// then keeps the targets that it has, where part of a list would replace them.
func (s *Server) onceReady(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !s.ready() {
			w.Header().Set("Retry-After", "1")
			http.Error(w, "starting: the first reading is not complete", http.StatusServiceUnavailable)
			return
		}
		next(w, r)
	}
}

// ready reports whether an agent has published its tree, or a collector has ended
// its first survey. It then stays ready: a target that fails is news to be served.
func (s *Server) ready() bool {
	if s.wasReady.Load() {
		return true
	}

	own := s.cfg.Store.Snapshot(mib.Self)
	if mib.Get(own, &yang.ComputeLocal{}) == nil && !mib.Get(own, &yang.TopologySurvey{}).GetComplete() {
		return false
	}
	s.wasReady.Store(true)
	return true
}
