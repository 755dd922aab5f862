package snmpwire

import (
	"math"
	"slices"

	"github.com/gosnmp/gosnmp"
	"golang.org/x/crypto/cryptobyte"
	"golang.org/x/crypto/cryptobyte/asn1"
)

// A plainRequest is what walks are made of: a Get, GetNext or GetBulk of v2c or of authenticated v3,
// with no values, in the shortest encoding. gosnmp would read it as well, but with kilobytes of
// garbage, and in v3 twice. Its memory is used again.
type plainRequest struct {
	packet gosnmp.SnmpPacket // without Variables
	names  []OID
	arcs   OID // of all the names
	sealed
}

// read reports whether the datagram is such a request or, in v3, has the header of one, and
// leaves the rest to open. Any other is for gosnmp to judge.
func (p *plainRequest) read(datagram []byte) bool {
	var (
		rest               = cryptobyte.String(datagram)
		message, community cryptobyte.String
		version            gosnmp.SnmpVersion
	)
	if !rest.ReadASN1(&message, asn1.SEQUENCE) || !rest.Empty() || !readInteger(&message, &version) {
		return false
	}
	if version == gosnmp.Version3 {
		return p.readHeader(datagram, message)
	}
	if version != gosnmp.Version2c || !message.ReadASN1(&community, asn1.OCTET_STRING) {
		return false
	}

	p.packet = gosnmp.SnmpPacket{Version: version, Community: string(community)}
	return p.readPDU(message)
}

// readPDU changes the packet only if the rest of a message is such a request's PDU.
func (p *plainRequest) readPDU(rest cryptobyte.String) bool {
	var (
		pdu, varbinds cryptobyte.String
		tag           asn1.Tag
		id            int32
		nonRepeaters  uint8  // or else the error status
		repetitions   uint32 // or else the error index
	)
	wellFormed := rest.ReadAnyASN1(&pdu, &tag) && rest.Empty() &&
		readInteger(&pdu, &id) && readInteger(&pdu, &nonRepeaters) && readCount(&pdu, &repetitions) &&
		pdu.ReadASN1(&varbinds, asn1.SEQUENCE) && pdu.Empty()

	kind := gosnmp.PDUType(tag)
	isGet := (kind == gosnmp.GetRequest || kind == gosnmp.GetNextRequest) && nonRepeaters == 0 && repetitions == 0
	if !wellFormed || kind != gosnmp.GetBulkRequest && !isGet || !p.readNames(varbinds) {
		return false
	}

	p.packet.PDUType, p.packet.RequestID = kind, uint32(id)
	p.packet.NonRepeaters, p.packet.MaxRepetitions = nonRepeaters, repetitions
	return true
}

// readInteger reads one that its type can hold. cryptobyte's own way takes reflection.
func readInteger[N ~uint8 | int32 | uint32](from *cryptobyte.String, n *N) bool {
	var wide int64
	wellFormed := from.ReadASN1Int64WithTag(&wide, asn1.INTEGER)
	*n = N(wide)
	return wellFormed && int64(*n) == wide
}

// readCount reads an INTEGER (0..2147483647).
func readCount(from *cryptobyte.String, count *uint32) bool {
	return readInteger(from, count) && *count <= math.MaxInt32
}

func (p *plainRequest) readNames(varbinds cryptobyte.String) bool {
	const null = "\x05\x00"

	p.names, p.arcs = p.names[:0], p.arcs[:0]
	for !varbinds.Empty() {
		var varbind, name cryptobyte.String
		wellFormed := varbinds.ReadASN1(&varbind, asn1.SEQUENCE) && varbind.ReadASN1(&name, asn1.OBJECT_IDENTIFIER)
		if !wellFormed || string(varbind) != null || !p.readName(name) {
			return false
		}
	}
	return true
}

// readName takes those under 0 and 1, whose first octet holds two arcs (X.690, 8.19).
func (p *plainRequest) readName(name []byte) bool {
	const more = 0x80
	if len(name) == 0 || len(name) >= MaxArcs || name[0] >= 2*40 || name[len(name)-1]&more != 0 {
		return false
	}

	first := len(p.arcs)
	p.arcs = append(p.arcs, uint32(name[0]/40), uint32(name[0]%40))

	var arc uint64
	for _, octet := range name[1:] {
		arc = arc<<7 | uint64(octet&^more)
		switch {
		case arc > math.MaxUint32, arc == 0 && octet == more:
			return false
		case octet&more == 0:
			p.arcs, arc = append(p.arcs, uint32(arc)), 0
		}
	}
	p.names = append(p.names, slices.Clip(p.arcs[first:]))
	return true
}
