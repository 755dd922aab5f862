package netconf

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/process/statefile"
	"github.com/rackvane/rackvane/internal/text"
)

const (
	acceptNew        = "accept-new"
	knownHostVersion = 1
)

// A knownHost is the stored key of one target. Each has a file of its own, so
// that a new target costs the same among ten thousand.
type knownHost struct {
	Address     string `json:"address"`
	Fingerprint string `json:"fingerprint"`
}

func (d Driver) hostKeyCheck(target rackvane.Target) (ssh.HostKeyCallback, error) {
	if strings.EqualFold(strings.TrimSpace(target.HostKey), acceptNew) {
		if d.StateDir == "" {
			return nil, errors.New("host-key: accept-new needs a state-dir to remember the key in; set one, or give the fingerprint")
		}
		var mu sync.Mutex // Of two first connections, one alone is the first.
		return func(_ string, _ net.Addr, key ssh.PublicKey) error {
			mu.Lock()
			defer mu.Unlock()
			return d.trustFirst(knownHost{target.Address, ssh.FingerprintSHA256(key)})
		}, nil
	}

	wanted, err := parseFingerprint(target.HostKey)
	if err != nil {
		return nil, err
	}
	return func(_ string, _ net.Addr, key ssh.PublicKey) error {
		if shown := ssh.FingerprintSHA256(key); shown != wanted {
			return fmt.Errorf("the host key is %s, not the one in host-key; if it was replaced on purpose, change that setting", shown)
		}
		return nil
	}, nil
}

// parseFingerprint takes a SHA-256 fingerprint with or without its label and its
// padding, alone or in a line of ssh-keygen -l.
func parseFingerprint(setting string) (string, error) {
	const label = "SHA256:"
	for word := range strings.FieldsSeq(setting) {
		if len(word) > len(label) && strings.EqualFold(word[:len(label)], label) {
			word = word[len(label):]
		}
		if sum, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(word, "=")); err == nil && len(sum) == sha256.Size {
			return label + base64.RawStdEncoding.EncodeToString(sum), nil
		}
	}
	return "", errors.New("host-key must be accept-new, or a fingerprint such as the SHA256:... that the target logs when it starts")
}

func (d Driver) trustFirst(shown knownHost) error {
	path := filepath.Join(d.StateDir, "netconf-known-hosts", text.Digest(shown.Address)+".json")
	var known knownHost
	found, err := statefile.Load(path, knownHostVersion, &known)
	switch {
	case err != nil:
		return err
	case found && known != shown:
		return fmt.Errorf("the host key has changed; if it was replaced on purpose, delete %s", path)
	case found:
		return nil
	}

	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := statefile.Save(path, knownHostVersion, shown); err != nil {
		return err
	}
	d.Log.Info("accepted a new NETCONF host key", "target", shown.Address, "fingerprint", shown.Fingerprint)
	return nil
}
