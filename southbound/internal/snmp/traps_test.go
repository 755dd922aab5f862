package snmp

import (
	"bytes"
	"net"
	"net/netip"
	"testing"
	"time"

	"github.com/gosnmp/gosnmp"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/internal/testenv/snmprec"
	"github.com/rackvane/rackvane/internal/wire/snmpwire"
	"github.com/rackvane/rackvane/mib"
)

var (
	tablesChange   = snmpwire.OID{1, 0, 8802, 1, 1, 2, 0, 0, 1}
	tablesChangeV2 = snmpwire.OID{1, 3, 111, 2, 802, 1, 1, 13, 0, 0, 1}
	linkDown       = snmpwire.OID{1, 3, 6, 1, 6, 3, 1, 1, 5, 3}

	listening = rackvane.Poller{Traps: rackvane.Traps{Listen: loopback + ":0", Community: "traps"}}
)

func notification(t testing.TB, kind gosnmp.PDUType, community string, trap snmpwire.OID, more ...snmpwire.Varbind) []byte {
	t.Helper()
	packet := gosnmp.SnmpPacket{Version: gosnmp.Version2c, Community: community, PDUType: kind, RequestID: 1}
	for _, b := range append([]snmpwire.Varbind{
		{Name: snmpwire.SysUpTime, Value: snmpwire.TimeTicks(1)}, {Name: snmpwire.TrapOID, Value: snmpwire.ObjectID(trap)},
	}, more...) {
		packet.Variables = append(packet.Variables, b.PDU())
	}
	datagram, err := packet.MarshalMsg()
	if err != nil {
		t.Fatal(err)
	}
	return datagram
}

// No datagram is sent here: the addresses are only compared.
func TestWhomATrapCalls(t *testing.T) {
	forwarded := snmpwire.Varbind{Name: snmpTrapAddress, Value: snmpwire.Value{Type: gosnmp.IPAddress, Octets: "\xc0\x00\x02\x02"}}
	trap := func(community string, name snmpwire.OID, more ...snmpwire.Varbind) []byte {
		return notification(t, gosnmp.SNMPv2Trap, community, name, more...)
	}
	for _, test := range []struct {
		name, from string
		datagram   []byte
		want       string
	}{
		{name: "LLDP-MIB", from: "192.0.2.2:999", datagram: trap("c", tablesChange), want: "c"},
		{name: "LLDP-V2-MIB", from: "192.0.2.2:999", datagram: trap("c", tablesChangeV2), want: "c"},
		{name: "ours", from: "192.0.2.2:999", datagram: trap("c", append(mib.DefaultEnterprise.Root(), 1, 0, 1)), want: "c"},
		{name: "the receiver's community", from: "192.0.2.2:999", datagram: trap("traps", tablesChange), want: "c"},
		{name: "from the management address", from: "192.0.2.102:999", datagram: trap("c", tablesChange), want: "c"},
		{name: "through a forwarder", from: "192.0.2.9:999", datagram: trap("c", tablesChange, forwarded), want: "c"},
		{name: "a shared address", from: "192.0.2.1:999", datagram: trap("traps", tablesChange), want: "ab"},
		{name: "a shared address and a target's port", from: "192.0.2.1:1161", datagram: trap("traps", tablesChange), want: "b"},
		{name: "a shared address and a target's community", from: "192.0.2.1:999", datagram: trap("a", tablesChange), want: "a"},
		{name: "another target's community", from: "192.0.2.2:999", datagram: trap("a", tablesChange), want: ""},
		{name: "a wrong community", from: "192.0.2.2:999", datagram: trap("public", tablesChange), want: ""},
		{name: "no community", from: "192.0.2.2:999", datagram: trap("", tablesChange), want: ""},
		{name: "a stranger", from: "192.0.2.9:999", datagram: trap("traps", tablesChange), want: ""},
		{name: "another kind of trap", from: "192.0.2.2:999", datagram: trap("c", linkDown), want: ""},
	} {
		d := newTestDriver(t, listening, time.Hour)
		a, b, c := d.router.register(credential{community: "a"}), d.router.register(credential{community: "b"}), d.router.register(credential{community: "c"})
		a.listenTo(netip.MustParseAddrPort("192.0.2.1:161"), netip.Addr{})
		b.listenTo(netip.MustParseAddrPort("192.0.2.1:1161"), netip.Addr{})
		c.listenTo(netip.MustParseAddrPort("192.0.2.2:161"), netip.MustParseAddr("192.0.2.102"))

		_, err := d.traps.handle(test.datagram, netip.MustParseAddrPort(test.from))
		got := ""
		for _, trigger := range []*trigger{a, b, c} {
			trigger.unregister()
			if len(trigger.fired) > 0 {
				got += trigger.login.community
			}
		}
		if got != test.want {
			t.Errorf("%s: called %q (%v), want %q", test.name, got, err, test.want)
		}
		if len(d.router.bySource)+len(d.router.logins) > 0 {
			t.Errorf("withdrawn devices left %v and %d credentials", d.router.bySource, len(d.router.logins))
		}
	}
}

func TestBurstOfTrapsIsCoalesced(t *testing.T) {
	t.Parallel()
	d := newTestDriver(t, listening, 24*time.Hour)
	fixture.Run(t, d.Run)
	device := newSwappable(t, loopback, 1)
	latest := follow(t, open(t, d, device.address))
	awaitNeighbors(t, latest, 1)

	sender, err := net.Dial("udp", d.traps.socket.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer sender.Close()
	began := time.Now()
	trap := notification(t, gosnmp.SNMPv2Trap, snmprec.Community, tablesChange)
	for range 512 {
		if _, err := sender.Write(trap); err != nil {
			t.Fatal(err)
		}
	}
	device.plug(2)
	inform := notification(t, gosnmp.InformRequest, snmprec.Community, tablesChange)
	testenv.Eventually(t, func() error { return exchange(t.Context(), sender, inform, 1, time.Second) })
	awaitNeighbors(t, latest, 2)
	if polls, limit := device.polls.Load(), 1+trapBurst+int32(time.Since(began)/trapGap); polls > limit {
		t.Errorf("%d polls, want at most %d", polls, limit)
	}
}

func FuzzTrap(f *testing.F) {
	f.Add(notification(f, gosnmp.SNMPv2Trap, "traps", tablesChange))
	f.Add(notification(f, gosnmp.InformRequest, "traps", linkDown))
	discovery, _ := dialer{}.probeRequest().MarshalMsg()
	f.Add(discovery)
	cfg := listening
	cfg.Traps.Users = []rackvane.SNMPUser{{Name: "u", AuthPassword: "example-auth"}}
	d := newTestDriver(f, cfg, time.Hour)
	peer := netip.MustParseAddrPort("192.0.2.1:161")
	trigger := d.router.register(credential{community: "traps"})
	trigger.listenTo(peer, netip.Addr{})
	f.Fuzz(func(t *testing.T, datagram []byte) {
		trigger.reset()
		knowsCommunity := bytes.Contains(datagram, []byte("traps"))
		_, _ = d.traps.handle(datagram, peer)
		if len(trigger.fired) > 0 && !knowsCommunity {
			t.Error("a datagram without a credential caused a poll")
		}
	})
}
