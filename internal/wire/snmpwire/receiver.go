package snmpwire

import (
	"crypto/subtle"
	"sync/atomic"

	"github.com/gosnmp/gosnmp"
	"golang.org/x/time/rate"

	"github.com/rackvane/rackvane"
)

// maxReportRate bounds what senders without credentials can make us send, in
// messages a second.
const maxReportRate = 1000

// A Role says which messages a Receiver is for.
type Role int

const (
	// Requests are Get, GetNext, GetBulk and Set, in v2c and v3.
	Requests Role = iota
	// Notifications are traps and informs, in v1, v2c and v3.
	Notifications
)

// A Receiver lets through only messages that are well formed, authentic and
// timely. One goroutine calls Receive; the other methods are safe at any time.
type Receiver struct {
	engine      Engine
	role        Role
	credentials atomic.Pointer[credentials]
	counts      [NumCounters]atomic.Uint32
	reports     *rate.Limiter
	keyless     *gosnmp.GoSNMP
	senders     senders
	plain       plainRequest
	message     Message // the last
}

type credentials struct {
	communities [][]byte
	accounts    map[string][]account
}

// An account is a user with its keys for our own engine.
type account struct {
	user    User
	decoder *gosnmp.GoSNMP
	keys    *Keys
}

// NewReceiver returns a Receiver that admits nobody until SetCredentials.
func NewReceiver(engine Engine, role Role) *Receiver {
	r := &Receiver{
		engine:  engine,
		role:    role,
		reports: rate.NewLimiter(maxReportRate, maxReportRate),
		keyless: &gosnmp.GoSNMP{},
		senders: newSenders(),
	}
	r.credentials.Store(&credentials{})
	return r
}

// SetCredentials replaces who is admitted, or changes nothing and says why.
// Empty communities are ignored. Users that share a name are tried in turn.
func (r *Receiver) SetCredentials(communities []string, users []rackvane.SNMPUser) error {
	next := &credentials{accounts: map[string][]account{}}
	for _, community := range communities {
		if err := ValidateCommunity(community); err != nil {
			return err
		}
		if community != "" {
			next.communities = append(next.communities, []byte(community))
		}
	}

	for _, given := range users {
		user := User(given)
		if err := user.Validate(); err != nil {
			return err
		}
		decoder, err := newDecoder(user, r.engine.ID)
		if err != nil {
			return err
		}
		keys, err := NewKeys(decoder.SecurityParameters.(*gosnmp.UsmSecurityParameters))
		if err != nil {
			return err
		}
		next.accounts[user.Name] = append(next.accounts[user.Name], account{user: user, decoder: decoder, keys: keys})
	}

	r.credentials.Store(next)
	return nil
}

// Count returns a counter's value.
func (r *Receiver) Count(c Counter) uint32 { return r.counts[c].Load() }

// Add counts an event that the Receiver's user saw.
func (r *Receiver) Add(c Counter) { r.counts[c].Add(1) }

// Receive checks one datagram. The Message is valid until the next call. It counts a
// refused one and returns the Counter as the error, together with a report if
// the sender is due one: that is how SNMPv3 discovers an engine and its time.
func (r *Receiver) Receive(datagram []byte) (m *Message, report []byte, err error) {
	r.Add(InPkts)

	m, err = r.decode(datagram)
	switch {
	case m.Version == gosnmp.Version3:
		err = r.admitV3(m, datagram, err == nil)
	case err != nil:
		err = InASNParseErrs
	default:
		err = r.admitCommunity(m)
	}
	if err == nil {
		err = r.dispatch(m)
	}

	if reason, refused := err.(Counter); refused { //nolint:errorlint // never wrapped
		r.Add(reason)
		return nil, r.report(m, reason), reason
	}
	return m, nil, nil
}

// decode has no keys, and so stops, perhaps with an error, after an authenticated v3 message's header.
func (r *Receiver) decode(datagram []byte) (*Message, error) {
	if r.plain.read(datagram) {
		r.message = Message{SnmpPacket: &r.plain.packet, plain: &r.plain, engine: &r.engine}
		return &r.message, nil
	}

	packet, err := r.keyless.SnmpDecodePacket(datagram)
	r.message = Message{SnmpPacket: packet, engine: &r.engine}
	return &r.message, err
}

func (r *Receiver) admitCommunity(m *Message) error {
	v1Trap := m.Version == gosnmp.Version1 && m.PDUType == gosnmp.Trap
	if m.Version != gosnmp.Version2c && !v1Trap {
		return InBadVersions
	}
	for _, community := range r.credentials.Load().communities {
		if subtle.ConstantTimeCompare(community, []byte(m.Community)) == 1 {
			return nil
		}
	}
	return InBadCommunityNames
}

// localContext stands for whichever engine gets the request (RFC 5343).
const localContext = "\x80\x00\x00\x00\x06"

// dispatch checks that an admitted message is meant for this Receiver's user.
func (r *Receiver) dispatch(m *Message) error {
	switch m.PDUType {
	case gosnmp.Trap, gosnmp.SNMPv2Trap, gosnmp.InformRequest:
		if r.role == Notifications {
			return nil
		}
	case gosnmp.GetRequest, gosnmp.GetNextRequest, gosnmp.GetBulkRequest, gosnmp.SetRequest:
		ours := m.ContextEngineID == r.engine.ID || m.ContextEngineID == "" || m.ContextEngineID == localContext
		switch {
		case r.role != Requests || !ours:
		case m.ContextName != "":
			return UnknownContexts
		default:
			return nil
		}
	}
	return UnknownPDUHandlers
}

// report returns the Report for a refused message, or nil (RFC 3412, 7.1).
func (r *Receiver) report(m *Message, reason Counter) []byte {
	if m.MsgFlags&gosnmp.Reportable == 0 || reason < UnknownPDUHandlers || !confirmed(m.PDUType) || !r.reports.Allow() {
		return nil
	}

	level := gosnmp.NoAuthNoPriv
	switch reason {
	case NotInTimeWindows:
		level = gosnmp.AuthNoPriv
	case UnknownPDUHandlers, UnknownContexts:
		level = m.MsgFlags & gosnmp.AuthPriv
	}

	count := Varbind{reason.OID().Child(0), Counter32(uint64(r.Count(reason)))}
	reply := m.reply(gosnmp.Report, level, []gosnmp.SnmpPDU{count.PDU()})
	reply.ContextEngineID, reply.ContextName = r.engine.ID, ""
	report, _ := reply.MarshalMsg() // none is sent if it cannot be encoded
	return report
}

// confirmed reports whether a PDU may be answered. One that could not be read
// has no type, and may be.
func confirmed(kind gosnmp.PDUType) bool {
	return kind != gosnmp.Report && kind != gosnmp.GetResponse && kind != gosnmp.SNMPv2Trap && kind != gosnmp.Trap
}
