// Package pki makes a certificate authority and the certificates that it signs.
// It never overwrites a key.
package pki

import (
	"cmp"
	"crypto"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/process/userfile"
	"github.com/rackvane/rackvane/internal/text/pattern"
)

const (
	authorityName       = "ca"
	authorityCommonName = "rackvane CA"
	authorityLife       = 20 * 365 * 24 * time.Hour
	clockSlack          = time.Hour
	nodesFolder         = "nodes"
)

// ErrNoAuthority means that a folder has neither file of an authority.
var ErrNoAuthority = errors.New("no certificate authority")

var hostName = pattern.New(`^[A-Za-z0-9][A-Za-z0-9._-]{0,252}$`)

// An Authority signs certificates, and keeps them in its folder.
type Authority struct {
	dir         string
	certificate *x509.Certificate
	key         crypto.PrivateKey
	forNodes    bool
}

// Nodes returns the authority as it deals with nodes. Their certificates are for
// server use alone, so whatever a node is called, nothing that checks a client's
// certificate takes it for a user. Their files are in a folder of their own, so a
// node and a user of one name never share a key.
func (a *Authority) Nodes() *Authority {
	nodes := *a
	nodes.forNodes = true
	return &nodes
}

// folder returns where the holders' files are.
func (a *Authority) folder() string {
	if a.forNodes {
		return filepath.Join(a.dir, nodesFolder)
	}
	return a.dir
}

// Load returns the authority in dir.
func Load(dir string) (*Authority, error) {
	a := &Authority{dir: dir}
	files := a.Files(authorityName)
	if a.Existing(authorityName) == "" {
		return nil, fmt.Errorf("%s has %w", dir, ErrNoAuthority)
	}

	pair, err := tls.LoadX509KeyPair(files.Cert, files.Key)
	if err != nil {
		return nil, fmt.Errorf("the authority in %s: %w; put back both %s and %s, or use another folder", dir, err, files.Cert, files.Key)
	}
	a.certificate, a.key = pair.Leaf, pair.PrivateKey
	return a, nil
}

// Open is Load, but makes the authority in a folder that never had one.
func Open(dir string) (*Authority, error) {
	if a, err := Load(dir); !errors.Is(err, ErrNoAuthority) {
		return a, err
	}
	if orphan := cmp.Or(findIssued(dir), findIssued(filepath.Join(dir, nodesFolder))); orphan != "" {
		return nil, fmt.Errorf("the authority that signed %s is gone from its folder; put back ca.pem and ca.key, or use another folder for a new one", orphan)
	}

	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}

	a := &Authority{dir: dir}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: authorityCommonName},
		IsCA:    true, BasicConstraintsValid: true, MaxPathLen: 1, // For a Signer.
		KeyUsage: x509.KeyUsageCertSign,
	}

	key, err := createKey(a.Files(authorityName).Key)
	if err != nil {
		return nil, err
	}
	a.certificate, a.key = template, key // It signs itself.
	if err := a.sign(a.Files(authorityName).Cert, template, key, authorityLife); err != nil {
		return nil, err
	}
	return Load(dir)
}

// findIssued returns a certificate in dir that an authority of ours signed, or "".
func findIssued(dir string) string {
	entries, _ := os.ReadDir(dir) // A folder that is not there has none.
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if filepath.Ext(path) != ".pem" {
			continue
		}
		if certificate, err := readCertificate(path); err == nil && certificate.Issuer.CommonName == authorityCommonName {
			return path
		}
	}
	return ""
}

// Files returns the paths of a name's certificate, its key and the authority.
func (a *Authority) Files(name string) rackvane.TLS {
	return rackvane.TLS{
		Cert: filepath.Join(a.folder(), name+".pem"),
		Key:  filepath.Join(a.folder(), name+".key"),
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

// Existing returns the path of a name's certificate or else of its key, or "" if
// the folder has neither. A link to a disk that is away counts as a file.
func (a *Authority) Existing(name string) string {
	files := a.Files(name)
	for _, path := range []string{files.Cert, files.Key} {
		if _, err := os.Lstat(path); err == nil {
			return path
		}
	}
	return ""
}

// Hosts returns those in a name's present certificate that Issue does not add by itself.
func (a *Authority) Hosts(name string) ([]string, error) {
	certificate, err := readCertificate(a.Files(name).Cert)
	if err != nil {
		return nil, err
	}
	return statedHosts(certificate, name), nil
}

func statedHosts(certificate *x509.Certificate, name string) []string {
	hosts := certificate.DNSNames
	for _, ip := range certificate.IPAddresses {
		hosts = append(hosts, ip.String())
	}
	return slices.DeleteFunc(hosts, func(host string) bool { return slices.Contains(impliedHosts(name), host) })
}

func impliedHosts(name string) []string { return []string{name, "localhost", "127.0.0.1", "::1"} }

// Issue writes a certificate whose common name is name, for server use and, unless
// it is a node's, for client use. It is valid for that name, for the hosts and for
// loopback. It is for the name's key, which Issue makes if there is none.
func (a *Authority) Issue(name string, hosts []string, life time.Duration) (rackvane.TLS, error) {
	if err := Check(name, hosts); err != nil {
		return rackvane.TLS{}, err
	}

	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: name},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	if !a.forNodes {
		template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageClientAuth)
	}

	for _, host := range append(impliedHosts(name), hosts...) {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}

	if err := os.MkdirAll(a.folder(), 0o700); err != nil {
		return rackvane.TLS{}, err
	}

	files := a.Files(name)
	key, err := OpenKey(files.Key)
	if err != nil {
		return rackvane.TLS{}, err
	}
	return files, a.sign(files.Cert, template, key, life)
}

// sign writes the certificate of a holder's key.
func (a *Authority) sign(path string, template *x509.Certificate, holder crypto.Signer, life time.Duration) error {
	template.NotBefore, template.NotAfter = time.Now().Add(-clockSlack), time.Now().Add(life)
	der, err := x509.CreateCertificate(rand.Reader, template, a.certificate, holder.Public(), a.key)
	if err != nil {
		return err
	}
	return userfile.Write(path, encodePEM(der), 0o644)
}
