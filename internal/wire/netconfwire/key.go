package netconfwire

import (
	"bytes"
	"fmt"
	"os"

	"golang.org/x/crypto/ssh"
)

// ReadKey reads an SSH private key.
func ReadKey(path string) (ssh.Signer, error) {
	const remedy = "name a private key without a passphrase, as ssh-keygen -N '' makes"
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%w; %s", err, remedy)
	}
	key, err := ssh.ParsePrivateKey(bytes.TrimPrefix(content, []byte("\ufeff")))
	if err != nil {
		return nil, fmt.Errorf("%s: %w; %s", path, err, remedy)
	}
	return key, nil
}
