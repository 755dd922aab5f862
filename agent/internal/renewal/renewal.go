// Package renewal replaces a joined node's certificate before it ends. The key stays.
package renewal

import (
	"context"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/faults"
	"github.com/rackvane/rackvane/internal/process/backoff"
	"github.com/rackvane/rackvane/internal/process/pki"
	"github.com/rackvane/rackvane/internal/process/userfile"
	"github.com/rackvane/rackvane/internal/wire/joinwire"
)

const (
	// minPause also bounds the renewals of a node whose clock is far ahead.
	minPause = time.Second
	// maxPause bounds how long a step of the clock, or a collector's return, goes unnoticed.
	maxPause = time.Hour
)

// Env is what a Renewer takes from its agent.
type Env struct {
	// Address is where the gNMI server is bound.
	Address string
	// Reload has the servers read their files again.
	Reload func(rackvane.Common) error
	Log    *slog.Logger
}

// A Renewer keeps tls.cert fresh.
type Renewer struct {
	env      Env
	reloaded chan struct{}

	mu      sync.Mutex // Orders the reloads.
	servers []string
	common  rackvane.Common
	// served is the last certificate that the renewer has had the servers take.
	served *x509.Certificate
}

// Validate returns every fault in the settings.
func Validate(cfg rackvane.Renewal, common rackvane.Common) error {
	var found faults.List
	if len(cfg.Servers) > 0 && (common.TLS.CA == "" || common.GNMI.Listen == "") {
		found.Addf("renewal needs tls and gnmi.listen; 'rackvane join' sets them")
	}
	for _, server := range cfg.Servers {
		if _, _, err := net.SplitHostPort(server); err != nil {
			found.Addf("renewal.servers: %q is not HOST:PORT", server)
		}
	}
	return found.Err()
}

// New returns a renewer for servers that have just taken these settings.
func New(cfg rackvane.Renewal, common rackvane.Common, env Env) *Renewer {
	return &Renewer{env: env, reloaded: make(chan struct{}, 1), servers: cfg.Servers, common: common}
}

// Reload gives the servers new settings and, if they take them, keeps those for a renewal.
func (r *Renewer) Reload(cfg rackvane.Renewal, common rackvane.Common) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := Validate(cfg, common); err != nil {
		return err
	}
	if err := r.env.Reload(common); err != nil {
		return err
	}

	r.servers, r.common = cfg.Servers, common
	select {
	case r.reloaded <- struct{}{}:
	default:
	}
	return nil
}

// Run renews until ctx ends. It never gives up: a certificate that has ended is renewed too.
func (r *Renewer) Run(ctx context.Context) error {
	retry := backoff.Backoff{Min: 2 * minPause, Max: maxPause}
	for {
		pause, err := r.step(ctx)
		switch {
		case ctx.Err() != nil:
			return nil
		case err != nil:
			retry.Max = r.longestRetry()
			pause = retry.Next()
			r.env.Log.Warn("the certificate is not renewed", "error", err, "next-try", pause.Round(time.Second))
		case pause > 0:
			retry.Reset()
		default: // The new one is due at once, so the pauses grow.
			pause = retry.Next()
		}

		select {
		case <-ctx.Done():
			return nil
		case <-r.reloaded:
		case <-time.After(min(pause, maxPause)):
		}
	}
}

// longestRetry leaves room for several tries between a certificate's renewal time and its end.
func (r *Renewer) longestRetry() time.Duration {
	const tries = 8

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.served == nil {
		return maxPause
	}
	room := r.served.NotAfter.Sub(pki.RenewalTime(r.served))
	return min(max(room/tries, 2*minPause), maxPause)
}

// step renews the certificate if it is due, and returns how long the next renewal is off.
func (r *Renewer) step(ctx context.Context) (time.Duration, error) {
	r.mu.Lock()
	servers, files := r.servers, r.common.TLS
	r.mu.Unlock()
	if len(servers) == 0 || r.env.Address == "" {
		return maxPause, nil
	}

	own, err := tls.LoadX509KeyPair(files.Cert, files.Key)
	if err != nil {
		return 0, err
	}
	if err := r.serve(own.Leaf); err != nil { // A repeat of join may have replaced it.
		return 0, err
	}
	if left := time.Until(pki.RenewalTime(own.Leaf)); left > 0 {
		return left, nil
	}

	chain, err := r.fetch(ctx, servers, own.PrivateKey.(crypto.Signer), files.CA)
	if err != nil {
		return 0, err
	}
	if err := userfile.Write(files.Cert, pki.EncodeCertificates(chain...), 0o644); err != nil {
		return 0, err
	}
	if err := r.serve(chain[0]); err != nil {
		return 0, err
	}

	r.env.Log.Info("certificate renewed", "ends", chain[0].NotAfter)
	return time.Until(pki.RenewalTime(chain[0])), nil
}

// serve puts in force the certificate that is stored.
func (r *Renewer) serve(stored *x509.Certificate) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if stored.Equal(r.served) {
		return nil
	}

	if err := r.env.Reload(r.common); err != nil {
		return fmt.Errorf("the servers do not take the one that is stored: %w", err)
	}
	r.served = stored
	return nil
}

// fetch returns a certificate from the first server that gives one.
func (r *Renewer) fetch(ctx context.Context, servers []string, key crypto.Signer, caFile string) (_ []*x509.Certificate, failures error) {
	authorities, err := pki.ReadCertificates(caFile)
	if err != nil {
		return nil, err
	}
	bound, err := netip.ParseAddrPort(r.env.Address)
	if err != nil {
		return nil, err
	}

	ask := func(server string) ([]*x509.Certificate, error) {
		call, err := joinwire.Dialer{Trusts: joinwire.Among(authorities), From: bound.Addr()}.Dial(ctx, server)
		if err != nil {
			return nil, err
		}
		defer call.Close()
		return call.Renew(key, bound.Port())
	}
	for _, server := range servers {
		chain, err := ask(server)
		if err == nil {
			return chain, nil
		}
		failures = errors.Join(failures, err)
	}
	return nil, failures
}
