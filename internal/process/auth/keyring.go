package auth

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/rackvane/rackvane"
)

// A Keyring holds the certificates and users now in force.
type Keyring struct {
	current atomic.Pointer[credentials]

	mu      sync.Mutex
	reviews map[*func()]struct{}
}

type credentials struct {
	certificates []tls.Certificate
	authorities  *x509.CertPool
	accounts     map[string]account
}

// NewKeyring reads the files that the settings name.
func NewKeyring(files rackvane.TLS, users []rackvane.User) (*Keyring, error) {
	k := new(Keyring)
	if err := k.Reload(files, users); err != nil {
		return nil, err
	}
	return k, nil
}

// Reload replaces the certificates and users, or on an error keeps them all. What
// is open has been judged by the new ones when it returns.
func (k *Keyring) Reload(files rackvane.TLS, users []rackvane.User) (err error) {
	const remedy = "correct the path, or make certificates with 'rackvane pki'"
	loaded := new(credentials)
	if (files.Cert == "") != (files.Key == "") {
		return errors.New("tls.cert and tls.key go together; set both")
	}
	if files.Cert != "" {
		certificate, err := tls.LoadX509KeyPair(files.Cert, files.Key)
		if err != nil {
			return fmt.Errorf("tls.cert %s and tls.key: %w; %s", files.Cert, err, remedy)
		}
		loaded.certificates = []tls.Certificate{certificate}
	} else if old := k.current.Load(); old != nil && old.certificates != nil {
		return errors.New("tls.cert cannot be taken away while running; restart instead")
	}
	if files.CA != "" {
		pem, err := os.ReadFile(files.CA)
		if err != nil {
			return fmt.Errorf("tls.ca: %w; %s", err, remedy)
		}
		loaded.authorities = x509.NewCertPool()
		if !loaded.authorities.AppendCertsFromPEM(pem) {
			return fmt.Errorf("tls.ca: %s holds no PEM certificate; %s", files.CA, remedy)
		}
	}
	if loaded.accounts, err = loadAccounts(users); err != nil {
		return err
	}
	k.current.Store(loaded)

	k.mu.Lock()
	reviews := slices.Collect(maps.Keys(k.reviews))
	k.mu.Unlock()
	for _, review := range reviews {
		(*review)()
	}
	return nil
}

// watch calls review now and in each reload, until stop is called.
func (k *Keyring) watch(review func()) (stop func()) {
	k.mu.Lock()
	if k.reviews == nil {
		k.reviews = map[*func()]struct{}{}
	}
	k.reviews[&review] = struct{}{}
	k.mu.Unlock()

	review()
	return func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		delete(k.reviews, &review)
	}
}

// ServerTLS returns a listener's configuration, which follows reloads. A
// connection that is a Conn is closed once its client's certificate is no longer
// trusted. It fails if there is no certificate.
func (k *Keyring) ServerTLS(protocols ...string) (*tls.Config, error) {
	if k.current.Load().certificates == nil {
		return nil, errors.New("TLS needs tls.cert and tls.key; make them with 'rackvane pki'")
	}
	return &tls.Config{
		MinVersion: tls.VersionTLS12,
		NextProtos: protocols,
		GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
			now := k.current.Load()
			config := &tls.Config{MinVersion: tls.VersionTLS12, NextProtos: protocols, Certificates: now.certificates}
			if now.authorities != nil {
				config.ClientAuth, config.ClientCAs = tls.VerifyClientCertIfGiven, now.authorities
			}
			if conn, ok := hello.Conn.(Conn); ok {
				config.VerifyConnection = func(state tls.ConnectionState) error {
					k.watchClient(conn, state)
					return nil
				}
			}
			return config, nil
		},
	}, nil
}

// ClientTLS returns the configuration for one connection. An empty serverName
// leaves the dialler to take it from the address.
func (k *Keyring) ClientTLS(serverName string) *tls.Config {
	now := k.current.Load()
	return &tls.Config{
		MinVersion:   tls.VersionTLS12,
		ServerName:   serverName,
		Certificates: now.certificates,
		RootCAs:      now.authorities,
	}
}
