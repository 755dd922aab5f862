// Package pki makes a certificate authority and the certificates that it signs.
package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"github.com/rackvane/rackvane/internal/auth"
)

const (
	authorityName = "ca"
	authorityLife = 20 * 365 * 24 * time.Hour
	clockSlack    = time.Hour
)

var hostName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,252}$`)

// An Authority signs certificates, and keeps them in its folder.
type Authority struct {
	dir         string
	certificate *x509.Certificate
	key         crypto.PrivateKey
}

// Open returns the authority in dir, which it makes if there is none.
func Open(dir string) (*Authority, error) {
	a := &Authority{dir: dir}
	files := a.Files(authorityName)
	if _, err := os.Stat(files.Cert); errors.Is(err, fs.ErrNotExist) {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, err
		}
		template := &x509.Certificate{
			Subject: pkix.Name{CommonName: "rackvane CA"},
			IsCA:    true, BasicConstraintsValid: true, MaxPathLenZero: true,
			KeyUsage: x509.KeyUsageCertSign,
		}
		if err := a.sign(files, template, authorityLife); err != nil {
			return nil, err
		}
	}
	pair, err := tls.LoadX509KeyPair(files.Cert, files.Key)
	if err != nil {
		return nil, fmt.Errorf("the authority in %s: %w; restore its files, or use another folder", dir, err)
	}
	a.certificate, a.key = pair.Leaf, pair.PrivateKey
	return a, nil
}

// Files returns the paths of a name's certificate, its key and the authority.
func (a *Authority) Files(name string) auth.TLS {
	return auth.TLS{
		Cert: filepath.Join(a.dir, name+".pem"),
		Key:  filepath.Join(a.dir, name+".key"),
		CA:   filepath.Join(a.dir, authorityName+".pem"),
	}
}

// Check reports whether Issue would take a name and its hosts.
func Check(name string, hosts []string) error {
	if !hostName.MatchString(name) || strings.EqualFold(name, authorityName) {
		return fmt.Errorf("%q cannot name a certificate; use letters, digits, '.', '_' and '-', and not %q", name, authorityName)
	}
	for _, host := range hosts {
		if net.ParseIP(host) == nil && !hostName.MatchString(strings.TrimPrefix(host, "*.")) {
			return fmt.Errorf("%q is no host name or IP address; give one without a port", host)
		}
	}
	return nil
}

// Issue writes a certificate, for server and client use, whose common name is
// name. It is valid for that name, for the hosts and for loopback.
func (a *Authority) Issue(name string, hosts []string, life time.Duration) (auth.TLS, error) {
	if err := Check(name, hosts); err != nil {
		return auth.TLS{}, err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: name},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	for _, host := range append([]string{name, "localhost", "127.0.0.1", "::1"}, hosts...) {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return a.Files(name), a.sign(a.Files(name), template, life)
}

// sign writes a new key and its certificate. The first one signs itself.
func (a *Authority) sign(files auth.TLS, template *x509.Certificate, life time.Duration) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-clockSlack), time.Now().Add(life)
	parent, signer := a.certificate, a.key
	if parent == nil {
		parent, signer = template, key
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer)
	if err != nil {
		return err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}
	if err := writePEM(files.Key, "PRIVATE KEY", private, 0o600); err != nil {
		return err
	}
	return writePEM(files.Cert, "CERTIFICATE", certificate, 0o644)
}

func writePEM(path, kind string, der []byte, mode fs.FileMode) error {
	return renameio.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), mode)
}
