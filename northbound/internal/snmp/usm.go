package snmp

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"encoding/binary"

	"github.com/gosnmp/gosnmp"
)

// digestSizes are the octets of each HMAC that a message carries (RFC 3414, 7; RFC 7860, 4.1).
var digestSizes = map[gosnmp.SnmpV3AuthProtocol]int{
	gosnmp.SHA: 12, gosnmp.SHA224: 16, gosnmp.SHA256: 24, gosnmp.SHA384: 32, gosnmp.SHA512: 48,
}

// appendV3 appends a whole message (RFC 3412, 6), signed and perhaps encrypted
// with the keys that gosnmp made for the envelope's user.
func appendV3(b []byte, envelope *gosnmp.SnmpPacket, p pdu) ([]byte, error) {
	usm := envelope.SecurityParameters.(*gosnmp.UsmSecurityParameters)
	private := envelope.MsgFlags == gosnmp.AuthPriv
	first := len(b)

	b, message := begin(b, gosnmp.Sequence)
	b = appendInteger(b, int32(gosnmp.Version3))
	b = appendHeader(b, envelope)
	b, saltSize := appendSecurity(b, usm, private)

	// A length that grows moves what follows it, so the digest is found from the end.
	digestEnd := len(b) - saltSize
	if private {
		var scoped int
		b, scoped = begin(b, gosnmp.OctetString)
		b = appendScopedPDU(b, envelope, p)
		if err := encrypt(b[scoped:], usm); err != nil {
			return nil, err
		}
		b = end(b, scoped)
	} else {
		b = appendScopedPDU(b, envelope, p)
	}
	afterDigest := len(b) - digestEnd
	b = end(b, message)

	mac := hmac.New(usm.AuthenticationProtocol.HashType().New, usm.SecretKey)
	mac.Write(b[first:])
	digestEnd = len(b) - afterDigest
	copy(b[digestEnd-digestSizes[usm.AuthenticationProtocol]:digestEnd], mac.Sum(nil))
	return b, nil
}

func appendHeader(b []byte, envelope *gosnmp.SnmpPacket) []byte {
	b, start := begin(b, gosnmp.Sequence)
	b = appendInteger(b, int32(envelope.MsgID))
	b = appendInteger(b, int32(envelope.MsgMaxSize))
	b = appendOctets(b, gosnmp.OctetString, []byte{byte(envelope.MsgFlags)})
	b = appendInteger(b, int32(envelope.SecurityModel))
	return end(b, start)
}

// appendSecurity appends the parameters of RFC 3414, 2.4. They end with a digest of
// zeros, and with the salt's element, whose size is returned.
func appendSecurity(b []byte, usm *gosnmp.UsmSecurityParameters, private bool) (_ []byte, saltSize int) {
	var salt []byte
	if private {
		salt = usm.PrivacyParameters
	}

	b, octets := begin(b, gosnmp.OctetString)
	b, sequence := begin(b, gosnmp.Sequence)
	b = appendOctets(b, gosnmp.OctetString, usm.AuthoritativeEngineID)
	b = appendInteger(b, int32(usm.AuthoritativeEngineBoots))
	b = appendInteger(b, int32(usm.AuthoritativeEngineTime))
	b = appendOctets(b, gosnmp.OctetString, usm.UserName)
	b = appendOctets(b, gosnmp.OctetString, make([]byte, digestSizes[usm.AuthenticationProtocol]))
	b = appendOctets(b, gosnmp.OctetString, salt)
	return end(end(b, sequence), octets), 2 + len(salt)
}

func appendScopedPDU(b []byte, envelope *gosnmp.SnmpPacket, p pdu) []byte {
	b, start := begin(b, gosnmp.Sequence)
	b = appendOctets(b, gosnmp.OctetString, envelope.ContextEngineID)
	b = appendOctets(b, gosnmp.OctetString, envelope.ContextName)
	return end(appendPDU(b, p), start)
}

// encrypt works in place (RFC 3826, 3.1). Every user's cipher is AES.
func encrypt(text []byte, usm *gosnmp.UsmSecurityParameters) error {
	block, err := aes.NewCipher(usm.PrivacyKey)
	if err != nil {
		return err
	}

	iv := make([]byte, 0, aes.BlockSize)
	iv = binary.BigEndian.AppendUint32(iv, usm.AuthoritativeEngineBoots)
	iv = binary.BigEndian.AppendUint32(iv, usm.AuthoritativeEngineTime)
	iv = append(iv, usm.PrivacyParameters...)
	cipher.NewCFBEncrypter(block, iv).XORKeyStream(text, text) //nolint:staticcheck // The RFC prescribes CFB.
	return nil
}
