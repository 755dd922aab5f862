package auth

import (
	"cmp"
	"container/list"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/faults"
	"github.com/rackvane/rackvane/internal/process/pki"
)

// ErrNoCertificate refuses a listener that needs TLS in a process without an identity.
var ErrNoCertificate = errors.New("TLS needs tls.cert and tls.key; make them with 'rackvane pki'")

// A Keyring holds the certificates and users now in force.
type Keyring struct {
	current atomic.Pointer[credentials]

	mu      sync.Mutex
	reviews list.List // Of func(), oldest first.
}

type credentials struct {
	certificates []tls.Certificate
	authorities  *x509.CertPool
	// ofTargets are the authorities, and those that vouch for targets alone.
	ofTargets *x509.CertPool
	accounts  map[string]account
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
func (k *Keyring) Reload(files rackvane.TLS, users []rackvane.User) error {
	loaded, err := load(files, users)
	if err != nil {
		return err
	}
	if old := k.current.Load(); old != nil && old.certificates != nil && loaded.certificates == nil {
		return errors.New("tls.cert cannot be taken away while running; restart instead")
	}
	k.current.Store(loaded)

	for _, review := range k.watchers() {
		review()
	}
	return nil
}

// load reads the files, and returns every fault in them and in the users.
func load(files rackvane.TLS, users []rackvane.User) (*credentials, error) {
	certificates, certificateErr := loadCertificate(files)
	authorities, authorityErr := loadAuthorities(nil, "tls.ca", files.CA)
	ofTargets, targetErr := loadAuthorities(authorities, "tls.target-ca", files.TargetCA)
	accounts, accountErr := loadAccounts(users)

	var found faults.List
	found.Add(certificateErr)
	found.Add(authorityErr)
	found.Add(targetErr)
	found.Add(accountErr)
	return &credentials{certificates: certificates, authorities: authorities, ofTargets: ofTargets, accounts: accounts}, found.Err()
}

const fileRemedy = "correct the path, or make certificates with 'rackvane pki'"

func loadCertificate(files rackvane.TLS) ([]tls.Certificate, error) {
	if (files.Cert == "") != (files.Key == "") {
		return nil, errors.New("tls.cert and tls.key go together; set both")
	}
	if files.Cert == "" {
		return nil, nil
	}

	certificate, err := tls.LoadX509KeyPair(files.Cert, files.Key)
	if err != nil {
		return nil, fmt.Errorf("tls.cert %s and tls.key: %w; %s", files.Cert, err, fileRemedy)
	}
	return []tls.Certificate{certificate}, nil
}

// loadAuthorities returns those in a file together with base, which it leaves as it is.
func loadAuthorities(base *x509.CertPool, setting, file string) (*x509.CertPool, error) {
	if file == "" {
		return base, nil
	}
	pem, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; %s", setting, err, fileRemedy)
	}

	authorities := cmp.Or(base, x509.NewCertPool()).Clone()
	if !authorities.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s: %s holds no PEM certificate; %s", setting, file, fileRemedy)
	}
	return authorities, nil
}

// watch calls review now and in each reload, until stop is called. A reload takes the
// oldest first, so a connection that is no longer trusted is closed before its calls are judged.
func (k *Keyring) watch(review func()) (stop func()) {
	k.mu.Lock()
	entry := k.reviews.PushBack(review)
	k.mu.Unlock()

	review()
	return func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.reviews.Remove(entry)
	}
}

func (k *Keyring) watchers() (reviews []func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for entry := k.reviews.Front(); entry != nil; entry = entry.Next() {
		reviews = append(reviews, entry.Value.(func()))
	}
	return reviews
}

// ServerTLS returns a listener's configuration, which follows reloads. A
// connection that is a Conn is closed once its client's certificate is no longer
// trusted. It fails if there is no certificate.
func (k *Keyring) ServerTLS(protocols ...string) (*tls.Config, error) {
	if k.current.Load().certificates == nil {
		return nil, ErrNoCertificate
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

// ClientTLS returns the configuration for one connection to a server that is no
// agent. An empty serverName leaves the dialler to take it from the address.
func (k *Keyring) ClientTLS(serverName string) *tls.Config {
	now := k.current.Load()
	return &tls.Config{
		MinVersion:   tls.VersionTLS12,
		ServerName:   serverName,
		Certificates: now.certificates,
		RootCAs:      now.authorities,
		VerifyConnection: func(state tls.ConnectionState) error {
			if pki.OfJoinedNode(state.VerifiedChains...) {
				return ErrJoinedNode
			}
			return nil
		},
	}
}

// TargetTLS is ClientTLS for a target, which may be a joined node, and for which more
// authorities may vouch.
func (k *Keyring) TargetTLS(serverName string) *tls.Config {
	config := k.ClientTLS(serverName)
	config.RootCAs, config.VerifyConnection = k.current.Load().ofTargets, nil
	return config
}
