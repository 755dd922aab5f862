package snmpwire

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gosnmp/gosnmp"
	"pgregory.net/rapid"
)

// verdict tells all that follows from a v3 message.
func verdict(m *Message, err error) string {
	if err != nil {
		return fmt.Sprint(err)
	}
	names, err := m.Names()
	usm := m.usm()
	return fmt.Sprintf("%v %q", []any{
		m.MsgID, m.MsgMaxSize, uint8(m.MsgFlags), m.PDUType, m.RequestID, m.NonRepeaters, m.MaxRepetitions, names, err,
		usm.AuthoritativeEngineBoots, usm.AuthoritativeEngineTime,
	}, []string{usm.UserName, usm.AuthoritativeEngineID, m.ContextEngineID, m.ContextName})
}

// judgesAsGosnmp requires that a v3 message is admitted or refused just as if gosnmp alone
// had read it. It reports whether the message was opened without gosnmp.
func judgesAsGosnmp(t rapid.TB, r *Receiver, datagram []byte) bool {
	t.Helper()
	if !r.plain.read(datagram) || r.plain.packet.Version != gosnmp.Version3 {
		return false
	}
	ours, err := r.decode(datagram)
	err = r.admitV3(ours, datagram, err == nil)
	got := verdict(ours, err)

	packet, unread := r.keyless.SnmpDecodePacket(bytes.Clone(datagram))
	theirs := &Message{SnmpPacket: packet, engine: &r.engine}
	if want := verdict(theirs, r.admitV3(theirs, datagram, unread == nil)); got != want {
		t.Fatalf("%x:\n got %s\nwant %s", datagram, got, want)
	}
	return err == nil && ours.plain != nil
}

// walkRequest is a message as a manager's walk has them.
func walkRequest(user User, kind gosnmp.PDUType, id uint32, name OID) message {
	return message{user: user, kind: kind, change: func(p *gosnmp.SnmpPacket) {
		p.MsgID, p.RequestID, p.MaxRepetitions, p.ContextEngineID = id, id, 25, ourID
		p.Variables = []gosnmp.SnmpPDU{{Name: name.String(), Type: gosnmp.Null}}
	}}
}

func TestPlainV3RequestsAreJudgedAsGosnmpJudgesThem(t *testing.T) {
	for _, user := range []User{
		{Auth: "sha", Priv: "aes256c"}, {Auth: "sha224", Priv: "aes192"}, {Auth: "sha256", Priv: "aes"}, {Auth: "sha384"}, {Auth: "sha512", Priv: "aes256"},
	} {
		user.Name, user.AuthPassword = "nms", "example-auth"
		if user.Priv != "" {
			user.PrivPassword = "example-priv"
		}

		synctest.Test(t, func(t *testing.T) { // The clock stands still.
			r := newReceiver(t, Requests, user)
			for _, kind := range []gosnmp.PDUType{gosnmp.GetRequest, gosnmp.GetNextRequest, gosnmp.GetBulkRequest} {
				datagram := walkRequest(user, kind, math.MaxInt32-7, OID{1, 3, 6, 1, 2, 1, 31, 1, 1, 1, 6, 400}).encode(t)
				if !judgesAsGosnmp(t, r, datagram) {
					t.Fatalf("%x is not taken for plain", datagram)
				}
				changeEachOctet(t, r, datagram)
			}
		})
	}
}

// changeEachOctet tries each change as a stranger's, which must be refused, and as signed by the user.
func changeEachOctet(t *testing.T, r *Receiver, datagram []byte) {
	keys, digestAt := r.credentials.Load().accounts["nms"][0].keys, r.plain.digestAt
	for i, octet := range datagram {
		for _, other := range slices.DeleteFunc([]byte{0, 0x80, 0xff, octet + 1, octet ^ 2}, func(b byte) bool { return b == octet }) {
			changed := bytes.Clone(datagram)
			changed[i] = other
			judgesAsGosnmp(t, r, changed)
			if _, _, err := r.Receive(changed); err == nil {
				t.Fatalf("%x is admitted, with octet %d changed", changed, i)
			}

			digest := changed[digestAt:][:keys.DigestSize()]
			clear(digest)
			copy(digest, keys.Digest(changed))
			judgesAsGosnmp(t, r, changed)
		}
	}
}

// A manager sets its clock by this report, and takes only an authentic one.
func TestAPlainRequestOutOfTimeGetsASignedReport(t *testing.T) {
	request := walkRequest(nms, gosnmp.GetBulkRequest, 1<<30, SysUpTime)
	request.boots = 6
	r := newReceiver(t, Requests, nms)
	_, report, refusal := r.Receive(request.encode(t))

	manager, err := newDecoder(nms, ourID)
	if err != nil {
		t.Fatal(err)
	}
	got, err := manager.UnmarshalTrap(report, false)
	if r.message.plain == nil || err != nil || got.PDUType != gosnmp.Report || got.MsgID != 1<<30 || got.MsgFlags != gosnmp.AuthNoPriv {
		t.Errorf("refused for %v, with the report %v, %v", refusal, got, err)
	}
}

// FuzzPlainV3Request signs what it can, so that the fuzzer gets past the digest.
func FuzzPlainV3Request(f *testing.F) {
	users := []User{nms, {Name: "reader", AuthPassword: nms.AuthPassword}}
	for _, user := range users {
		f.Add(walkRequest(user, gosnmp.GetBulkRequest, 1<<30, SysUpTime).encode(f))
	}

	r := newReceiver(f, Requests, users...)
	keys := r.credentials.Load().accounts[nms.Name][0].keys
	f.Fuzz(func(t *testing.T, datagram []byte) {
		r.engine.Started = time.Now().Add(-1000 * time.Second)
		judgesAsGosnmp(t, r, datagram)

		if r.plain.read(datagram) && r.plain.packet.Version == gosnmp.Version3 {
			signed := bytes.Clone(datagram)
			digest := signed[r.plain.digestAt:][:r.plain.digestSize]
			clear(digest)
			copy(digest, keys.Digest(signed))
			judgesAsGosnmp(t, r, signed)
		}
	})
}
