package auth

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/rackvane/rackvane/internal/process/pki"
)

// ErrJoinedNode refuses a joined node's certificate wherever an agent is not what is expected.
var ErrJoinedNode = errors.New("the certificate is that of a node that has joined, and vouches for nothing but its agent")

// clockCheck bounds how long a step of the clock can hide an expiry.
const clockCheck = time.Minute

// chains are the ways from a peer's certificate to an authority, as a handshake
// verified them.
type chains = [][]*x509.Certificate

// A Conn is an accepted connection that tells when it has been closed.
type Conn interface {
	net.Conn
	// Context ends when the connection does.
	Context() context.Context
}

// Trusts returns nil if a client has shown a certificate that is still trusted,
// whether or not it is a user's.
func (k *Keyring) Trusts(state *tls.ConnectionState) error {
	return k.current.Load().trustClient(state.VerifiedChains)
}

// WatchServer calls hangUp, once, when a server's certificate expires or its
// authority is removed, unless stop was called before. hangUp must not block.
func (k *Keyring) WatchServer(state tls.ConnectionState, hangUp func(error)) (stop func()) {
	return k.watchPeer(state.VerifiedChains, func(c *credentials, verified chains) error { return trust(c.authorities, verified) }, hangUp)
}

// WatchTarget is WatchServer for a connection made with TargetTLS.
func (k *Keyring) WatchTarget(state tls.ConnectionState, hangUp func(error)) (stop func()) {
	return k.watchPeer(state.VerifiedChains, func(c *credentials, verified chains) error { return trust(c.ofTargets, verified) }, hangUp)
}

// watchClient closes a connection when its client's certificate expires or its
// authority is removed. A client that has another by then connects with that.
func (k *Keyring) watchClient(conn Conn, state tls.ConnectionState) {
	stop := k.watchPeer(state.VerifiedChains, (*credentials).trustClient, func(error) { _ = conn.Close() })
	context.AfterFunc(conn.Context(), stop)
}

func (k *Keyring) watchPeer(verified chains, judge func(*credentials, chains) error, hangUp func(error)) (stop func()) {
	if len(verified) == 0 {
		return func() {}
	}

	var (
		mu    sync.Mutex
		timer *time.Timer
		over  bool
	)
	review := func() {
		mu.Lock()
		defer mu.Unlock()
		if over {
			return
		}

		if err := judge(k.current.Load(), verified); err != nil {
			over = true
			hangUp(err)
			return
		}
		timer.Reset(untilNextExpiry(verified))
	}

	mu.Lock()
	timer = time.AfterFunc(clockCheck, review)
	mu.Unlock()
	unwatch := k.watch(review)

	return func() {
		unwatch()
		mu.Lock()
		defer mu.Unlock()
		over = true
		timer.Stop()
	}
}

func untilNextExpiry(verified chains) time.Duration {
	wait := clockCheck
	for _, certificate := range slices.Concat(verified...) {
		if left := time.Until(certificate.NotAfter); left >= 0 {
			wait = min(wait, left+time.Millisecond)
		}
	}
	return wait
}

// trustClient is trust, except that neither the system's authorities nor a collector's
// signer vouch for a client.
func (c *credentials) trustClient(verified chains) error {
	if len(verified) == 0 || c.authorities == nil {
		return ErrNoCredentials
	}
	if pki.OfJoinedNode(verified...) {
		return ErrJoinedNode
	}
	if err := trust(c.authorities, verified); err != nil {
		return fmt.Errorf("the certificate is no longer trusted: %w", err)
	}
	return nil
}

// trust returns nil if one of the chains still holds, and else an error of x509's.
func trust(authorities *x509.CertPool, verified chains) (err error) {
	for _, chain := range verified {
		if err = trustChain(authorities, chain); err == nil {
			break
		}
	}
	return err
}

// trustChain checks what can change after a handshake: the date, and the
// authorities. Verifying a certificate that is one of them costs no signature.
func trustChain(authorities *x509.CertPool, chain []*x509.Certificate) error {
	now := time.Now()
	for _, certificate := range chain {
		if now.After(certificate.NotAfter) {
			return x509.CertificateInvalidError{Cert: certificate, Reason: x509.Expired}
		}
	}

	_, err := chain[len(chain)-1].Verify(x509.VerifyOptions{
		Roots:     authorities,
		KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny},
	})
	return err
}
