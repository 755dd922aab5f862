package snmpwire

import (
	"bytes"
	"math"
	"slices"
	"testing"

	"github.com/gosnmp/gosnmp"
	"pgregory.net/rapid"
)

// readsAsGosnmp reports whether the datagram is a plain request of v2c, which gosnmp must then read alike.
func readsAsGosnmp(t rapid.TB, plain *plainRequest, datagram []byte) bool {
	t.Helper()
	if !plain.read(datagram) || plain.packet.Version == gosnmp.Version3 {
		return false
	}

	want, err := new(gosnmp.GoSNMP).SnmpDecodePacket(bytes.Clone(datagram))
	header := func(p *gosnmp.SnmpPacket) [6]any {
		return [6]any{p.Version, p.Community, p.PDUType, p.RequestID, p.NonRepeaters, p.MaxRepetitions}
	}
	sameNames := slices.EqualFunc(plain.names, want.Variables, func(name OID, v gosnmp.SnmpPDU) bool { return name.String() == v.Name })
	if err != nil || header(&plain.packet) != header(want) || !sameNames {
		t.Fatalf("%x:\n got %v %v\nwant %v %v, %v", datagram, header(&plain.packet), plain.names, header(want), want.Variables, err)
	}
	return true
}

func TestPlainRequestsAreReadAsGosnmpReadsThem(t *testing.T) {
	var plain plainRequest
	rapid.Check(t, func(t *rapid.T) {
		packet := &gosnmp.SnmpPacket{
			Version:        gosnmp.Version2c,
			Community:      rapid.StringN(0, -1, maxCommunity).Draw(t, "community"),
			PDUType:        rapid.SampledFrom([]gosnmp.PDUType{gosnmp.GetRequest, gosnmp.GetNextRequest, gosnmp.GetBulkRequest}).Draw(t, "type"),
			RequestID:      rapid.Uint32Range(1<<24, math.MaxInt32).Draw(t, "id"),
			NonRepeaters:   rapid.Uint8Max(127).Draw(t, "non-repeaters"),
			MaxRepetitions: rapid.Uint32Max(math.MaxInt32).Draw(t, "repetitions"),
		}
		for _, arcs := range rapid.SliceOfN(rapid.SliceOfN(rapid.Uint32(), 0, 24), 0, 10).Draw(t, "names") {
			packet.Variables = append(packet.Variables, gosnmp.SnmpPDU{Name: OID{1, 3}.Child(arcs...).String(), Type: gosnmp.Null})
		}

		datagram, err := packet.MarshalMsg()
		if err != nil || !readsAsGosnmp(t, &plain, datagram) {
			t.Fatalf("%x is not taken for plain: %v", datagram, err)
		}

		for i, octet := range datagram {
			for _, other := range []byte{0, 0x80, 0xff, octet + 1} {
				datagram[i] = other
				readsAsGosnmp(t, &plain, datagram)
			}
			datagram[i] = octet
		}
	})
}

func FuzzPlainRequest(f *testing.F) {
	f.Add([]byte("\x30\x20\x02\x01\x01\x04\x03lab\xa5\x16\x02\x01\x07\x02\x01\x00\x02\x01\x0a\x30\x0b\x30\x09\x06\x05\x2b\x06\x01\xc4\x62\x05\x00"))
	f.Fuzz(func(t *testing.T, datagram []byte) { readsAsGosnmp(t, new(plainRequest), datagram) })
}
