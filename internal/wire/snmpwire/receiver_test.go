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
		{"v2c", Requests, community(t, gosnmp.Version2c, "lab", gosnmp.GetRequest), nil, false},
		{"empty community", Requests, community(t, gosnmp.Version2c, "", gosnmp.GetRequest), InBadCommunityNames, false},
		{"v1 request", Requests, community(t, gosnmp.Version1, "lab", gosnmp.GetRequest), InBadVersions, false},
		{"v2c response", Requests, community(t, gosnmp.Version2c, "lab", gosnmp.GetResponse), UnknownPDUHandlers, false},
		{"nothing", Requests, nil, InASNParseErrs, false},
		{"cut short", Requests, good[:len(good)-1], InASNParseErrs, false},
		{"v3", Requests, good, nil, false},
		{"altered", Requests, altered, WrongDigests, true},
		{"a little early", Requests, message{seconds: 1150}.encode(t), nil, false},
		{"a little late", Requests, message{seconds: 850}.encode(t), nil, false},
		{"too early", Requests, message{seconds: 1151}.encode(t), NotInTimeWindows, true},
		{"too late", Requests, message{seconds: 849}.encode(t), NotInTimeWindows, true},
		{"earlier boot", Requests, message{boots: 6}.encode(t), NotInTimeWindows, true},
		{"foreign engine", Requests, message{engine: theirID}.encode(t), UnknownEngineIDs, true},
		{"not encrypted", Requests, message{change: flags(gosnmp.AuthNoPriv | gosnmp.Reportable)}.encode(t), UnsupportedSecLevels, true},
		{"not signed", Requests, message{change: flags(gosnmp.NoAuthNoPriv)}.encode(t), UnsupportedSecLevels, false},
		{"privacy alone", Requests, message{change: flags(2 | gosnmp.Reportable)}.encode(t), InvalidMsgs, false},
		{"another model", Requests, message{change: func(p *gosnmp.SnmpPacket) { p.SecurityModel = 2 }}.encode(t), UnknownSecurityModels, false},
		{"another context", Requests, message{change: func(p *gosnmp.SnmpPacket) { p.ContextName = "x" }}.encode(t), UnknownContexts, true},
		{"inform to an agent", Requests, message{kind: inform}.encode(t), UnknownPDUHandlers, true},
		{"trap to an agent", Requests, message{kind: trap, engine: theirID}.encode(t), UnknownEngineIDs, false},

		{"v1 trap", Notifications, community(t, gosnmp.Version1, "lab", gosnmp.Trap), nil, false},
		{"v3 trap", Notifications, message{kind: trap, engine: theirID, boots: 1, seconds: 1}.encode(t), nil, false},
		{"trap not signed", Notifications, message{kind: trap, engine: theirID, change: flags(0)}.encode(t), UnsupportedSecLevels, false},
		{"v3 inform", Notifications, message{kind: inform}.encode(t), nil, false},
		{"inform as a trap", Notifications, message{kind: inform, engine: theirID, change: flags(gosnmp.AuthPriv)}.encode(t), UnknownEngineIDs, false},
		{"request to a receiver", Notifications, good, UnknownPDUHandlers, true},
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
			{0, 2, 500, nil},
			{0, 2, 350, nil},
			{0, 2, 349, NotInTimeWindows},
			{0, 1, 900, NotInTimeWindows},
			{151 * time.Second, 2, 500, NotInTimeWindows},
			{0, 2, 651, nil},
			{0, 3, 1, nil},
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
