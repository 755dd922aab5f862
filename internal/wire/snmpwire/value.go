// Package snmpwire is what serving and polling SNMP have in common: names and
// values, their mapping to the model, v3 users, and authenticated receipt.
package snmpwire

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gosnmp/gosnmp"
)

// MaxArcs is the length of the longest object identifier (RFC 2578, 3.5).
const MaxArcs = 128

// An OID is an object identifier, or a part of one such as a row's index.
// slices.Compare gives SNMP's order.
type OID []uint32

// ParseOID reads dotted decimal, with or without the leading dot.
func ParseOID(s string) (OID, error) {
	oid := make(OID, 0, min(strings.Count(s, ".")+1, MaxArcs))
	for field := range strings.SplitSeq(strings.TrimPrefix(s, "."), ".") {
		arc, err := strconv.ParseUint(field, 10, 32)
		if err != nil || len(oid) == MaxArcs {
			return nil, fmt.Errorf("%.80q is not an object identifier of at most %d numbers", s, MaxArcs)
		}
		oid = append(oid, uint32(arc))
	}
	return oid, nil
}

// String returns dotted decimal with a leading dot, as gosnmp writes it.
func (o OID) String() string {
	b := make([]byte, 0, 128)
	for _, arc := range o {
		b = strconv.AppendUint(append(b, '.'), uint64(arc), 10)
	}
	return string(b)
}

// Child returns a new OID: o followed by arcs.
func (o OID) Child(arcs ...uint32) OID { return slices.Concat(o, arcs) }

// HasPrefix reports whether o is prefix or lies under it.
func (o OID) HasPrefix(prefix OID) bool {
	return len(o) >= len(prefix) && slices.Equal(o[:len(prefix)], prefix)
}

// A Value is an SNMP value or exception. Type says which other field holds it.
type Value struct {
	Type   gosnmp.Asn1BER
	Number uint64 // an Integer is sign-extended
	Octets string
	OID    OID
}

// A Varbind is a named value.
type Varbind struct {
	Name  OID
	Value Value
}

// Integer returns an INTEGER, which is also the type of enumerations.
func Integer(n int32) Value { return Value{Type: gosnmp.Integer, Number: uint64(n)} }

// Gauge32 returns a Gauge32, which is also the type of Unsigned32.
func Gauge32(n uint32) Value { return Value{Type: gosnmp.Gauge32, Number: uint64(n)} }

// Counter32 returns a counter that wraps at 32 bits.
func Counter32(n uint64) Value { return Value{Type: gosnmp.Counter32, Number: uint64(uint32(n))} }

// Counter64 returns a Counter64.
func Counter64(n uint64) Value { return Value{Type: gosnmp.Counter64, Number: n} }

// TimeTicks returns a time in hundredths of a second.
func TimeTicks(n uint32) Value { return Value{Type: gosnmp.TimeTicks, Number: uint64(n)} }

// Octets returns an OCTET STRING.
func Octets(s string) Value { return Value{Type: gosnmp.OctetString, Octets: s} }

// ObjectID returns an OBJECT IDENTIFIER.
func ObjectID(oid OID) Value { return Value{Type: gosnmp.ObjectIdentifier, OID: oid} }

// Truth returns a TruthValue (RFC 2579).
func Truth(b bool) Value {
	if b {
		return Integer(1)
	}
	return Integer(2)
}

// PDU returns the varbind with the Go type that gosnmp's encoder demands.
func (b Varbind) PDU() gosnmp.SnmpPDU {
	pdu := gosnmp.SnmpPDU{Name: b.Name.String(), Type: b.Value.Type}
	switch v := b.Value; v.Type {
	case gosnmp.Integer:
		pdu.Value = int(int32(v.Number))
	case gosnmp.Counter32, gosnmp.Gauge32, gosnmp.TimeTicks:
		pdu.Value = uint32(v.Number)
	case gosnmp.Counter64:
		pdu.Value = v.Number
	case gosnmp.OctetString, gosnmp.Opaque, gosnmp.IPAddress:
		pdu.Value = []byte(v.Octets)
	case gosnmp.ObjectIdentifier:
		pdu.Value = v.OID.String()
	}
	return pdu
}

// ValueOf returns the value of a varbind that gosnmp decoded. It is Null where
// the type is not one of SMIv2's, or the content does not fit the type.
func ValueOf(pdu gosnmp.SnmpPDU) Value {
	switch pdu.Type {
	case gosnmp.NoSuchObject, gosnmp.NoSuchInstance, gosnmp.EndOfMibView:
		return Value{Type: pdu.Type}
	}

	switch v := pdu.Value.(type) {
	case int:
		if v == int(int32(v)) {
			return Integer(int32(v))
		}
	case uint:
		return Value{Type: pdu.Type, Number: uint64(uint32(v))}
	case uint32:
		if pdu.Type == gosnmp.Uinteger32 {
			return Gauge32(v)
		}
		return Value{Type: pdu.Type, Number: uint64(v)}
	case uint64:
		return Counter64(v)
	case []byte:
		return Value{Type: pdu.Type, Octets: string(v)}
	case string:
		return dottedValue(pdu.Type, v)
	}
	return Value{Type: gosnmp.Null}
}

// dottedValue reads the two types that gosnmp presents in dotted decimal.
func dottedValue(kind gosnmp.Asn1BER, s string) Value {
	arcs, err := ParseOID(s)
	switch {
	case err == nil && kind == gosnmp.ObjectIdentifier:
		return ObjectID(arcs)
	case err == nil && kind == gosnmp.IPAddress && len(arcs) == 4:
		return Value{Type: kind, Octets: string([]byte{byte(arcs[0]), byte(arcs[1]), byte(arcs[2]), byte(arcs[3])})}
	}
	return Value{Type: gosnmp.Null}
}
