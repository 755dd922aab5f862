package snmpwire

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gosnmp/gosnmp"

	"github.com/rackvane/rackvane"
)

var nms = User{Name: "nms", AuthPassword: "example-auth", PrivPassword: "example-priv"}

const ourID, theirID = "our engine", "their engine"

func newReceiver(t testing.TB, role Role, users ...User) *Receiver {
	t.Helper()
	r := NewReceiver(Engine{ID: ourID, Boots: 7, Started: time.Now().Add(-1000 * time.Second)}, role)
	var admitted []rackvane.SNMPUser
	for _, user := range users {
		admitted = append(admitted, rackvane.SNMPUser(user))
	}
	if err := r.SetCredentials([]string{"", "lab"}, admitted); err != nil {
		t.Fatal(err)
	}
	return r
}

// A message is a v3 message whose zero value is a good Get for newReceiver.
type message struct {
	user           User
	kind           gosnmp.PDUType
	engine         string
	boots, seconds uint32
	change         func(*gosnmp.SnmpPacket)
}

// encode leaves the making of keys to gosnmp, as a check on localise.
func (m message) encode(t testing.TB) []byte {
	t.Helper()
	user := cmp.Or(m.user, nms)
	usm := user.parameters()
	usm.AuthoritativeEngineID, usm.PrivacyParameters = cmp.Or(m.engine, ourID), []byte("saltsalt")
	usm.AuthoritativeEngineBoots, usm.AuthoritativeEngineTime = cmp.Or(m.boots, 7), cmp.Or(m.seconds, 1000)
	packet := &gosnmp.SnmpPacket{
		Version: gosnmp.Version3, SecurityModel: gosnmp.UserSecurityModel, SecurityParameters: usm,
		MsgFlags: user.Level(), PDUType: cmp.Or(m.kind, gosnmp.GetRequest), RequestID: 9,
		Variables: []gosnmp.SnmpPDU{Varbind{SysUpTime, TimeTicks(5)}.PDU()},
	}
	if confirmed(packet.PDUType) {
		packet.MsgFlags |= gosnmp.Reportable
	}
	if m.change != nil {
		m.change(packet)
	}
	keysErr := usm.InitSecurityKeys()
	datagram, err := packet.MarshalMsg()
	if err := errors.Join(keysErr, err); err != nil {
		t.Fatal(err)
	}
	return datagram
}

func flags(f gosnmp.SnmpV3MsgFlags) func(*gosnmp.SnmpPacket) {
	return func(p *gosnmp.SnmpPacket) { p.MsgFlags = f }
}

func community(t testing.TB, version gosnmp.SnmpVersion, name string, kind gosnmp.PDUType) []byte {
	t.Helper()
	packet := gosnmp.SnmpPacket{Version: version, Community: name, PDUType: kind}
	packet.Enterprise, packet.AgentAddress = ".1.3.6", "192.0.2.1"
	datagram, err := packet.MarshalMsg()
	if err != nil {
		t.Fatal(err)
	}
	return datagram
}

type receipt struct {
	name     string
	role     Role
	datagram []byte
	refusal  error
	reported bool
}

