package pki

import (
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rackvane/rackvane/internal/text"
)

// The kinds of certificate.
const (
	KindAuthority = "authority"
	KindUser      = "user" // It serves, and logs in.
	KindNode      = "node"
)

// An Entry is a certificate in an authority's folder.
type Entry struct {
	Name   string    `json:"name"`
	Kind   string    `json:"kind"`
	File   string    `json:"file"`
	Hosts  []string  `json:"hosts"`
	Starts time.Time `json:"starts,omitzero"`
	Ends   time.Time `json:"ends,omitzero"`
	// Fault says why the authority cannot renew it as it is.
	Fault string `json:"fault,omitempty"`
}

// List returns the certificates in a folder, with those that end first at the front. It
// needs no key.
func List(dir string) ([]Entry, error) {
	authority, err := readCertificate(filepath.Join(dir, authorityName+".pem"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s has %w", dir, ErrNoAuthority)
	}
	if err != nil {
		return nil, err
	}

	var entries []Entry
	for _, shelf := range []struct{ folder, kind string }{{dir, KindUser}, {filepath.Join(dir, nodesFolder), KindNode}} {
		files, err := os.ReadDir(shelf.folder)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}

		for _, file := range files {
			if name, isPEM := strings.CutSuffix(file.Name(), ".pem"); isPEM {
				entry := Entry{Name: name, Kind: shelf.kind, File: filepath.Join(shelf.folder, file.Name()), Hosts: []string{}}
				entry.read(authority)
				entries = append(entries, entry)
			}
		}
	}

	slices.SortStableFunc(entries, func(a, b Entry) int { return text.CompareNatural(a.Name, b.Name) })
	slices.SortStableFunc(entries, func(a, b Entry) int { return a.Ends.Compare(b.Ends) })
	return entries, nil
}

// read completes an entry that has its file, and the name and the kind which that suggests.
func (e *Entry) read(authority *x509.Certificate) {
	certificate, err := readCertificate(e.File)
	if err != nil {
		e.Fault = err.Error()
		return
	}

	e.Starts, e.Ends = certificate.NotBefore, certificate.NotAfter
	e.Hosts = append(e.Hosts, statedHosts(certificate, e.Name)...)

	suggested := e.Kind
	switch {
	case certificate.IsCA:
		e.Kind = KindAuthority
	case slices.Contains(certificate.ExtKeyUsage, x509.ExtKeyUsageClientAuth):
		e.Kind = KindUser
	default:
		e.Kind = KindNode
	}

	switch {
	case e.Kind == KindAuthority:
	case certificate.CheckSignatureFrom(authority) != nil:
		e.Fault = "another authority has signed it"
	case certificate.Subject.CommonName != e.Name:
		e.Fault = fmt.Sprintf("it is the certificate of %q", certificate.Subject.CommonName)
	case e.Kind != suggested:
		e.Fault = fmt.Sprintf("it is a %s's, in the folder of the %ss", e.Kind, suggested)
	}
}
