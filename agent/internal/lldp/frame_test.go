package lldp

import (
	"bytes"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"

	"github.com/rackvane/rackvane/internal/domain/compute"
)

func tlv(kind int, value string) string {
	return string([]byte{byte(kind<<1 | len(value)>>8), byte(len(value))}) + value
}

// The parts of a frame from a switch.
var (
	header    = "\x01\x80\xc2\x00\x00\x0e\x02\x00\x00\x00\x00\x09\x88\xcc"
	chassis   = tlv(1, "\x04\x02\x00\x00\x00\x00\x09")
	swp1      = tlv(2, "\x05swp1")
	ttl120    = tlv(3, "\x00\x78")
	mandatory = chassis + swp1 + ttl120
	end       = tlv(0, "")
)

func gpus(remaining uint32) compute.Capacity {
	return compute.Capacity{State: compute.Serving, Graphics: compute.Amount{Max: 800, Remaining: remaining}}
}

func field(c compute.Capacity) string {
	f := c.Encode()
	return string(f[:])
}

func computeTLV(info string) string { return tlv(127, "\x00\x00\x5e\x2a"+info) }

func TestFramesAsDevicesSendThem(t *testing.T) {
	name := tlv(5, "leaf1")
	for what, c := range map[string]struct {
		pdu     string
		skipped skipped
	}{
		"plain":                       {pdu: mandatory + name + end},
		"padded with zeros":           {pdu: mandatory + name + end + strings.Repeat("\x00", 21)},
		"a checksum after the end":    {pdu: mandatory + name + end + "\xde\xad\xbe\xef"},
		"no End TLV":                  {pdu: mandatory + name},
		"no End TLV, one octet spare": {pdu: mandatory + name + "\x00"},
		"an End TLV with a length":    {pdu: mandatory + name + "\x00\x05"},
		"a second name":               {mandatory + name + tlv(5, "other") + end, skipped{discarded: 1}},
		"a reserved type":             {mandatory + tlv(9, "?") + name + end, skipped{unrecognized: 1}},
		"short capabilities":          {mandatory + tlv(7, "\x00") + name + end, skipped{discarded: 1}},
		"a short management address":  {mandatory + tlv(8, "\x05\x01\xc0\x00") + name + end, skipped{discarded: 1}},
		"no subtype after an OUI":     {mandatory + tlv(127, "\x00\x00\x5e") + name + end, skipped{discarded: 1}},
	} {
		want := Advertisement{Chassis: ID{4, "\x02\x00\x00\x00\x00\x09"}, Port: ID{5, "swp1"}, TTL: 120, SystemName: "leaf1"}
		got, skipped, err := unmarshal([]byte(header+c.pdu), compute.DefaultTLV)
		if err != nil || !got.sameAs(&want) || skipped != c.skipped {
			t.Errorf("%s: got %+v, %+v, %v", what, got, skipped, err)
		}
	}
}

var malformed = map[string]string{
	"empty":                "",
	"only optional TLVs":   tlv(127, "\x00\x80\xc2\x07\x01") + tlv(5, "a") + tlv(6, "b") + end,
	"out of order":         swp1 + chassis + ttl120 + end,
	"no TTL":               chassis + swp1 + end,
	"a long TTL":           chassis + swp1 + tlv(3, "\x00\x00\x78") + end,
	"a second chassis ID":  mandatory + chassis + end,
	"an empty port ID":     chassis + tlv(2, "\x05") + ttl120 + end,
	"an oversized port ID": chassis + tlv(2, "\x07"+strings.Repeat("x", 256)) + ttl120 + end,
	"cut short":            mandatory + tlv(5, "leaf1")[:4],
}

func TestMalformedFrames(t *testing.T) {
	for what, pdu := range malformed {
		if a, _, err := unmarshal([]byte(header+pdu), compute.DefaultTLV); err == nil {
			t.Errorf("%s: got %+v", what, a)
		}
	}
}

func TestCapacityAfterManyVLANNames(t *testing.T) {
	vlans := strings.Repeat(tlv(127, "\x00\x80\xc2\x03\x00\x01\x01v"), 2*maxListed)
	a, _, err := unmarshal([]byte(header+mandatory+vlans+computeTLV(field(gpus(1)))), compute.DefaultTLV)
	if c, _ := a.capacity(compute.DefaultTLV); err != nil || c == nil || *c != gpus(1) {
		t.Errorf("got %v, %v", c, err)
	}
}

func TestAnotherDecoderReadsOurLargestFrame(t *testing.T) {
	long := strings.Repeat("é", 200)
	sent := Advertisement{
		Chassis: ID{4, "\x02\x00\x00\x00\x00\x01"}, Port: ID{5, "eth0"}, TTL: 120,
		PortDescription: long, SystemName: long, SystemDescription: long, Capabilities: 0x84, EnabledCapabilities: 0x80,
		Management: []ManagementAddress{{Family: 1, Octets: "\xc0\x00\x02\x01", Numbering: numberingIfIndex, Interface: 7}},
		Org:        []OrgTLV{{compute.DefaultTLV, field(gpus(400))}},
	}
	frame, err := sent.Marshal([6]byte{2})
	if err != nil || !bytes.HasSuffix(frame, []byte(field(gpus(400))+end)) {
		t.Fatalf("got %x, %v", frame, err)
	}
	packet := gopacket.NewPacket(frame, layers.LayerTypeEthernet, gopacket.Default)
	info, ok := packet.Layer(layers.LayerTypeLinkLayerDiscoveryInfo).(*layers.LinkLayerDiscoveryInfo)
	if !ok || packet.ErrorLayer() != nil {
		t.Fatal(packet)
	}
	got := []any{info.SysName, info.MgmtAddress.Address, info.MgmtAddress.InterfaceNumber, info.SysCapabilities.EnabledCap, info.OrgTLVs}
	want := []any{
		long[:254], []byte{192, 0, 2, 1}, uint32(7), layers.LLDPCapabilities{StationOnly: true},
		[]layers.LLDPOrgSpecificTLV{{OUI: 0x5e, SubType: 42, Info: []byte(field(gpus(400)))}},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func FuzzUnmarshal(f *testing.F) {
	f.Add([]byte(header + mandatory + tlv(8, "\x05\x01\xc0\x00\x02\x01\x02\x00\x00\x00\x01\x00") + computeTLV(field(gpus(1))) + end))
	for _, pdu := range malformed {
		f.Add([]byte(header + pdu))
	}
	f.Fuzz(func(t *testing.T, frame []byte) {
		original := slices.Clone(frame)
		a, _, err := unmarshal(frame, compute.DefaultTLV)
		if !bytes.Equal(frame, original) {
			t.Fatal("the frame was changed")
		}
		if err != nil || a.Capabilities == 0 && a.EnabledCapabilities != 0 {
			return
		}
		if again, err := a.Marshal([6]byte{2}); err == nil {
			if b, _, err := unmarshal(again, compute.DefaultTLV); err != nil || !reflect.DeepEqual(a, b) {
				t.Errorf("%+v came back as %+v, %v", a, b, err)
			}
		}
	})
}
