package joinwire

import (
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"strings"
	"time"

	"github.com/rackvane/rackvane/internal/process/statefile"
	"github.com/rackvane/rackvane/internal/text/pattern"
	"github.com/rackvane/rackvane/yang"
)

const (
	// SecretBytes is the length of a token's secret.
	SecretBytes = 16
	// DefaultTokenLife is how long a token lasts unless its maker says otherwise.
	DefaultTokenLife = 24 * time.Hour

	idLength         = 12
	tokenFileVersion = 1
)

var tokenForm = pattern.New(`^([0-9a-f]{32})\.([0-9a-f]{64})$`)

// A Token is a secret that lets nodes in, and the digest of the key of the authority
// by which they know the collector.
type Token struct{ secret, authority string }

// NewToken returns the token of a secret, for the collectors under an authority.
func NewToken(secret [SecretBytes]byte, authority *x509.Certificate) Token {
	return Token{secret: hex.EncodeToString(secret[:]), authority: digest(authority.RawSubjectPublicKeyInfo)}
}

// ParseToken is the inverse of Text. Its error does not quote what was given.
func ParseToken(given string) (Token, error) {
	parts := tokenForm.FindStringSubmatch(strings.ToLower(strings.TrimSpace(given)))
	if parts == nil {
		return Token{}, errors.New("the token is not whole: it is 32 hexadecimal digits, a dot and 64 more; copy it again")
	}
	return Token{secret: parts[1], authority: parts[2]}, nil
}

// Text returns the token as people pass it on.
func (t Token) Text() string { return t.secret + "." + t.authority }

// Trusts reports whether an authority is the token's.
func (t Token) Trusts(authority *x509.Certificate) bool {
	return digest(authority.RawSubjectPublicKeyInfo) == t.authority
}

// Row returns all that is stored of the token.
func (t Token) Row(expires time.Time) *yang.TopologyJoinToken {
	row := Sought(t.secret)
	row.Expires = new(uint32(expires.Unix()))
	return row
}

// Sought returns the ID and the digest of the token that has a secret.
func Sought(secret string) *yang.TopologyJoinToken {
	whole := digest([]byte(secret))
	return &yang.TopologyJoinToken{Id: new(whole[:idLength]), Digest: &whole}
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// tokenFile is how init, which needs no running collector, hands one its token.
type tokenFile struct {
	Digest  string `json:"digest"`
	Expires uint32 `json:"expires"`
}

// EncodeTokenFile returns the content of a file that holds a token's row.
func EncodeTokenFile(row *yang.TopologyJoinToken) ([]byte, error) {
	return statefile.Marshal(tokenFileVersion, tokenFile{Digest: row.GetDigest(), Expires: row.GetExpires()})
}

// ReadTokenFile returns the row in a file, or nil if there is no file.
func ReadTokenFile(path string) (*yang.TopologyJoinToken, error) {
	var stored tokenFile
	if found, err := statefile.Load(path, tokenFileVersion, &stored); err != nil || !found {
		return nil, err
	}
	if sum, err := hex.DecodeString(stored.Digest); err != nil || len(sum) != sha256.Size {
		return nil, errors.New(path + " holds no token's digest; remove it")
	}
	return &yang.TopologyJoinToken{Id: new(stored.Digest[:idLength]), Digest: &stored.Digest, Expires: &stored.Expires, Note: new("made by init")}, nil
}
