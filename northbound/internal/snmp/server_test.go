package snmp

import (
	"bytes"
	"log/slog"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gosnmp/gosnmp"
	"pgregory.net/rapid"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/internal/wire/snmpwire"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/northbound/internal/objects"
	"github.com/rackvane/rackvane/yang"
)

func drawOID(t *rapid.T) snmpwire.OID {
	head := snmpwire.OID{rapid.Uint32Range(0, 2).Draw(t, "first"), rapid.Uint32Range(0, 39).Draw(t, "second")}
	return head.Child(rapid.SliceOfN(rapid.Uint32(), 0, snmpwire.MaxArcs-2).Draw(t, "arcs")...)
}

func drawValue(t *rapid.T) snmpwire.Value {
	n := rapid.Uint64().Draw(t, "number")
	return rapid.SampledFrom([]snmpwire.Value{
		snmpwire.Integer(rapid.Int32().Draw(t, "integer")), snmpwire.Gauge32(uint32(n)), snmpwire.TimeTicks(uint32(n)),
		snmpwire.Counter32(n), snmpwire.Counter64(n), snmpwire.ObjectID(drawOID(t)),
		snmpwire.Octets(strings.Repeat("x", rapid.IntRange(0, 300).Draw(t, "length"))),
		{Type: gosnmp.IPAddress, Octets: "\xc0\x00\x02\x01"},
		{Type: gosnmp.Null}, {Type: gosnmp.NoSuchObject}, {Type: gosnmp.NoSuchInstance}, {Type: gosnmp.EndOfMibView},
	}).Draw(t, "value")
}

func TestEncodingEqualsGosnmps(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		packet := &gosnmp.SnmpPacket{
			Version: gosnmp.Version2c, PDUType: gosnmp.GetResponse,
			Community: rapid.StringN(0, -1, 127).Draw(t, "community"), RequestID: rapid.Uint32Max(math.MaxInt32).Draw(t, "id"),
			Error: gosnmp.SNMPError(rapid.Uint8Max(18).Draw(t, "status")), ErrorIndex: rapid.Uint8().Draw(t, "index"),
		}
		var varbinds []byte
		for range rapid.IntRange(0, 40).Draw(t, "varbinds") {
			v := snmpwire.Varbind{Name: drawOID(t), Value: drawValue(t)}
			varbinds, packet.Variables = appendVarbind(varbinds, v.Name, v.Value), append(packet.Variables, v.PDU())
		}
		answer := pdu{requestID: packet.RequestID, status: packet.Error, index: packet.ErrorIndex, varbinds: varbinds}

		want, err := packet.MarshalMsg()
		if got := appendV2c(nil, packet.Community, answer); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("got  %x\nwant %x, %v", got, want, err)
		}

		drawV3(t, packet)
		keys, err := snmpwire.NewKeys(packet.SecurityParameters.(*gosnmp.UsmSecurityParameters))
		if err != nil {
			t.Fatal(err)
		}
		want, err = packet.MarshalMsg()
		if got := appendV3(nil, packet, keys, answer); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("v3: got  %x\nwant %x, %v", got, want, err)
		}
	})
}

