package snmpwire

import (
	"crypto/hmac"

	"github.com/gosnmp/gosnmp"
	"golang.org/x/crypto/cryptobyte"
	"golang.org/x/crypto/cryptobyte/asn1"
)

// A sealed is the part of a plainRequest of v3 that takes a user's keys.
type sealed struct {
	usm gosnmp.UsmSecurityParameters

	datagram []byte // as it came
	// Where these lie in it. The scoped PDU, which may be encrypted, is the last of all.
	digestAt, digestSize, scopedAt int

	opened []byte // a copy to work on
}

// readHeader reads a v3 message from its version to its scoped PDU (RFC 3412, 6). It takes
// only one that claims to be authenticated. The message is the end of the datagram.
func (p *plainRequest) readHeader(datagram []byte, message cryptobyte.String) bool {
	var (
		header, flags, security cryptobyte.String
		id, maxSize             uint32
		model                   gosnmp.SnmpV3SecurityModel
	)
	wellFormed := message.ReadASN1(&header, asn1.SEQUENCE) &&
		readCount(&header, &id) && readCount(&header, &maxSize) &&
		header.ReadASN1(&flags, asn1.OCTET_STRING) && len(flags) == 1 &&
		readInteger(&header, &model) && header.Empty() &&
		message.ReadASN1(&security, asn1.OCTET_STRING)
	if !wellFormed || gosnmp.SnmpV3MsgFlags(flags[0])&gosnmp.AuthNoPriv == 0 {
		return false
	}

	p.packet = gosnmp.SnmpPacket{
		Version: gosnmp.Version3, MsgID: id, MsgMaxSize: maxSize, MsgFlags: gosnmp.SnmpV3MsgFlags(flags[0]),
		SecurityModel: model, SecurityParameters: &p.usm,
	}
	p.datagram, p.scopedAt = datagram, len(datagram)-len(message)
	return p.readSecurity(security)
}

// readSecurity reads the parameters of RFC 3414, 2.4, which end where the scoped PDU begins.
func (s *sealed) readSecurity(security cryptobyte.String) bool {
	var (
		fields, engine, user, digest, salt cryptobyte.String
		boots, seconds                     uint32
	)
	wellFormed := security.ReadASN1(&fields, asn1.SEQUENCE) && security.Empty() &&
		fields.ReadASN1(&engine, asn1.OCTET_STRING) && readCount(&fields, &boots) && readCount(&fields, &seconds) &&
		fields.ReadASN1(&user, asn1.OCTET_STRING) && fields.ReadASN1(&digest, asn1.OCTET_STRING)

	s.digestAt, s.digestSize = s.scopedAt-len(fields)-len(digest), len(digest)
	if !wellFormed || !fields.ReadASN1(&salt, asn1.OCTET_STRING) || !fields.Empty() {
		return false
	}

	s.usm = gosnmp.UsmSecurityParameters{
		AuthoritativeEngineID: string(engine), AuthoritativeEngineBoots: boots, AuthoritativeEngineTime: seconds,
		UserName: string(user), PrivacyParameters: salt,
	}
	return true
}

// open reports whether the keys vouch for the message whose header was read, and it is a plain
// request. Only then does the packet get the rest. Any other is for gosnmp to judge.
func (p *plainRequest) open(keys *Keys) bool {
	scoped, isAuthentic := p.unseal(keys, p.packet.MsgFlags&gosnmp.AuthPriv == gosnmp.AuthPriv)

	var fields, engine, name cryptobyte.String
	isPlain := isAuthentic && scoped.ReadASN1(&fields, asn1.SEQUENCE) && scoped.Empty() &&
		fields.ReadASN1(&engine, asn1.OCTET_STRING) && fields.ReadASN1(&name, asn1.OCTET_STRING) &&
		p.readPDU(fields)
	if !isPlain {
		return false
	}

	p.packet.ContextEngineID, p.packet.ContextName = string(engine), string(name)
	return true
}

// unseal checks the digest (RFC 3414, 7.3.2), and then returns the scoped PDU as plain text.
func (s *sealed) unseal(keys *Keys, isPrivate bool) (scoped cryptobyte.String, ok bool) {
	s.opened = append(s.opened[:0], s.datagram...)
	clear(s.opened[s.digestAt:][:s.digestSize])
	if !hmac.Equal(keys.Digest(s.opened), s.datagram[s.digestAt:][:s.digestSize]) {
		return nil, false
	}

	rest := cryptobyte.String(s.opened[s.scopedAt:])
	if !isPrivate {
		return rest, true
	}
	if len(s.usm.PrivacyParameters) != saltSize || !rest.ReadASN1(&scoped, asn1.OCTET_STRING) || !rest.Empty() {
		return nil, false
	}
	keys.decrypt(scoped, &s.usm)
	return scoped, true
}
