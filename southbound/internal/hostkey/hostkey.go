// Package hostkey trusts a target by its key, as the setting host-key says: the
// one with a fingerprint, or the first that the target shows.
package hostkey

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/process/statefile"
	"github.com/rackvane/rackvane/internal/text"
)

const (
	acceptNew        = "accept-new"
	label            = "SHA256:"
	knownHostVersion = 1
)

// A Fingerprint is a SHA-256 digest, spelled as OpenSSH does.
type Fingerprint string

// Of returns the fingerprint of an encoded key or certificate.
func Of(encoded []byte) Fingerprint {
	sum := sha256.Sum256(encoded)
	return spell(sum[:])
}

func spell(sum []byte) Fingerprint {
	return Fingerprint(label + base64.RawStdEncoding.EncodeToString(sum))
}

// parse takes a fingerprint in base64 or hexadecimal, with or without its label,
// alone or in a line of ssh-keygen -l or openssl x509 -fingerprint.
func parse(setting string) (Fingerprint, error) {
	for word := range strings.FieldsSeq(strings.ReplaceAll(setting, "=", " ")) {
		if len(word) > len(label) && strings.EqualFold(word[:len(label)], label) {
			word = word[len(label):]
		}

		if sum, err := base64.RawStdEncoding.DecodeString(word); err == nil && len(sum) == sha256.Size {
			return spell(sum), nil
		}
		if sum, err := hex.DecodeString(strings.ReplaceAll(word, ":", "")); err == nil && len(sum) == sha256.Size {
			return spell(sum), nil
		}
	}
	return "", errors.New("host-key must be accept-new, or a fingerprint such as the SHA256:... of ssh-keygen -l or of openssl x509 -fingerprint -sha256")
}

// A ChangedError refuses a key that is not the trusted one.
type ChangedError struct {
	Shown Fingerprint
	// File holds the key that was accepted before. It is empty if the setting names one.
	File string
}

func (e *ChangedError) Error() string {
	if e.File != "" {
		return "the host key has changed; if it was replaced on purpose, delete " + e.File
	}
	return fmt.Sprintf("the host key is %s, not the one in host-key; if it was replaced on purpose, change that setting", e.Shown)
}

// A Check returns nil if a key is trusted. The setting may also name it by one of
// the others, such as the fingerprint of its certificate.
type Check func(key Fingerprint, others ...Fingerprint) error

// Known holds the keys that accept-new has taken for one protocol.
type Known struct {
	// StateDir may be empty, and then no new key is accepted.
	StateDir string
	Protocol string
	Log      *slog.Logger
}

// Folder returns where in a state folder the keys of a protocol are.
func Folder(protocol string) string { return protocol + "-known-hosts" }

// Check returns what a target's host-key asks for.
func (k Known) Check(target rackvane.Target) (Check, error) {
	if strings.EqualFold(strings.TrimSpace(target.HostKey), acceptNew) {
		if k.StateDir == "" {
			return nil, errors.New("host-key: accept-new needs a state-dir to remember the key in; set one, or give the fingerprint")
		}

		var mu sync.Mutex // Of two first connections, one alone is the first.
		return func(key Fingerprint, _ ...Fingerprint) error {
			mu.Lock()
			defer mu.Unlock()
			return k.trustFirst(knownHost{Address: target.Address, Fingerprint: key})
		}, nil
	}

	wanted, err := parse(target.HostKey)
	if err != nil {
		return nil, err
	}
	return func(key Fingerprint, others ...Fingerprint) error {
		if key != wanted && !slices.Contains(others, wanted) {
			return &ChangedError{Shown: key}
		}
		return nil
	}, nil
}

// A knownHost is the stored key of one target. Each has a file of its own, so
// that a new target costs the same among ten thousand.
type knownHost struct {
	Address     string      `json:"address"`
	Fingerprint Fingerprint `json:"fingerprint"`
}

func (k Known) trustFirst(shown knownHost) error {
	path := filepath.Join(k.StateDir, Folder(k.Protocol), text.Digest(shown.Address)+".json")
	var known knownHost
	found, err := statefile.Load(path, knownHostVersion, &known)
	switch {
	case err != nil:
		return err
	case found && known != shown:
		return &ChangedError{Shown: shown.Fingerprint, File: path}
	case found:
		return nil
	}

	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := statefile.Save(path, knownHostVersion, shown); err != nil {
		return err
	}
	k.Log.Info("accepted a new host key", "protocol", k.Protocol, "target", shown.Address, "fingerprint", shown.Fingerprint)
	return nil
}
