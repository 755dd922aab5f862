package snmpwire

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/gosnmp/gosnmp"

	"github.com/rackvane/rackvane"
)

const (
	maxUserName  = 32  // RFC 3414, 2.4
	minPassword  = 8   // RFC 3414, 11.2
	maxCommunity = 127 // gosnmp writes a community's length in one octet
)

// A User is an SNMPv3 user, with the keys and protocols that follow from its settings.
type User rackvane.SNMPUser

var authProtocols = map[string]gosnmp.SnmpV3AuthProtocol{
	"sha": gosnmp.SHA, "sha1": gosnmp.SHA,
	"sha224": gosnmp.SHA224, "sha256": gosnmp.SHA256, "sha384": gosnmp.SHA384, "sha512": gosnmp.SHA512,
}

type privacy struct {
	protocol gosnmp.SnmpV3PrivProtocol
	keySize  int
}

var ciphers = map[string]privacy{
	"aes": {gosnmp.AES, 16}, "aes128": {gosnmp.AES, 16},
	"aes192": {gosnmp.AES192, 24}, "aes192c": {gosnmp.AES192C, 24},
	"aes256": {gosnmp.AES256, 32}, "aes256c": {gosnmp.AES256C, 32},
}

// spelling lets a protocol be named as net-snmp does, such as SHA-256.
func spelling(name string) string { return strings.ToLower(strings.ReplaceAll(name, "-", "")) }

func (u User) auth() gosnmp.SnmpV3AuthProtocol {
	return authProtocols[spelling(cmp.Or(u.Auth, "sha256"))]
}

func (u User) cipher() privacy {
	if u.Level() != gosnmp.AuthPriv {
		return privacy{protocol: gosnmp.NoPriv}
	}
	return ciphers[spelling(cmp.Or(u.Priv, "aes"))]
}

// Level returns the security level that the user's messages must have.
func (u User) Level() gosnmp.SnmpV3MsgFlags {
	if u.Priv == "" && u.PrivPassword == "" {
		return gosnmp.AuthNoPriv
	}
	return gosnmp.AuthPriv
}

// Validate names the first setting that is wrong. It quotes no value but the
// name, since a password may have been typed in another field.
func (u User) Validate() error {
	var problem string
	switch {
	case u.Name == "" || len(u.Name) > maxUserName:
		problem = fmt.Sprintf("name must have 1 to %d bytes", maxUserName)
	case u.auth() == 0:
		problem = "auth must be sha, sha224, sha256, sha384 or sha512"
	case len(u.AuthPassword) < minPassword:
		problem = fmt.Sprintf("auth-password must have at least %d characters", minPassword)
	case u.cipher().protocol == 0:
		problem = "priv must be aes, aes192, aes256, aes192c or aes256c"
	case u.Level() == gosnmp.AuthPriv && len(u.PrivPassword) < minPassword:
		problem = fmt.Sprintf("priv-password must have at least %d characters", minPassword)
	default:
		return nil
	}
	return fmt.Errorf("SNMP user %q: %s", u.Name, problem)
}

// ValidateCommunity checks a v2c community. An empty one stands for none.
func ValidateCommunity(community string) error {
	if len(community) > maxCommunity {
		return errors.New("the SNMP community must have at most 127 bytes")
	}
	return nil
}

// String keeps the passwords out of messages.
func (u User) String() string { return u.Name }

// LogValue keeps the passwords out of logs.
func (u User) LogValue() slog.Value { return slog.StringValue(u.Name) }

// Configure makes client speak SNMPv3 as u, which must be valid.
func (u User) Configure(client *gosnmp.GoSNMP) {
	client.Version = gosnmp.Version3
	client.SecurityModel = gosnmp.UserSecurityModel
	client.MsgFlags = u.Level()
	client.SecurityParameters = u.parameters()
}

func (u User) parameters() *gosnmp.UsmSecurityParameters {
	return &gosnmp.UsmSecurityParameters{
		UserName:                 u.Name,
		AuthenticationProtocol:   u.auth(),
		AuthenticationPassphrase: u.AuthPassword,
		PrivacyProtocol:          u.cipher().protocol,
		PrivacyPassphrase:        u.PrivPassword,
	}
}

// localise returns u's keys for one authoritative engine (RFC 3414, 2.6).
func (u User) localise(engineID string) (*gosnmp.UsmSecurityParameters, error) {
	keys := u.parameters()
	keys.AuthoritativeEngineID = engineID
	if u.Level() == gosnmp.AuthPriv && !u.stretches() {
		// gosnmp would stretch the key only to cut it again, at a cost of
		// milliseconds and of a cache entry for each engine ID.
		plain := &gosnmp.UsmSecurityParameters{
			AuthoritativeEngineID:    engineID,
			AuthenticationProtocol:   u.auth(),
			AuthenticationPassphrase: u.PrivPassword,
		}
		if err := plain.InitSecurityKeys(); err != nil {
			return nil, err
		}
		keys.PrivacyKey = plain.SecretKey[:u.cipher().keySize]
	}
	return keys, keys.InitSecurityKeys()
}

// stretches reports whether u's cipher needs a longer key than its hash gives.
func (u User) stretches() bool { return u.cipher().keySize > u.auth().HashType().Size() }
