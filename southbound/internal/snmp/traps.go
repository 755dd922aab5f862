package snmp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gosnmp/gosnmp"
	"golang.org/x/time/rate"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/wire/snmpwire"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound/internal/lldpmib"
)

const engineFile = "snmp-trap-engine.json"

// snmpTrapAddress names the sender of a trap that a proxy forwards (RFC 3584, 5).
var snmpTrapAddress = snmpwire.OID{1, 3, 6, 1, 6, 3, 18, 1, 3, 0}

var errUnknownSender = errors.New("no SNMP target has that address and credential")

// A receiver takes traps and informs as hints to poll. It believes nothing else
// that they say, and never waits for a poll.
type receiver struct {
	cfg      rackvane.Traps
	ourRoot  snmpwire.OID
	router   *trapRouter
	gate     *snmpwire.Receiver
	socket   *snmpwire.Socket
	close    func() error
	log      *slog.Logger
	warnings rate.Sometimes
}

func newReceiver(cfg rackvane.Traps, env Env, router *trapRouter) (*receiver, error) {
	var path string
	if env.StateDir != "" {
		path = filepath.Join(env.StateDir, engineFile)
	}
	engine, err := snmpwire.StartEngine(path, uint32(cmp.Or(env.Enterprise, mib.DefaultEnterprise)))
	if err != nil {
		return nil, err
	}

	r := &receiver{
		cfg: cfg, ourRoot: env.Enterprise.Root(), router: router, log: env.Log,
		gate:     snmpwire.NewReceiver(engine, snmpwire.Notifications),
		warnings: rate.Sometimes{First: 3, Interval: time.Minute},
	}
	if err := r.admit(nil); err != nil {
		return nil, fmt.Errorf("poller.traps: %w", err)
	}

	if r.socket, err = snmpwire.Listen("poller.traps.listen", cfg.Listen); err != nil {
		return nil, err
	}
	r.close = sync.OnceValue(r.socket.Close)
	return r, nil
}

// admit lets in the receiver's own credentials and those of the targets.
func (r *receiver) admit(logins []credential) error {
	communities, users := []string{r.cfg.Community}, slices.Clone(r.cfg.Users)
	for _, login := range logins {
		if login.community != "" {
			communities = append(communities, login.community)
		} else if !slices.Contains(r.cfg.Users, login.user) {
			users = append(users, login.user)
		}
	}
	return r.gate.SetCredentials(communities, users)
}

func (r *receiver) run(ctx context.Context) error {
	defer context.AfterFunc(ctx, func() { _ = r.close() })()
	r.log.Info("receiving SNMP traps", "address", r.socket.Addr())
	for {
		datagram, peer, err := r.socket.Read()
		if errors.Is(err, net.ErrClosed) {
			return nil
		} else if err != nil {
			return fmt.Errorf("receiving SNMP traps: %w", err)
		}

		reply, err := r.handle(datagram, peer)
		if reply != nil {
			_ = r.socket.Reply(reply) // The sender of an inform tries again.
		}

		// An unknown engine ID is how the sender of an inform discovers ours.
		if err != nil && !errors.Is(err, snmpwire.UnknownEngineIDs) {
			r.warnings.Do(func() { r.log.Warn("ignoring an SNMP trap", "from", peer.Addr(), "reason", err) })
		}
	}
}

// handle acts on one datagram, and returns the reply that is due, if any.
func (r *receiver) handle(datagram []byte, peer netip.AddrPort) (reply []byte, err error) {
	if logins, changed := r.router.takeLogins(); changed {
		if err := r.admit(logins); err != nil {
			return nil, err
		}
	}

	m, report, err := r.gate.Receive(datagram)
	if err != nil {
		return report, err
	}
	if m.PDUType == gosnmp.InformRequest {
		if reply, err = m.Respond(gosnmp.NoError, 0, m.Variables); err != nil {
			return nil, err
		}
	}

	if trap := trapOID(m); !trap.HasPrefix(r.ourRoot) && !lldpmib.IsNotification(trap) {
		return reply, nil
	}

	shared := sentWith(m, credential{community: r.cfg.Community}) ||
		slices.ContainsFunc(r.cfg.Users, func(user rackvane.SNMPUser) bool { return sentWith(m, credential{user: user}) })
	admits := func(login credential) bool { return shared || sentWith(m, login) }
	if !r.router.route(origin(m), admits) && !r.router.route(peer, admits) {
		return reply, errUnknownSender
	}
	return reply, nil
}

// sentWith reports whether an authentic message bears a credential's name.
func sentWith(m *snmpwire.Message, login credential) bool {
	if m.Version != gosnmp.Version3 {
		return m.Community == login.community
	}
	usm, ok := m.SecurityParameters.(*gosnmp.UsmSecurityParameters)
	return ok && usm.UserName == login.user.Name
}

func trapOID(m *snmpwire.Message) snmpwire.OID {
	if m.PDUType == gosnmp.Trap { // RFC 3584, 3.1
		enterprise, _ := snmpwire.ParseOID(m.Enterprise)
		return enterprise.Child(0, uint32(m.SpecificTrap))
	}
	return valueIn(m, snmpwire.TrapOID).OID
}

// origin returns the sender that a forwarded trap names, or else the zero value.
func origin(m *snmpwire.Message) netip.AddrPort {
	ip, _ := netip.AddrFromSlice([]byte(valueIn(m, snmpTrapAddress).Octets))
	return netip.AddrPortFrom(ip, 0)
}

func valueIn(m *snmpwire.Message, name snmpwire.OID) snmpwire.Value {
	dotted := name.String()
	for _, pdu := range m.Variables {
		if pdu.Name == dotted {
			return snmpwire.ValueOf(pdu)
		}
	}
	return snmpwire.Value{}
}
