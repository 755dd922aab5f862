package agentx

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/gosnmp/gosnmp"

	"github.com/rackvane/rackvane/internal/wire/snmpwire"
	"github.com/rackvane/rackvane/northbound/internal/objects"
)

// The types of PDU that a read-only subagent meets (RFC 2741, 6.1).
const (
	typeOpen       = 1
	typeClose      = 2
	typeRegister   = 3
	typeGet        = 5
	typeGetNext    = 6
	typeGetBulk    = 7
	typeTestSet    = 8
	typeCleanupSet = 11
	typeNotify     = 12
	typeResponse   = 18
)

const (
	flagContext   = 0x08
	flagBigEndian = 0x10
)

// A status is the error field of a Response (6.2.16).
type status uint16

const (
	statusTooBig      status = 1
	statusNotWritable status = 17
	statusContext     status = 262
	statusDuplicate   status = 263
	statusParse       status = 266
	statusProcessing  status = 268
)

func (s status) Error() string {
	if s == statusDuplicate {
		return "another subagent serves it"
	}
	return fmt.Sprintf("the master answered with AgentX error %d", uint16(s))
}

const (
	headerSize = 20
	maxPayload = 64 << 10 // in both directions; no SNMP message over UDP is larger
	maxRanges  = 1024
)

type header struct {
	kind, flags                  byte
	session, transaction, packet uint32
}

func (h header) order() binary.ByteOrder {
	if h.flags&flagBigEndian != 0 {
		return binary.BigEndian
	}
	return binary.LittleEndian
}

// readPDU returns the next PDU. After an error the stream cannot be followed.
func readPDU(r io.Reader) (header, *decoder, error) {
	var raw [headerSize]byte
	if _, err := io.ReadFull(r, raw[:]); err != nil {
		return header{}, nil, err
	}

	h := header{kind: raw[1], flags: raw[2]}
	fields := decoder{rest: raw[4:], order: h.order()}
	h.session, h.transaction, h.packet = fields.uint32(), fields.uint32(), fields.uint32()
	size := fields.uint32()

	if raw[0] != 1 || size%4 != 0 {
		return header{}, nil, errors.New("the peer does not speak AgentX version 1")
	}
	if size > maxPayload {
		return header{}, nil, fmt.Errorf("a PDU of %d octets is above the limit of %d", size, maxPayload)
	}

	payload := make([]byte, size)
	_, err := io.ReadFull(r, payload)
	return h, &decoder{rest: payload, order: h.order()}, err
}

// A decoder reads a payload. Once it has failed it gives zeros.
type decoder struct {
	rest   []byte
	order  binary.ByteOrder
	failed bool
}

func (d *decoder) fail() { d.rest, d.failed = nil, true }

func (d *decoder) word() []byte {
	if len(d.rest) < 4 {
		d.fail()
		return make([]byte, 4)
	}
	word := d.rest[:4]
	d.rest = d.rest[4:]
	return word
}

func (d *decoder) uint32() uint32 { return d.order.Uint32(d.word()) }

func (d *decoder) pair() (first, second uint16) {
	word := d.word()
	return d.order.Uint16(word), d.order.Uint16(word[2:])
}

// oid reads an object identifier and its include field (5.1).
func (d *decoder) oid() (oid snmpwire.OID, include bool) {
	word := d.word()
	count, prefix := word[0], word[1]

	oid = make(snmpwire.OID, 0, 5+int(count))
	if prefix != 0 {
		oid = append(oid, 1, 3, 6, 1, uint32(prefix))
	}
	for range count {
		oid = append(oid, d.uint32())
	}

	if len(oid) > snmpwire.MaxArcs {
		d.fail()
	}
	return oid, word[2] != 0
}

// ranges reads the rest of the payload as a SearchRangeList (5.2).
func (d *decoder) ranges() []objects.Range {
	var ranges []objects.Range
	for len(d.rest) > 0 && len(ranges) <= maxRanges {
		var r objects.Range
		r.Start, r.Include = d.oid()
		r.End, _ = d.oid()
		ranges = append(ranges, r)
	}
	return ranges
}

// A payload is built in network byte order.
type payload []byte

func (p payload) uint32(n uint32) payload { return binary.BigEndian.AppendUint32(p, n) }

func (p payload) pair(first, second uint16) payload {
	return p.uint32(uint32(first)<<16 | uint32(second))
}

func (p payload) oid(oid snmpwire.OID) payload {
	p = append(p, byte(len(oid)), 0, 0, 0)
	for _, arc := range oid {
		p = p.uint32(arc)
	}
	return p
}

func (p payload) octets(s string) payload {
	return append(append(p.uint32(uint32(len(s))), s...), make([]byte, -len(s)&3)...)
}

// varbind appends a VarBind (5.4), whose types are numbered as in BER.
func (p payload) varbind(name snmpwire.OID, v snmpwire.Value) payload {
	p = p.pair(uint16(v.Type), 0).oid(name)
	switch v.Type {
	case gosnmp.Integer, gosnmp.Counter32, gosnmp.Gauge32, gosnmp.TimeTicks:
		return p.uint32(uint32(v.Number))
	case gosnmp.Counter64:
		return binary.BigEndian.AppendUint64(p, v.Number)
	case gosnmp.OctetString, gosnmp.IPAddress, gosnmp.Opaque:
		return p.octets(v.Octets)
	case gosnmp.ObjectIdentifier:
		return p.oid(v.OID)
	}
	return p
}

// frame returns the whole PDU.
func (h header) frame(p payload) []byte {
	pdu := append(make(payload, 0, headerSize+len(p)), 1, h.kind, flagBigEndian, 0)
	return append(pdu.uint32(h.session).uint32(h.transaction).uint32(h.packet).uint32(uint32(len(p))), p...)
}
