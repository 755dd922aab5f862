package northbound

import (
	"cmp"
	"errors"
	"fmt"
	"net"

	"github.com/rackvane/rackvane/internal/process/listen"
	"github.com/rackvane/rackvane/northbound/internal/web"
)

// HTTPConfig holds the settings of the HTTP server.
type HTTPConfig struct {
	// Listen is HOST:PORT. On loopback the server speaks plain HTTP and asks for
	// no login; anywhere else it has the TLS and the users of gNMI.
	Listen string `mapstructure:"listen"`
	// Login turns TLS and the login on for loopback too.
	Login bool `mapstructure:"login"`
	// Plaintext leaves TLS out of that login, so that a browser needs no authority.
	// It has no effect off loopback.
	Plaintext bool `mapstructure:"plaintext"`
	// MaxSeries is the most series that one table may bring to /metrics. The
	// default is 200,000.
	MaxSeries int `mapstructure:"max-series"`
}

const defaultMaxSeries = 200_000

func openHTTP(cfg Config, env shared) (service, error) {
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
