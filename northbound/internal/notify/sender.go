package notify

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/gosnmp/gosnmp"
	"golang.org/x/time/rate"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/wire/snmpwire"
)

const (
	trapPort      = 162
	informTimeout = 2 * time.Second
	informRetries = 3
	// redial is how long a destination's name is taken to keep its address.
	redial = 5 * time.Minute
)

// Validate names the first setting that is wrong.
func Validate(t rackvane.SNMPTarget) error {
	if _, _, err := hostPort(t); err != nil {
		return err
	}
	switch {
	case (t.Community == "") == (t.User == nil):
		return fmt.Errorf("%s needs either a community, for v2c, or a user, for v3", t.Address)
	case t.User != nil:
		return snmpwire.User(*t.User).Validate()
	}
	return snmpwire.ValidateCommunity(t.Community)
}

func hostPort(t rackvane.SNMPTarget) (string, uint16, error) {
	if _, err := netip.ParseAddr(t.Address); err == nil || t.Address != "" && !strings.Contains(t.Address, ":") {
		return t.Address, trapPort, nil
	}
	host, service, _ := net.SplitHostPort(t.Address)
	port, err := strconv.ParseUint(service, 10, 16)
	if err != nil || host == "" || port == 0 {
		return "", 0, fmt.Errorf("address %q must be HOST or HOST:PORT", t.Address)
	}
	return host, uint16(port), nil
}

// deliver sends the queue's notifications to a valid target until ctx ends. One
// that fails is logged and lost.
func (q *Queue) deliver(ctx context.Context, target rackvane.SNMPTarget, engine snmpwire.Engine) {
	s := sender{target: target, engine: engine}
	defer s.hangUp()
	warnings := rate.Sometimes{Interval: time.Minute}
	for varbinds := q.Next(ctx); varbinds != nil; varbinds = q.Next(ctx) {
		if err := s.send(ctx, varbinds); err != nil && ctx.Err() == nil {
			s.hangUp() // so that the next one discovers a restarted receiver anew
			warnings.Do(func() { q.log.Warn("SNMP notification not delivered", "reason", err) })
		}
	}
}

type sender struct {
	target rackvane.SNMPTarget
	engine snmpwire.Engine

	client  *gosnmp.GoSNMP
	dialled time.Time
	release func() bool
}

func (s *sender) send(ctx context.Context, varbinds []snmpwire.Varbind) error {
	if s.client == nil || time.Since(s.dialled) > redial {
		if err := s.dial(ctx); err != nil {
			return err
		}
	}

	s.stamp(s.client)
	uptime := snmpwire.Varbind{Name: snmpwire.SysUpTime, Value: snmpwire.TimeTicks(s.engine.Uptime())}
	trap := gosnmp.SnmpTrap{IsInform: s.target.Inform, Variables: []gosnmp.SnmpPDU{uptime.PDU()}}
	for _, v := range varbinds {
		trap.Variables = append(trap.Variables, v.PDU())
	}

	reply, err := s.client.SendTrap(trap)
	if err == nil && s.target.Inform && (reply.PDUType != gosnmp.GetResponse || reply.Error != gosnmp.NoError) {
		return errors.New("the receiver refused the inform")
	}
	return err
}

// stamp makes us the authoritative engine of a v3 trap. For an inform that is
// the receiver, which gosnmp discovers.
func (s *sender) stamp(client *gosnmp.GoSNMP) {
	if usm, v3 := client.SecurityParameters.(*gosnmp.UsmSecurityParameters); v3 && !s.target.Inform {
		s.engine.Stamp(usm)
		client.ContextEngineID = s.engine.ID
	}
}

func (s *sender) dial(ctx context.Context) error {
	s.hangUp()
	host, port, err := hostPort(s.target)
	if err != nil {
		return err
	}

	client := &gosnmp.GoSNMP{
		Context: ctx, Target: host, Port: port,
		Version: gosnmp.Version2c, Community: s.target.Community,
		Timeout: informTimeout, Retries: informRetries,
		// On a connected socket, one trap's ICMP error would fail the next.
		UseUnconnectedUDPSocket: true,
	}
	if s.target.User != nil {
		snmpwire.User(*s.target.User).Configure(client)
	}

	if err := client.Connect(); err != nil {
		return err
	}
	conn := client.Conn
	s.client, s.dialled, s.release = client, time.Now(), context.AfterFunc(ctx, func() { _ = conn.Close() })
	return nil
}

func (s *sender) hangUp() {
	if s.client != nil {
		s.release()
		_ = s.client.Close()
		s.client = nil
	}
}
