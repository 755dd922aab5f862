package snmpwire

import (
	"bytes"
	"math"
	"strings"
	"time"

	"github.com/gosnmp/gosnmp"
	"golang.org/x/time/rate"
)

const (
	timeWindow     = 150     // seconds (RFC 3414, 2.2.3)
	minMessage     = 484     // every engine accepts this many octets (RFC 3412, 6)
	maxSenders     = 1 << 16 // engines whose clocks a trap receiver follows
	maxStretchRate = 10      // new engines a second, for users whose keys take milliseconds
)

// Stamp makes e the authoritative engine of a message, as of now.
func (e Engine) Stamp(usm *gosnmp.UsmSecurityParameters) {
	usm.AuthoritativeEngineID, usm.AuthoritativeEngineBoots, usm.AuthoritativeEngineTime = e.ID, e.Boots, e.Time()
}

// usm returns a v3 message's security parameters, or nil if they were not reached.
func (m *Message) usm() *gosnmp.UsmSecurityParameters {
	usm, _ := m.SecurityParameters.(*gosnmp.UsmSecurityParameters)
	return usm
}

// admitV3 follows RFC 3414, 3.2, and puts the plain text in m. Of all these
// checks gosnmp makes only the digest's, and skips it for other security models.
func (r *Receiver) admitV3(m *Message, datagram []byte, readWhole bool) error {
	usm, level := m.usm(), m.MsgFlags&gosnmp.AuthPriv
	switch {
	case usm == nil, len(usm.UserName) > maxUserName, m.MsgMaxSize < minMessage:
		return InASNParseErrs
	case m.SecurityModel != gosnmp.UserSecurityModel:
		return UnknownSecurityModels
	case level == gosnmp.AuthPriv&^gosnmp.AuthNoPriv:
		return InvalidMsgs
	case level == gosnmp.NoAuthNoPriv && !readWhole:
		return InASNParseErrs
	}

	// The sender of a trap is the authoritative engine; for all else we are.
	foreign := usm.AuthoritativeEngineID != r.engine.ID
	mayBeTrap := r.role == Notifications && m.MsgFlags&gosnmp.Reportable == 0 && validEngineID(usm.AuthoritativeEngineID)
	if foreign && !mayBeTrap {
		return UnknownEngineIDs
	}

	user, err := r.authenticate(m, datagram)
	switch {
	case err != nil:
		return err
	case foreign && m.PDUType != gosnmp.SNMPv2Trap:
		return UnknownEngineIDs
	case foreign && !r.senders.timely(user, usm), !foreign && !r.engine.timely(usm):
		return NotInTimeWindows
	case level != user.Level():
		return UnsupportedSecLevels
	}
	return nil
}

// authenticate finds the user whose keys open the message.
func (r *Receiver) authenticate(m *Message, datagram []byte) (User, error) {
	reason, level := UnknownUserNames, m.MsgFlags&gosnmp.AuthPriv
	for _, account := range r.credentials.Load().accounts[m.usm().UserName] {
		if level == gosnmp.NoAuthNoPriv || level > account.user.Level() {
			reason = UnsupportedSecLevels
			continue
		}

		decoder, keys := account.decoder, account.keys
		if id := m.usm().AuthoritativeEngineID; id != r.engine.ID {
			decoder, keys = r.senders.decoder(account.user, id), nil
			if decoder == nil {
				reason = UnknownEngineIDs
				continue
			}
		} else if m.plain != nil && m.plain.open(keys) {
			m.Keys = keys
			return account.user, nil
		}

		packet, err := decoder.UnmarshalTrap(bytes.Clone(datagram), false) // it changes its input
		if err == nil {
			m.SnmpPacket, m.Keys, m.plain = packet, keys, nil
			return account.user, nil
		}
		reason = whyUnopened(err, level)
	}
	return User{}, reason
}

// whyUnopened sorts gosnmp's errors, which have no types.
func whyUnopened(err error, level gosnmp.SnmpV3MsgFlags) Counter {
	switch text := err.Error(); {
	case strings.Contains(text, "not authentic"), strings.Contains(text, "msgAuthenticationParameters length"):
		return WrongDigests
	case level == gosnmp.AuthPriv:
		return DecryptionErrors
	}
	return InASNParseErrs
}

// newDecoder returns a handle that opens user's messages to or from one engine.
func newDecoder(user User, engineID string) (*gosnmp.GoSNMP, error) {
	keys, err := user.localise(engineID)
	if err != nil {
		return nil, err
	}
	decoder := &gosnmp.GoSNMP{}
	user.Configure(decoder)
	decoder.SecurityParameters = keys
	return decoder, nil
}

func (e Engine) timely(usm *gosnmp.UsmSecurityParameters) bool {
	skew := int64(usm.AuthoritativeEngineTime) - int64(e.Time())
	return usm.AuthoritativeEngineBoots == e.Boots && max(skew, -skew) <= timeWindow
}

// senders follows the clocks of engines that have sent an authentic trap.
type senders struct {
	clocks    map[sender]reading
	stretches *rate.Limiter
}

// A sender includes the user, so that one user cannot set another's clock.
type sender struct {
	user     User
	engineID string
}

// A reading is what a sender's clock showed, and when.
type reading struct {
	boots, seconds uint32
	at             time.Time
}

func newSenders() senders {
	return senders{map[sender]reading{}, rate.NewLimiter(maxStretchRate, 10*maxStretchRate)}
}

// decoder returns nil while new engines come faster than keys should be made.
func (s senders) decoder(user User, engineID string) *gosnmp.GoSNMP {
	if _, known := s.clocks[sender{user, engineID}]; !known && user.stretches() && !s.stretches.Allow() {
		return nil
	}
	decoder, _ := newDecoder(user, engineID) // SetCredentials has made keys for this user
	return decoder
}

// timely is RFC 3414, 3.2.7b: a trap may not be much older than the newest one,
// nor than what the sender's clock must show by now.
func (s senders) timely(user User, usm *gosnmp.UsmSecurityParameters) bool {
	key := sender{user, usm.AuthoritativeEngineID}
	got := reading{boots: usm.AuthoritativeEngineBoots, seconds: usm.AuthoritativeEngineTime, at: time.Now()}
	last, known := s.clocks[key]
	switch {
	case got.boots >= math.MaxInt32, got.boots < last.boots:
		return false
	case known && got.boots == last.boots && got.seconds <= last.seconds:
		return float64(last.seconds-got.seconds)+got.at.Sub(last.at).Seconds() <= timeWindow
	case !known && len(s.clocks) >= maxSenders:
		for arbitrary := range s.clocks {
			delete(s.clocks, arbitrary)
			break
		}
	}

	s.clocks[key] = got
	return true
}
