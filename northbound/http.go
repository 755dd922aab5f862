package northbound

import (
	"cmp"
	"fmt"
	"net"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/faults"
	"github.com/rackvane/rackvane/internal/process/auth"
	"github.com/rackvane/rackvane/internal/process/listen"
	"github.com/rackvane/rackvane/northbound/internal/web"
)

const defaultMaxSeries = 200_000

var errHTTPNeedsTLS = fmt.Errorf("http is plain only on loopback, without http.login or with http.plaintext: %w", auth.ErrNoCertificate)

func needsTLS(c rackvane.HTTP, exposed bool) bool { return exposed || (c.Login && !c.Plaintext) }

func validateHTTP(cfg rackvane.Common) error {
	if cfg.HTTP.Listen == "" {
		return nil
	}

	var found faults.List
	if cfg.HTTP.MaxSeries < 0 {
		found.Addf("http.max-series is negative; give a number of series, or leave it out")
	}

	// An address that does not resolve is for the listener to explain.
	if namesNoCertificate(cfg) {
		at, err := net.ResolveTCPAddr("tcp", cfg.HTTP.Listen)
		if needsTLS(cfg.HTTP, err == nil && !at.IP.IsLoopback()) {
			found.Add(errHTTPNeedsTLS)
		}
	}
	return found.Err()
}

func openHTTP(cfg rackvane.Common, env shared) (service, error) {
	if cfg.HTTP.Listen == "" {
		return nil, nil
	}
	listener, err := listen.TCP("http.listen", cfg.HTTP.Listen)
	if err != nil {
		return nil, err
	}

	exposed := !listener.Addr().(*net.TCPAddr).IP.IsLoopback()
	served := web.Config{
		Role: env.Role, Name: env.Name, Store: env.Store, Sampler: env.Sampler, Keyring: env.keyring, Log: env.log,
		Login:     exposed || cfg.HTTP.Login,
		MaxSeries: cmp.Or(cfg.HTTP.MaxSeries, defaultMaxSeries),
	}
	if needsTLS(cfg.HTTP, exposed) {
		if served.TLS, err = env.keyring.ServerTLS("http/1.1"); err != nil {
			_ = listener.Close()
			return nil, errHTTPNeedsTLS
		}
	}
	return web.New(listener, served), nil
}