func receipts(t testing.TB) []receipt {
	const trap, inform = gosnmp.SNMPv2Trap, gosnmp.InformRequest
	good := message{}.encode(t)
	altered := bytes.Clone(good)
	altered[len(altered)-1]++
	return []receipt{
		{name: "v2c", role: Requests, datagram: community(t, gosnmp.Version2c, "lab", gosnmp.GetRequest), refusal: nil, reported: false},
		{
			name:     "empty community",
			role:     Requests,
			datagram: community(t, gosnmp.Version2c, "", gosnmp.GetRequest),
			refusal:  InBadCommunityNames,
			reported: false,
		},
		{
			name:     "v1 request",
			role:     Requests,
			datagram: community(t, gosnmp.Version1, "lab", gosnmp.GetRequest),
			refusal:  InBadVersions,
			reported: false,
		},
		{
			name:     "v2c response",
			role:     Requests,
			datagram: community(t, gosnmp.Version2c, "lab", gosnmp.GetResponse),
			refusal:  UnknownPDUHandlers,
			reported: false,
		},
		{name: "nothing", role: Requests, datagram: nil, refusal: InASNParseErrs, reported: false},
		{name: "cut short", role: Requests, datagram: good[:len(good)-1], refusal: InASNParseErrs, reported: false},
		{name: "v3", role: Requests, datagram: good, refusal: nil, reported: false},
		{name: "altered", role: Requests, datagram: altered, refusal: WrongDigests, reported: true},
		{name: "a little early", role: Requests, datagram: message{seconds: 1150}.encode(t), refusal: nil, reported: false},
		{name: "a little late", role: Requests, datagram: message{seconds: 850}.encode(t), refusal: nil, reported: false},
		{name: "too early", role: Requests, datagram: message{seconds: 1151}.encode(t), refusal: NotInTimeWindows, reported: true},
		{name: "too late", role: Requests, datagram: message{seconds: 849}.encode(t), refusal: NotInTimeWindows, reported: true},
		{name: "earlier boot", role: Requests, datagram: message{boots: 6}.encode(t), refusal: NotInTimeWindows, reported: true},
		{name: "foreign engine", role: Requests, datagram: message{engine: theirID}.encode(t), refusal: UnknownEngineIDs, reported: true},
		{
			name:     "not encrypted",
			role:     Requests,
			datagram: message{change: flags(gosnmp.AuthNoPriv | gosnmp.Reportable)}.encode(t),
			refusal:  UnsupportedSecLevels,
			reported: true,
		},
		{
			name:     "not signed",
			role:     Requests,
			datagram: message{change: flags(gosnmp.NoAuthNoPriv)}.encode(t),
			refusal:  UnsupportedSecLevels,
			reported: false,
		},
		{
			name:     "privacy alone",
			role:     Requests,
			datagram: message{change: flags(2 | gosnmp.Reportable)}.encode(t),
			refusal:  InvalidMsgs,
			reported: false,
		},
		{
			name:     "another model",
			role:     Requests,
			datagram: message{change: func(p *gosnmp.SnmpPacket) { p.SecurityModel = 2 }}.encode(t),
			refusal:  UnknownSecurityModels,
			reported: false,
		},
		{
			name:     "another context",
			role:     Requests,
			datagram: message{change: func(p *gosnmp.SnmpPacket) { p.ContextName = "x" }}.encode(t),
			refusal:  UnknownContexts,
			reported: true,
		},
		{
			name:     "inform to an agent",
			role:     Requests,
			datagram: message{kind: inform}.encode(t),
			refusal:  UnknownPDUHandlers,
			reported: true,
		},
		{
			name:     "trap to an agent",
			role:     Requests,
			datagram: message{kind: trap, engine: theirID}.encode(t),
			refusal:  UnknownEngineIDs,
			reported: false,
		},

		{name: "v1 trap", role: Notifications, datagram: community(t, gosnmp.Version1, "lab", gosnmp.Trap), refusal: nil, reported: false},
		{
			name:     "v3 trap",
			role:     Notifications,
			datagram: message{kind: trap, engine: theirID, boots: 1, seconds: 1}.encode(t),
			refusal:  nil,
			reported: false,
		},
		{
			name:     "trap not signed",
			role:     Notifications,
			datagram: message{kind: trap, engine: theirID, change: flags(0)}.encode(t),
			refusal:  UnsupportedSecLevels,
			reported: false,
		},
		{name: "v3 inform", role: Notifications, datagram: message{kind: inform}.encode(t), refusal: nil, reported: false},
		{
			name:     "inform as a trap",
			role:     Notifications,
			datagram: message{kind: inform, engine: theirID, change: flags(gosnmp.AuthPriv)}.encode(t),
			refusal:  UnknownEngineIDs,
			reported: false,
		},
		{name: "request to a receiver", role: Notifications, datagram: good, refusal: UnknownPDUHandlers, reported: true},
	}
}

