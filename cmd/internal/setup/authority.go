package setup

import (
	"bytes"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/rackvane/rackvane/internal/process/pki"
	"github.com/rackvane/rackvane/internal/wire/joinwire"
)

const (
	// certificateLife is that of the collector's and the admin's. A repeat renews one in its last renewalNotice.
	certificateLife = 825 * 24 * time.Hour
	renewalNotice   = 60 * 24 * time.Hour
)

// An authority is a folder of 'rackvane pki', from which a collector's folder is equipped. The
// collector's service cannot read it, and its key is needed only if something is to be signed.
type authority struct {
	dir string
	to  *folder
}

func (a *authority) path(name string) string { return filepath.Join(a.dir, name) }

// openAuthority makes the authority, unless it exists or the collector's folder is another's.
func openAuthority(to *folder, dir string) (_ *authority, err error) {
	a := &authority{to: to}
	if a.dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	if a.dir == to.dir {
		return nil, errors.New("--pki must not be the collector's own folder, which its service can read")
	}
	if foreign := a.foreignFile(); foreign != "" {
		return nil, fmt.Errorf("%s is not from %s; name the folder of its authority with --pki, or move it away to begin anew", foreign, a.dir)
	}

	a.removeDrafts()
	if exists(a.path(authorityFile)) {
		return a, nil
	}

	to.changed = true
	if exists(a.dir) {
		_, err := pki.Open(a.dir)
		return a, err
	}

	// It is made apart, so that its key and its certificate appear together.
	draft, err := os.MkdirTemp(filepath.Dir(a.dir), a.draftPrefix())
	if err != nil {
		return nil, fmt.Errorf("cannot make %s: %w", a.dir, err)
	}
	defer os.RemoveAll(draft)
	if _, err := pki.Open(draft); err != nil {
		return nil, err
	}
	return a, os.Rename(draft, a.dir)
}

// foreignFile returns an authority or a key that the collector has from elsewhere, or "".
func (a *authority) foreignFile() string {
	roots, _ := pki.ReadCertificates(a.path(authorityFile)) // If it is unreadable, nothing is from it.
	if held, err := pki.ReadCertificates(a.to.path(authorityFile)); err == nil && !slices.ContainsFunc(held, joinwire.Among(roots)) {
		return a.to.path(authorityFile)
	}

	ours, _ := os.ReadFile(a.path("collector.key"))
	if held, err := os.ReadFile(a.to.path("collector.key")); err == nil && !bytes.Equal(held, ours) {
		return a.to.path("collector.key")
	}
	return ""
}

// equipCollector gives the collector its identity, the signer and ca.pem, and makes the admin's
// certificate. It returns the authority's.
func (a *authority) equipCollector(host string) (*x509.Certificate, error) {
	if err := a.issue("collector", host); err != nil {
		return nil, err
	}
	if err := a.issue(adminUser, "localhost"); err != nil {
		return nil, err
	}
	if err := a.issueSigner(); err != nil {
		return nil, err
	}

	roots, err := pki.ReadCertificates(a.path(authorityFile))
	if err != nil {
		return nil, err
	}
	trusted, trustedErr := a.to.withAuthority(roots[0], roots)
	key, keyErr := os.ReadFile(a.path("collector.key"))
	certificate, certificateErr := os.ReadFile(a.path("collector.pem"))
	if err := errors.Join(trustedErr, keyErr, certificateErr); err != nil {
		return nil, err
	}

	return roots[0], errors.Join(
		a.to.put(authorityFile, trusted, public),
		a.to.put("collector.key", key, private),
		a.to.put("collector.pem", certificate, public),
	)
}

// issue makes a certificate, unless the one there is valid for the host, and for long enough.
func (a *authority) issue(name, host string) error {
	held, err := pki.ReadCertificates(a.path(name + ".pem"))
	covers := err == nil && held[0].VerifyHostname(host) == nil
	if covers && time.Until(held[0].NotAfter) > renewalNotice && exists(a.path(name+".key")) {
		return nil
	}

	issuer, err := pki.Load(a.dir)
	if err != nil {
		return err
	}
	hosts, _ := issuer.Hosts(name) // A new name has none.
	if !covers {
		hosts = append(hosts, host)
	}

	a.to.changed = true
	_, err = issuer.Issue(name, hosts, certificateLife)
	return err
}

func (a *authority) issueSigner() error {
	key, err := a.to.key(signerKey)
	if err != nil {
		return err
	}
	if _, err := pki.LoadSigner(a.to.path(signerCert), a.to.path(signerKey), a.path(authorityFile)); err == nil {
		return a.to.service.share(a.to.path(signerCert))
	}

	issuer, err := pki.Load(a.dir)
	if err != nil {
		return err
	}
	certificate, err := issuer.IssueSigner(key.Public())
	if err != nil {
		return err
	}
	return a.to.put(signerCert, certificate, public)
}
