package setup

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/x509"
	"fmt"
	"net"
	"os"
	"slices"
	"time"

	"github.com/rackvane/rackvane/client"
	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/process/userfile"
	"github.com/rackvane/rackvane/internal/wire/joinwire"
)

const (
	// A repeat replaces a token that has less than this left.
	tokenMargin = time.Hour
	askTimeout  = 10 * time.Second
)

// firstToken returns a token whose digest is in the token file. The secret is stored nowhere.
// It follows from its expiry and the admin's key, which could make a token anyway, so a
// repeat gives the same.
func firstToken(f *folder, adminKey string, root *x509.Certificate, isRevoked func(id string) bool) (text string, expires time.Time, _ error) {
	key, err := os.ReadFile(adminKey)
	if err != nil {
		return "", expires, err
	}
	tokenUntil := func(expires time.Time) joinwire.Token {
		mac := hmac.New(sha256.New, key)
		fmt.Fprintf(mac, "rackvane join token until %d", expires.Unix())
		return joinwire.NewToken([joinwire.SecretBytes]byte(mac.Sum(nil)), root)
	}

	path := f.path(tokenFile)
	stored, err := joinwire.ReadTokenFile(path)
	if err != nil {
		return "", expires, err
	}
	expires = time.Unix(int64(stored.GetExpires()), 0).UTC()
	token := tokenUntil(expires)
	lasts := time.Until(expires) > tokenMargin && token.Row(expires).GetDigest() == stored.GetDigest()
	if lasts && !isRevoked(stored.GetId()) {
		return token.Text(), expires, f.service.share(path)
	}

	// Within a second of the last, the same expiry would give the same secret.
	expires = time.Unix(max(time.Now().Add(joinwire.DefaultTokenLife).Unix(), expires.Unix()+1), 0).UTC()
	token = tokenUntil(expires)
	content, err := joinwire.EncodeTokenFile(token.Row(expires))
	if err != nil {
		return "", expires, err
	}

	f.changed = true // A running collector follows this file, and needs no restart.
	if err := userfile.Write(path, content, public); err != nil {
		return "", expires, err
	}
	return token.Text(), expires, f.service.share(path)
}

// isRevoked asks the collector that listens on this machine. Only one that runs can tell.
func (a *authority) isRevoked(ctx context.Context, listen, id string) bool {
	host, port, _ := net.SplitHostPort(listen)
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "localhost"
	}

	collector, err := client.New(client.Config{
		Server: net.JoinHostPort(host, port), ServerName: "localhost", Timeout: askTimeout,
		CA: a.path(authorityFile), Cert: a.path(adminUser + ".pem"), Key: a.path(adminUser + ".key"),
	})
	if err != nil {
		return false
	}
	defer collector.Close()

	list, err := client.Ask(ctx, collector, api.TokenList{})
	return err == nil && slices.ContainsFunc(list.Tokens, func(t api.Token) bool { return t.ID == id && t.State == "revoked" })
}
