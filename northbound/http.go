package northbound

import (
	"cmp"
	"errors"
	"fmt"
	"net"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/process/listen"
	"github.com/rackvane/rackvane/northbound/internal/web"
)

const defaultMaxSeries = 200_000

func openHTTP(cfg rackvane.Common, env shared) (service, error) {
	if cfg.HTTP.Listen == "" {
		return nil, nil
	}
	if cfg.HTTP.MaxSeries < 0 {
		return nil, errors.New("http.max-series is negative; give a number of series, or leave it out")
	}
	listener, err := listen.TCP("http.listen", cfg.HTTP.Listen)
	if err != nil {
		return nil, err
	}

	exposed := !listener.Addr().(*net.TCPAddr).IP.IsLoopback()
	served := web.Config{
		Role: env.Role, Name: env.Name, Store: env.Store, Keyring: env.keyring, Log: env.log,
		Login:     exposed || cfg.HTTP.Login,
		MaxSeries: cmp.Or(cfg.HTTP.MaxSeries, defaultMaxSeries),
	}
	if exposed || (cfg.HTTP.Login && !cfg.HTTP.Plaintext) {
		if served.TLS, err = env.keyring.ServerTLS("http/1.1"); err != nil {
			_ = listener.Close()
			return nil, fmt.Errorf("http is plain only on loopback, without http.login or with http.plaintext: %w", err)
		}
	}
	return web.New(listener, served), nil
}
