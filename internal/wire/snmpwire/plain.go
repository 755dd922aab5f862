package snmpwire

import (
	"math"
	"slices"

	"github.com/gosnmp/gosnmp"
	"golang.org/x/crypto/cryptobyte"
	"golang.org/x/crypto/cryptobyte/asn1"
)

// A plainRequest is what walks are made of: a Get, GetNext or GetBulk of v2c, with no values, in
// the shortest encoding. gosnmp would read it as well, but with a kilobyte of garbage.
// Its memory is used again.
type plainRequest struct {
	packet gosnmp.SnmpPacket // without Variables
	names  []OID
	arcs   OID // of all the names
}

// read reports whether the datagram is such a request. Any other is for gosnmp to judge.
func (p *plainRequest) read(datagram cryptobyte.String) bool {
	var (
		message, community, pdu, varbinds cryptobyte.String
		version                           gosnmp.SnmpVersion
		tag                               asn1.Tag
		id                                int32
		nonRepeaters                      uint8  // or else the error status
		repetitions                       uint32 // or else the error index
	)
	wellFormed := datagram.ReadASN1(&message, asn1.SEQUENCE) && datagram.Empty() &&
		message.ReadASN1Integer((*uint8)(&version)) && version == gosnmp.Version2c &&
		message.ReadASN1(&community, asn1.OCTET_STRING) &&
		message.ReadAnyASN1(&pdu, &tag) && message.Empty() &&
		pdu.ReadASN1Integer(&id) && pdu.ReadASN1Integer(&nonRepeaters) && pdu.ReadASN1Integer(&repetitions) &&
		pdu.ReadASN1(&varbinds, asn1.SEQUENCE) && pdu.Empty()

	kind := gosnmp.PDUType(tag)
	isBulk := kind == gosnmp.GetBulkRequest && repetitions <= math.MaxInt32
	isGet := (kind == gosnmp.GetRequest || kind == gosnmp.GetNextRequest) && nonRepeaters == 0 && repetitions == 0
	if !wellFormed || !isBulk && !isGet {
		return false
	}

	p.packet = gosnmp.SnmpPacket{
		Version: version, Community: string(community), PDUType: kind,
		RequestID: uint32(id), NonRepeaters: nonRepeaters, MaxRepetitions: repetitions,
	}
	return p.readNames(varbinds)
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
