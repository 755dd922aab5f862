package auth_test

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"path/filepath"
	"testing"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/process/auth"
	"github.com/rackvane/rackvane/internal/process/pki"
	"github.com/rackvane/rackvane/internal/process/userfile"
)

// The keyring does not rest on the handshake's check of key usage: it is shown a chain as if that had passed.
func TestNothingUnderASignerIsAUserOrAMember(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	authority, err := pki.Open(dir)
	check(err)
	files, err := authority.Issue("admin", nil, time.Hour)
	check(err)
	key, err := pki.OpenKey(filepath.Join(dir, "signer.key"))
	check(err)
	signer, err := authority.IssueSigner(key.Public())
	check(err)
	check(userfile.Write(filepath.Join(dir, "signer.pem"), signer, 0o600))
	keyring, err := auth.NewKeyring(files, []rackvane.User{{Name: "admin", Role: "admin"}})
	check(err)

	for want, names := range map[error][]string{nil: {"admin", "ca"}, auth.ErrJoinedNode: {"admin", "signer", "ca"}} {
		var chain []*x509.Certificate
		for _, name := range names {
			read, err := pki.ReadCertificates(filepath.Join(dir, name+".pem"))
			check(err)
			chain = append(chain, read...)
		}

		state := tls.ConnectionState{VerifiedChains: [][]*x509.Certificate{chain}}
		_, asUser := keyring.ByCertificate(&state).Identity()
		for as, got := range map[string]error{"a user": asUser, "a calling member": keyring.Trusts(&state), "a called one": keyring.ClientTLS("").VerifyConnection(state)} {
			if !errors.Is(got, want) {
				t.Errorf("%v as %s: %v", names, as, got)
			}
		}
	}
}
