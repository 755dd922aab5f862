package netconf

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"fmt"

	"golang.org/x/crypto/ssh"

	"github.com/rackvane/rackvane/internal/process/statefile"
)

const hostKeyVersion = 1

// StoredHostKey returns the key kept at path, which it makes at first use. It is
// ECDSA, the kind that old clients and new ones both take.
func StoredHostKey(path string) (ssh.Signer, error) {
	var stored string
	found, err := statefile.Load(path, hostKeyVersion, &stored)
	if err == nil && !found {
		if stored, err = generateKey(); err == nil {
			err = statefile.Save(path, hostKeyVersion, stored)
		}
	}
	if err != nil {
		return nil, err
	}

	key, err := ssh.ParsePrivateKey([]byte(stored))
	if err != nil {
		return nil, fmt.Errorf("%s is damaged (%w); restore it from a backup", path, err)
	}
	return key, nil
}

func generateKey() (string, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return "", err
	}
	block, err := ssh.MarshalPrivateKey(key, "")
	if err != nil {
		return "", err
	}
	return string(pem.EncodeToMemory(block)), nil
}
