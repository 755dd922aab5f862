package snmp

import (
	"github.com/gosnmp/gosnmp"

	"github.com/rackvane/rackvane/internal/wire/snmpwire"
)

// The most octets that a message takes besides its varbinds and its community.
// v3 has two engine IDs, a user's name, a digest and a salt.
const (
	envelopeV2c = 32
	envelopeV3  = 240
)

// A response gathers varbinds while they fit. Its memory is used again.
type response struct {
	request  *snmpwire.Message
	room     int
	varbinds []byte // encoded
	message  []byte
}

func (r *response) reset(request *snmpwire.Message) {
	r.request, r.varbinds = request, r.varbinds[:0]
	r.room = snmpwire.MaxMessage - envelopeV2c - len(request.Community)
	if request.Version == gosnmp.Version3 {
		r.room = int(min(request.MsgMaxSize, snmpwire.MaxMessage)) - envelopeV3
	}
}

// add reports whether the varbind fitted.
func (r *response) add(name snmpwire.OID, value snmpwire.Value) bool {
	before := len(r.varbinds)
	r.varbinds = appendVarbind(r.varbinds, name, value)
	if len(r.varbinds) > r.room {
		r.varbinds = r.varbinds[:before]
		return false
	}
	return true
}

func (r *response) empty() bool { return len(r.varbinds) == 0 }

// encode returns the message, which is valid until the next reset.
func (r *response) encode(status gosnmp.SNMPError) []byte {
	var index uint8
	switch status {
	case gosnmp.NoError:
	case gosnmp.TooBig:
		r.reset(r.request)
	default:
		index = 1
	}

	answer := pdu{requestID: r.request.RequestID, status: status, index: index, varbinds: r.varbinds}
	if r.request.Version == gosnmp.Version3 {
		r.message = appendV3(r.message[:0], r.request.Envelope(), r.request.Keys, answer)
	} else {
		r.message = appendV2c(r.message[:0], r.request.Community, answer)
	}
	return r.message
}