func TestReceive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, c := range receipts(t) {
			r := newReceiver(t, c.role, nms)
			m, report, err := r.Receive(c.datagram)
			if !errors.Is(err, c.refusal) || (m == nil) != (err != nil) || (report != nil) != c.reported {
				t.Errorf("%s: got %v and a report of %d octets; want %v, reported: %t", c.name, err, len(report), c.refusal, c.reported)
			}
			if reason, refused := errors.AsType[Counter](err); refused && r.Count(reason) != 1 {
				t.Errorf("%s was not counted", c.name)
			}
		}
	})
}

func TestTrapsGrowStale(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newReceiver(t, Notifications, nms)
		for i, step := range []struct {
			wait           time.Duration
			boots, seconds uint32
			want           error
		}{
			{wait: 0, boots: 2, seconds: 500, want: nil},
			{wait: 0, boots: 2, seconds: 350, want: nil},
			{wait: 0, boots: 2, seconds: 349, want: NotInTimeWindows},
			{wait: 0, boots: 1, seconds: 900, want: NotInTimeWindows},
			{wait: 151 * time.Second, boots: 2, seconds: 500, want: NotInTimeWindows},
			{wait: 0, boots: 2, seconds: 651, want: nil},
			{wait: 0, boots: 3, seconds: 1, want: nil},
		} {
			time.Sleep(step.wait)
			trap := message{kind: gosnmp.SNMPv2Trap, engine: theirID, boots: step.boots, seconds: step.seconds}
			if _, _, err := r.Receive(trap.encode(t)); !errors.Is(err, step.want) {
				t.Errorf("step %d: got %v, want %v", i, err, step.want)
			}
		}
	})
}

func TestUsersThatShareAName(t *testing.T) {
	var users []User
	for _, pair := range [][2]string{{"sha", "aes"}, {"sha", "aes256c"}, {"sha224", "aes192"}, {"sha512", "aes256"}} {
		users = append(users, User{Name: "nms", Auth: pair[0], AuthPassword: "example-auth", Priv: pair[1], PrivPassword: "example-priv"})
	}
	r := newReceiver(t, Notifications, users...)
	for _, user := range users {
		if _, _, err := r.Receive(message{user: user, kind: gosnmp.SNMPv2Trap, engine: theirID}.encode(t)); err != nil {
			t.Errorf("%s with %s: %v", user.Auth, user.Priv, err)
		}
	}
}

func TestReportsAreLimited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, discovery, reports := newReceiver(t, Requests), message{engine: theirID}.encode(t), 0
		for range 2 * maxReportRate {
			if _, report, _ := r.Receive(discovery); report != nil {
				reports++
			}
		}
		if reports != maxReportRate {
			t.Errorf("%d reports in an instant, want %d", reports, maxReportRate)
		}
	})
}

func TestResponsesNeverShareASalt(t *testing.T) {
	m, _, err := newReceiver(t, Requests, nms).Receive(message{}.encode(t))
	if err != nil {
		t.Fatal(err)
	}
	first, _ := m.Respond(gosnmp.NoError, 0, m.Variables)
	second, _ := m.Respond(gosnmp.NoError, 0, m.Variables)
	if bytes.Equal(first, second) || bytes.Contains(first, []byte("saltsalt")) {
		t.Error("a salt was used twice")
	}
}

func TestUserPrintsNoPassword(t *testing.T) {
	if got := fmt.Sprintf("%v %+v", nms, &nms); got != "nms nms" {
		t.Errorf("got %q", got)
	}
}

func FuzzReceive(f *testing.F) {
	for _, c := range receipts(f) {
		f.Add(c.datagram)
	}
	r := newReceiver(f, Notifications, nms)
	f.Fuzz(func(t *testing.T, datagram []byte) {
		m, report, err := r.Receive(datagram)
		if err != nil {
			if len(report) > 2*len(datagram)+64 {
				t.Errorf("%d octets brought a report of %d", len(datagram), len(report))
			}
			return
		}
		if m.Community != "lab" && m.MsgFlags&gosnmp.AuthPriv != gosnmp.AuthPriv {
			t.Errorf("admitted without credentials: %s", m.SafeString())
		}
		for _, pdu := range m.Variables {
			ValueOf(pdu)
		}
		_, _ = m.Respond(gosnmp.NoError, 0, m.Variables)
	})
}
