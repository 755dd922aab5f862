package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"golang.org/x/crypto/ssh"
)

// OpenKey returns the key in a file, which it makes if there is none.
func OpenKey(path string) (crypto.Signer, error) {
	key, err := readKey(path)
	if errors.Is(err, os.ErrNotExist) {
		return createKey(path)
	}
	return key, err
}

// createKey stores a new key, whole or not at all, and fails if anything is at path.
func createKey(path string) (crypto.Signer, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, err
	}

	draft, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o600))
	if err != nil {
		return nil, fmt.Errorf("cannot make a key: %w", err)
	}
	defer os.Remove(draft.Name())

	err = errors.Join(pem.Encode(draft, &pem.Block{Type: "PRIVATE KEY", Bytes: der}), draft.Sync(), draft.Close())
	if err == nil {
		err = claim(path, draft.Name())
	}
	if err != nil {
		return nil, fmt.Errorf("cannot make a key: %w", err)
	}
	return key, nil
}

// claim gives a draft its name, unless that is taken.
func claim(path, draft string) error {
	err := os.Link(draft, path)
	if _, absent := os.Lstat(path); err != nil && errors.Is(absent, os.ErrNotExist) {
		return os.Rename(draft, path) // An authority may be kept on a stick with FAT, which has no links.
	}
	return err
}

func readKey(path string) (crypto.Signer, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}

	parsed, _ := ssh.ParseRawPrivateKey(content) // It reads PKCS #1, PKCS #8 and SEC 1.
	key, canSign := parsed.(crypto.Signer)
	if !canSign {
		return nil, fmt.Errorf("%s holds no unencrypted PEM key; restore it, or move it away to have a new one made", path)
	}
	return key, nil
}

// readCertificate returns the first certificate in a file.
func readCertificate(path string) (*x509.Certificate, error) {
	all, err := ReadCertificates(path)
	if err != nil {
		return nil, err
	}
	return all[0], nil
}

// ReadCertificates returns those in a PEM file that parse, of which there is at least one.
func ReadCertificates(path string) (all []*x509.Certificate, _ error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}

	for block, rest := pem.Decode(content); block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			all = append(all, certificate)
		}
	}
	if all == nil {
		return nil, fmt.Errorf("%s holds no PEM certificate", path)
	}
	return all, nil
}

// EncodeCertificates returns the content of a PEM file.
func EncodeCertificates(certificates ...*x509.Certificate) (content []byte) {
	for _, c := range certificates {
		content = append(content, encodePEM(c.Raw)...)
	}
	return content
}

func encodePEM(der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}

// Pool returns a pool of just these certificates.
func Pool(certificates []*x509.Certificate) *x509.CertPool {
	pool := x509.NewCertPool()
	for _, c := range certificates {
		pool.AddCert(c)
	}
	return pool
}

// Verify returns a way from a certificate, which its intermediates follow, to one of the authorities.
func Verify(shown, authorities []*x509.Certificate, use x509.ExtKeyUsage) ([]*x509.Certificate, error) {
	chains, err := shown[0].Verify(x509.VerifyOptions{Roots: Pool(authorities), Intermediates: Pool(shown[1:]), KeyUsages: []x509.ExtKeyUsage{use}})
	if err != nil {
		return nil, err
	}
	return chains[0], nil
}

// DER returns each certificate as it was encoded.
func DER(certificates []*x509.Certificate) (encoded [][]byte) {
	for _, c := range certificates {
		encoded = append(encoded, c.Raw)
	}
	return encoded
}
