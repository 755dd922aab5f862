package auth

import (
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/crypto/ssh"
)

// Why a Login does not hold. None tells whether a user of that name exists.
var (
	ErrNoCredentials = errors.New("no credentials; give a certificate signed by the server's tls.ca, or a username and password")
	ErrWrongPassword = errors.New("wrong username or password; check users in the server's settings")
	ErrWrongKey      = errors.New("wrong username or key; check users in the server's settings")
)

// A Login is what a client has shown. It is kept in place of the verdict, and
// judged anew at each use, so that no connection outlives its credentials.
type Login struct {
	keyring *Keyring
	judge   func(*credentials) (Identity, error)
}

// ByCertificate is the login of the peer of a TLS connection.
func (k *Keyring) ByCertificate(state *tls.ConnectionState) Login {
	return Login{keyring: k, judge: func(now *credentials) (Identity, error) {
		if err := now.trustClient(state.VerifiedChains); err != nil {
			return Identity{}, err
		}

		name := state.VerifiedChains[0][0].Subject.CommonName
		found, ok := now.accounts[name]
		if !ok {
			return Identity{}, fmt.Errorf("the certificate's name %.64q is not a user; add it to users in the server's settings", name)
		}
		return found.Identity, nil
	}}
}

// ByPassword is the login of one who gave a name and a password.
func (k *Keyring) ByPassword(name, password string) Login {
	given := digest(password)
	return Login{keyring: k, judge: func(now *credentials) (Identity, error) {
		found := now.accounts[name]
		if subtle.ConstantTimeCompare(found.password, given) != 1 {
			return Identity{}, ErrWrongPassword
		}
		return found.Identity, nil
	}}
}

// ByKey is the login of one who gave a name, and holds an SSH key.
func (k *Keyring) ByKey(name string, key ssh.PublicKey) Login {
	given := string(key.Marshal())
	return Login{keyring: k, judge: func(now *credentials) (Identity, error) {
		found := now.accounts[name]
		if !slices.Contains(found.keys, given) {
			return Identity{}, ErrWrongKey
		}
		return found.Identity, nil
	}}
}

// Identity returns the user and role that the login gives at this moment.
func (l Login) Identity() (Identity, error) { return l.judge(l.keyring.current.Load()) }

// Watch passes Identity's result to review, at once and within each reload, until
// stop is called. review must not block.
func (l Login) Watch(review func(Identity, error)) (stop func()) {
	return l.keyring.watch(func() { review(l.Identity()) })
}
