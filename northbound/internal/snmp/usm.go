package snmp

import (
	"github.com/gosnmp/gosnmp"

	"github.com/rackvane/rackvane/internal/wire/snmpwire"
)

// appendV3 appends a whole message (RFC 3412, 6), signed and perhaps encrypted.
func appendV3(b []byte, envelope *gosnmp.SnmpPacket, keys *snmpwire.Keys, p pdu) []byte {
	usm := envelope.SecurityParameters.(*gosnmp.UsmSecurityParameters)
	private := envelope.MsgFlags == gosnmp.AuthPriv
	first := len(b)

	b, message := begin(b, gosnmp.Sequence)
	b = appendInteger(b, int32(gosnmp.Version3))
	b = appendHeader(b, envelope)
	b, saltSize := appendSecurity(b, usm, keys.DigestSize(), private)

	// A length that grows moves what follows it, so the digest is found from the end.
	digestEnd := len(b) - saltSize
	if private {
		var scoped int
		b, scoped = begin(b, gosnmp.OctetString)
		b = appendScopedPDU(b, envelope, p)
		keys.Encrypt(b[scoped:], usm)
		b = end(b, scoped)
	} else {
		b = appendScopedPDU(b, envelope, p)
	}
	afterDigest := len(b) - digestEnd
	b = end(b, message)

	digestEnd = len(b) - afterDigest
	copy(b[digestEnd-keys.DigestSize():digestEnd], keys.Digest(b[first:]))
	return b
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
func appendSecurity(b []byte, usm *gosnmp.UsmSecurityParameters, digestSize int, private bool) (_ []byte, saltSize int) {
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
	b = appendOctets(b, gosnmp.OctetString, make([]byte, digestSize))
	b = appendOctets(b, gosnmp.OctetString, salt)
	return end(end(b, sequence), octets), 2 + len(salt)
}

func appendScopedPDU(b []byte, envelope *gosnmp.SnmpPacket, p pdu) []byte {
	b, start := begin(b, gosnmp.Sequence)
	b = appendOctets(b, gosnmp.OctetString, envelope.ContextEngineID)
	b = appendOctets(b, gosnmp.OctetString, envelope.ContextName)
	return end(appendPDU(b, p), start)
}
