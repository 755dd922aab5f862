package snmpwire

import (
	"crypto/rand"

	"github.com/gosnmp/gosnmp"
)

// A Message is one that a Receiver admitted. A request that only reads may have its
// Names without Variables.
type Message struct {
	*gosnmp.SnmpPacket
	// Keys are those of the user of a v3 message to our own engine.
	Keys *Keys

	plain  *plainRequest // nil if gosnmp has read it
	engine *Engine

	// The memory of the last reply.
	envelope gosnmp.SnmpPacket
	security gosnmp.UsmSecurityParameters
	salt     [saltSize]byte
}

// Names returns those of the varbinds. gosnmp takes a string in place of a name,
// and passes it on as one; that is an error here.
func (m *Message) Names() ([]OID, error) {
	if m.plain != nil {
		return m.plain.names, nil
	}

	var names []OID
	for _, variable := range m.Variables {
		name, err := ParseOID(variable.Name)
		if err != nil {
			return nil, err
		}
		names = append(names, name)
	}
	return names, nil
}

// Respond encodes the response to a request or an inform, as protected as it was.
func (m *Message) Respond(status gosnmp.SNMPError, index uint8, varbinds []gosnmp.SnmpPDU) ([]byte, error) {
	reply := m.Envelope()
	reply.Error, reply.ErrorIndex, reply.Variables = status, index, varbinds
	return reply.MarshalMsg()
}

// Envelope returns that response without its content, which is valid until the next call. In v3
// it has the user's keys, and a new salt.
func (m *Message) Envelope() *gosnmp.SnmpPacket {
	return m.reply(gosnmp.GetResponse, m.MsgFlags&gosnmp.AuthPriv, nil)
}

func (m *Message) reply(kind gosnmp.PDUType, level gosnmp.SnmpV3MsgFlags, varbinds []gosnmp.SnmpPDU) *gosnmp.SnmpPacket {
	reply := &m.envelope
	*reply = gosnmp.SnmpPacket{Version: m.Version, Community: m.Community, PDUType: kind, RequestID: m.RequestID, Variables: varbinds}
	if m.Version != gosnmp.Version3 {
		return reply
	}

	reply.MsgID, reply.MsgFlags, reply.MsgMaxSize = m.MsgID, level, MaxMessage
	reply.ContextEngineID, reply.ContextName = m.ContextEngineID, m.ContextName
	reply.SecurityModel, reply.SecurityParameters = gosnmp.UserSecurityModel, &m.security

	m.security = gosnmp.UsmSecurityParameters{UserName: m.usm().UserName}
	m.engine.Stamp(&m.security)
	if m.Keys != nil {
		m.Keys.lend(&m.security)
	}
	if level == gosnmp.AuthPriv {
		_, _ = rand.Read(m.salt[:]) // never fails
		m.security.PrivacyParameters = m.salt[:]
	}
	return reply
}