// drawV3 gives a packet one of the protections that a user can have.
func drawV3(t *rapid.T, packet *gosnmp.SnmpPacket) {
	octets := func(n int, label string) []byte { return rapid.SliceOfN(rapid.Byte(), n, n).Draw(t, label) }
	auth := rapid.SampledFrom([]gosnmp.SnmpV3AuthProtocol{gosnmp.SHA, gosnmp.SHA224, gosnmp.SHA256, gosnmp.SHA384, gosnmp.SHA512}).Draw(t, "auth")

	packet.Version, packet.SecurityModel = gosnmp.Version3, gosnmp.UserSecurityModel
	packet.MsgFlags = rapid.SampledFrom([]gosnmp.SnmpV3MsgFlags{gosnmp.AuthNoPriv, gosnmp.AuthPriv}).Draw(t, "level")
	packet.MsgID = rapid.Uint32Range(1<<24, math.MaxInt32).Draw(t, "message") // gosnmp always writes four octets
	packet.MsgMaxSize, packet.ContextEngineID = snmpwire.MaxMessage, engine.ID
	packet.SecurityParameters = &gosnmp.UsmSecurityParameters{
		AuthoritativeEngineID:    engine.ID,
		AuthoritativeEngineBoots: rapid.Uint32Max(math.MaxInt32).Draw(t, "boots"),
		AuthoritativeEngineTime:  rapid.Uint32Max(math.MaxInt32).Draw(t, "time"),
		UserName:                 rapid.StringN(1, -1, 32).Draw(t, "user"),
		AuthenticationProtocol:   auth,
		SecretKey:                octets(auth.HashType().Size(), "auth key"),
		PrivacyProtocol:          gosnmp.AES, // The key's size tells the three apart.
		PrivacyKey:               octets(8*rapid.IntRange(2, 4).Draw(t, "key size"), "priv key"),
	}
	if packet.MsgFlags == gosnmp.AuthPriv {
		packet.SecurityParameters.(*gosnmp.UsmSecurityParameters).PrivacyParameters = octets(8, "salt")
	}
}

var nms = snmpwire.User{Name: strings.Repeat("n", 32), Auth: "sha512", AuthPassword: "example-auth", PrivPassword: "example-priv"}

var engine = snmpwire.Engine{ID: strings.Repeat("e", 32), Boots: math.MaxInt32 - 2, Started: time.Now()}

// newServer serves rows of which a few fill a message.
func newServer(t testing.TB) *Server {
	t.Helper()
	var rows []yang.Row
	for i := range uint32(40) {
		rows = append(rows, &yang.ComputePort{Index: &i, Name: new("eth"), Description: new(strings.Repeat("d", 1000))})
	}
	store := new(mib.Store)
	store.Publish(mib.Self, fixture.Snapshot(rows...))
	s := NewServer(engine, store, objects.Model(0, nil), slog.Default())
	if err := s.SetCredentials("lab", []rackvane.SNMPUser{rackvane.SNMPUser(nms)}); err != nil {
		t.Fatal(err)
	}
	return s
}

func column(name string, index ...uint32) string {
	return snmpwire.OID(mib.DefaultEnterprise.Column(yang.TableFor[*yang.ComputePort]().Column(name))).Child(index...).String()
}

func request(kind gosnmp.PDUType, repetitions uint32, names ...string) *gosnmp.SnmpPacket {
	packet := &gosnmp.SnmpPacket{Version: gosnmp.Version2c, Community: "lab", PDUType: kind, MaxRepetitions: repetitions}
	for _, name := range names {
		packet.Variables = append(packet.Variables, gosnmp.SnmpPDU{Name: name, Type: gosnmp.Null})
	}
	return packet
}

func encode(t testing.TB, packet *gosnmp.SnmpPacket) []byte {
	t.Helper()
	datagram, err := packet.MarshalMsg()
	if err != nil {
		t.Fatal(err)
	}
	return datagram
}

// secure turns a request into v3, and gives client the keys for its response.
func secure(t *testing.T, packet *gosnmp.SnmpPacket, client *gosnmp.GoSNMP, maxSize uint32) {
	t.Helper()
	nms.Configure(client)
	usm := client.SecurityParameters.(*gosnmp.UsmSecurityParameters)
	engine.Stamp(usm)
	usm.PrivacyParameters = []byte("saltsalt")
	if err := usm.InitSecurityKeys(); err != nil {
		t.Fatal(err)
	}
	packet.Version, packet.MsgFlags, packet.MsgMaxSize = gosnmp.Version3, gosnmp.AuthPriv, maxSize
	packet.SecurityModel, packet.SecurityParameters, packet.ContextEngineID = gosnmp.UserSecurityModel, usm, engine.ID
}

