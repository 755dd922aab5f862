package snmp

import (
	"math/bits"
	"slices"

	"github.com/gosnmp/gosnmp"

	"github.com/rackvane/rackvane/internal/wire/snmpwire"
)

// These functions give the octets that gosnmp's encoder gives, without its
// round trip through dotted text and its dozen allocations for each varbind.

// begin starts an element whose length is not yet known, and says where its
// content starts.
func begin[T ~byte](b []byte, tag T) ([]byte, int) { return append(b, byte(tag), 0), len(b) + 2 }

// end completes the element whose content runs from start to the end of b.
func end(b []byte, start int) []byte {
	switch n := len(b) - start; {
	case n < 0x80:
		b[start-1] = byte(n)
		return b
	case n <= 0xff:
		b[start-1] = 0x81
		return slices.Insert(b, start, byte(n))
	default:
		b[start-1] = 0x82
		return slices.Insert(b, start, byte(n>>8), byte(n))
	}
}

// appendNumber appends the low octets of n: enough for that many bits and a sign.
func appendNumber(b []byte, tag gosnmp.Asn1BER, n uint64, significant int) []byte {
	size := significant/8 + 1
	b = append(b, byte(tag), byte(size))
	for i := size - 1; i >= 0; i-- {
		b = append(b, byte(n>>(8*i)))
	}
	return b
}

func appendInteger(b []byte, n int32) []byte {
	return appendNumber(b, gosnmp.Integer, uint64(n), bits.Len32(uint32(n^n>>31)))
}

func appendOctets[T string | []byte](b []byte, tag gosnmp.Asn1BER, octets T) []byte {
	b, start := begin(b, tag)
	return end(append(b, octets...), start)
}

// appendOID needs at least two arcs, which every decoded or served name has.
func appendOID(b []byte, oid snmpwire.OID) []byte {
	b, start := begin(b, gosnmp.ObjectIdentifier)
	b = appendArc(b, 40*oid[0]+oid[1])
	for _, arc := range oid[2:] {
		if arc < 0x80 {
			b = append(b, byte(arc))
		} else {
			b = appendArc(b, arc)
		}
	}
	return end(b, start)
}

func appendArc(b []byte, arc uint32) []byte {
	for shift := (bits.Len32(arc) - 1) / 7 * 7; shift > 0; shift -= 7 {
		b = append(b, 0x80|byte(arc>>shift))
	}
	return append(b, byte(arc&0x7f))
}

func appendVarbind(b []byte, name snmpwire.OID, v snmpwire.Value) []byte {
	b, start := begin(b, gosnmp.Sequence)
	b = appendOID(b, name)
	switch v.Type {
	case gosnmp.Integer:
		b = appendInteger(b, int32(v.Number))
	case gosnmp.Counter32, gosnmp.Gauge32, gosnmp.TimeTicks, gosnmp.Counter64:
		b = appendNumber(b, v.Type, v.Number, bits.Len64(v.Number))
	case gosnmp.ObjectIdentifier:
		b = appendOID(b, v.OID)
	default: // strings, and with no content Null and the exceptions
		b = appendOctets(b, v.Type, v.Octets)
	}
	return end(b, start)
}

// A pdu is a response's, with its varbinds encoded.
type pdu struct {
	requestID uint32
	status    gosnmp.SNMPError
	index     uint8
	varbinds  []byte
}

// appendPDU, unlike gosnmp, gives a negative request ID back as it came.
func appendPDU(b []byte, p pdu) []byte {
	b, start := begin(b, gosnmp.GetResponse)
	b = appendInteger(b, int32(p.requestID))
	b = appendInteger(b, int32(p.status))
	b = appendInteger(b, int32(p.index))
	b, list := begin(b, gosnmp.Sequence)
	return end(end(append(b, p.varbinds...), list), start)
}

// appendV2c appends a whole message.
func appendV2c(b []byte, community string, p pdu) []byte {
	b, message := begin(b, gosnmp.Sequence)
	b = appendInteger(b, int32(gosnmp.Version2c))
	b = appendOctets(b, gosnmp.OctetString, community)
	return end(appendPDU(b, p), message)
}
