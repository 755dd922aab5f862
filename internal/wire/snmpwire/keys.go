package snmpwire

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"encoding/binary"
	"hash"

	"github.com/gosnmp/gosnmp"
)

// saltSize is that of AES's privacy parameters (RFC 3826, 3.1.2.1). Every user's cipher is AES.
const saltSize = 8

// digestSizes are the octets of each HMAC that a message carries (RFC 3414, 7; RFC 7860, 4.1).
var digestSizes = map[gosnmp.SnmpV3AuthProtocol]int{
	gosnmp.SHA: 12, gosnmp.SHA224: 16, gosnmp.SHA256: 24, gosnmp.SHA384: 32, gosnmp.SHA512: 48,
}

// Keys are a user's for one engine, ready for use: gosnmp would set up the HMAC and
// the cipher anew for each message. They are for one goroutine.
type Keys struct {
	localised *gosnmp.UsmSecurityParameters
	mac       hash.Hash
	digest    []byte       // the last
	block     cipher.Block // nil for a user without privacy
	iv        [aes.BlockSize]byte
}

// NewKeys readies the keys that gosnmp has localised.
func NewKeys(localised *gosnmp.UsmSecurityParameters) (_ *Keys, err error) {
	k := &Keys{localised: localised, mac: hmac.New(localised.AuthenticationProtocol.HashType().New, localised.SecretKey)}
	k.digest = make([]byte, digestSizes[localised.AuthenticationProtocol], k.mac.Size())
	if localised.PrivacyProtocol != gosnmp.NoPriv {
		k.block, err = aes.NewCipher(localised.PrivacyKey)
	}
	return k, err
}

// lend gives gosnmp what it needs to protect a message.
func (k *Keys) lend(to *gosnmp.UsmSecurityParameters) {
	to.AuthenticationProtocol, to.SecretKey = k.localised.AuthenticationProtocol, k.localised.SecretKey
	to.PrivacyProtocol, to.PrivacyKey = k.localised.PrivacyProtocol, k.localised.PrivacyKey
}

// DigestSize returns the number of octets that Digest does.
func (k *Keys) DigestSize() int { return len(k.digest) }

// Digest returns that of a message which has zeros in its place. It is valid until the next call.
func (k *Keys) Digest(message []byte) []byte {
	k.mac.Reset()
	k.mac.Write(message)
	return k.mac.Sum(k.digest[:0])[:len(k.digest)]
}

// Encrypt works in place, on the scoped PDU of a message with these parameters (RFC 3826, 3.1).
func (k *Keys) Encrypt(text []byte, usm *gosnmp.UsmSecurityParameters) {
	cipher.NewCFBEncrypter(k.block, k.ivOf(usm)).XORKeyStream(text, text) //nolint:staticcheck // The RFC prescribes CFB.
}

func (k *Keys) decrypt(text []byte, usm *gosnmp.UsmSecurityParameters) {
	cipher.NewCFBDecrypter(k.block, k.ivOf(usm)).XORKeyStream(text, text) //nolint:staticcheck // The RFC prescribes CFB.
}

func (k *Keys) ivOf(usm *gosnmp.UsmSecurityParameters) []byte {
	iv := binary.BigEndian.AppendUint32(k.iv[:0], usm.AuthoritativeEngineBoots)
	iv = binary.BigEndian.AppendUint32(iv, usm.AuthoritativeEngineTime)
	return append(iv, usm.PrivacyParameters...)
}