func TestSizeLimits(t *testing.T) {
	s := newServer(t)
	repeat := func(n int, name string) []string { return slices.Repeat([]string{name}, n) }
	for name, c := range map[string]struct {
		request  *gosnmp.SnmpPacket
		v3Size   uint32
		status   gosnmp.SNMPError
		varbinds int
	}{
		"bulk is cut":        {request: request(gosnmp.GetBulkRequest, math.MaxInt32, column("description")), varbinds: 7},
		"v3 bulk is cut":     {request: request(gosnmp.GetBulkRequest, 99, column("description")), v3Size: 65507, varbinds: 7},
		"to the asked size":  {request: request(gosnmp.GetBulkRequest, 99, column("name")), v3Size: 484, varbinds: 10},
		"nothing fits":       {request: request(gosnmp.GetBulkRequest, 99, column("description")), v3Size: 484, status: gosnmp.TooBig},
		"no repetitions":     {request: request(gosnmp.GetBulkRequest, 0, column("name"))},
		"bulk of nothing":    {request: request(gosnmp.GetBulkRequest, math.MaxInt32)},
		"bulk past the end":  {request: request(gosnmp.GetBulkRequest, math.MaxInt32, ".2.0", ".2.1"), varbinds: 2},
		"get is not cut":     {request: request(gosnmp.GetRequest, 0, repeat(8, column("description", 1))...), status: gosnmp.TooBig},
		"getnext is not cut": {request: request(gosnmp.GetNextRequest, 0, repeat(8, column("description"))...), status: gosnmp.TooBig},
		"many names":         {request: request(gosnmp.GetRequest, 0, repeat(maxVarbinds, column("name", 1))...), varbinds: maxVarbinds},
		"too many names":     {request: request(gosnmp.GetRequest, 0, repeat(maxVarbinds+1, ".1.3")...), status: gosnmp.TooBig},
	} {
		client, limit := &gosnmp.GoSNMP{}, snmpwire.MaxMessage
		if c.v3Size != 0 {
			secure(t, c.request, client, c.v3Size)
			limit = min(limit, int(c.v3Size))
		}
		reply, _ := s.handle(encode(t, c.request))
		got, err := client.SnmpDecodePacket(reply)
		if err != nil || len(reply) > limit || got.Error != c.status || len(got.Variables) != c.varbinds {
			t.Errorf("%s: got %v with %d varbinds in %d octets, %v", name, got.Error, len(got.Variables), len(reply), err)
		}
	}
}

func TestNegativeRequestID(t *testing.T) {
	get := request(gosnmp.GetRequest, 0)
	get.RequestID = 0x7abbccdd
	negative := []byte{2, 4, 0xfa, 0xbb, 0xcc, 0xdd}
	reply, err := newServer(t).handle(bytes.Replace(encode(t, get), []byte{2, 4, 0x7a}, negative[:3], 1))
	if !bytes.Contains(reply, negative) {
		t.Errorf("got %x, %v", reply, err)
	}
}

func FuzzHandle(f *testing.F) {
	for _, kind := range []gosnmp.PDUType{gosnmp.GetRequest, gosnmp.GetNextRequest, gosnmp.GetBulkRequest, gosnmp.SetRequest} {
		packet := request(kind, 25, column("name", 1), ".1.3", ".2.999")
		packet.Variables[1].Type, packet.Variables[1].Value = gosnmp.ObjectIdentifier, ".1.3.6"
		f.Add(encode(f, packet))
	}
	s := newServer(f)
	f.Fuzz(func(t *testing.T, datagram []byte) {
		reply, err := s.handle(datagram)
		if reply == nil && err == nil || len(reply) > snmpwire.MaxMessage {
			t.Fatalf("a reply of %d octets, and %v", len(reply), err)
		}
		if _, unreadable := new(gosnmp.GoSNMP).SnmpDecodePacket(reply); err == nil && unreadable != nil {
			t.Fatalf("%x: %v", reply, unreadable)
		}
	})
}
