// Package setup is what init and join do to a machine. Each step looks at what is there and
// makes only what is missing, so a repeat changes nothing, and finishes a run that was cut short.
package setup

import (
	"bytes"
	"crypto"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/rackvane/rackvane/internal/process/pki"
	"github.com/rackvane/rackvane/internal/process/userfile"
	"github.com/rackvane/rackvane/internal/wire/joinwire"
)

// The modes of what anyone may read, and of what only the role may.
const (
	public  fs.FileMode = 0o644
	private fs.FileMode = 0o600
)

const authorityFile = "ca.pem"

// An Outcome is what init and join have in common.
type Outcome struct {
	// Settings is the path of the role's file.
	Settings string `json:"settings"`
	// Changed is false for a repeat that found everything in place.
	Changed bool `json:"changed"`
	// Service is the unit that runs the role, if one does.
	Service string `json:"service,omitempty"`
}

// A folder holds a role's settings and certificates.
type folder struct {
	dir  string
	lock *os.File
	// service is nil unless this is the package's binary, and its folder.
	service *service
	changed bool
}

// openFolder makes the folder if need be, and keeps other runs out of it until close.
func openFolder(dir, role string) (_ *folder, err error) {
	f := new(folder)
	if f.dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	if err = os.MkdirAll(f.dir, 0o755); err == nil {
		err = unix.Access(f.dir, unix.W_OK)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot write in %s (%w); run as root, or name another folder with --dir", f.dir, err)
	}
	if f.service, err = packagedService(f.dir, role); err != nil {
		return nil, err
	}

	if f.lock, err = os.Open(f.dir); err != nil {
		return nil, err
	}
	if err := unix.Flock(int(f.lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		_ = f.lock.Close()
		return nil, fmt.Errorf("cannot lock %s (%w); wait for the init or join that is at work in it", f.dir, err)
	}

	removeFileDrafts(f.dir)
	return f, nil
}

// close unlocks first, since a child that is being started has the descriptor too.
func (f *folder) close() {
	_ = unix.Flock(int(f.lock.Fd()), unix.LOCK_UN)
	_ = f.lock.Close()
}

func (f *folder) path(name string) string { return filepath.Join(f.dir, name) }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// change comes before each change that a running role would have to hear of.
func (f *folder) change() error {
	f.changed = true
	return f.service.needsRestart()
}

// put makes content that of one of the role's files, and lets the role read it.
func (f *folder) put(name string, content []byte, mode fs.FileMode) error {
	path := f.path(name)
	if old, err := os.ReadFile(path); err != nil || !bytes.Equal(old, content) {
		if err := f.change(); err != nil {
			return err
		}
		if err := userfile.Write(path, content, mode); err != nil {
			return err
		}
	}
	return f.service.share(path)
}

// key returns one of the role's keys, which it makes if there is none.
func (f *folder) key(name string) (crypto.Signer, error) {
	path := f.path(name)
	if !exists(path) {
		if err := f.change(); err != nil {
			return nil, err
		}
	}

	key, err := pki.OpenKey(path)
	if err != nil {
		return nil, err
	}
	return key, f.service.share(path)
}

// withAuthority returns what ca.pem should hold: what it does, with the latest certificate of
// the anchor, or in a new folder all. It refuses a folder that belongs to another authority.
func (f *folder) withAuthority(anchor *x509.Certificate, all []*x509.Certificate) ([]byte, error) {
	path := f.path(authorityFile)
	held, err := pki.ReadCertificates(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return pki.EncodeCertificates(all...), nil
	case err != nil:
		return nil, err
	case slices.ContainsFunc(held, anchor.Equal):
		return os.ReadFile(path)
	}

	i := slices.IndexFunc(held, joinwire.Among([]*x509.Certificate{anchor}))
	if i < 0 {
		return nil, fmt.Errorf("%s is of another authority; to leave that one, move the file away", path)
	}
	held[i] = anchor
	return pki.EncodeCertificates(held...), nil
}
