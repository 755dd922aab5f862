package snmp_test

import (
	"fmt"
	"net"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/gosnmp/gosnmp"
	"pgregory.net/rapid"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/internal/wire/snmpwire"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/northbound"
	"github.com/rackvane/rackvane/yang"
)

func TestWalkByName(t *testing.T) {
	t.Parallel()
	cfg := listening()
	cfg.Enterprise, cfg.Location = 99999, "row 4"
	tools, s := newNetSNMP(t, mib.Enterprise(cfg.Enterprise)), serve(t, cfg, node())
	want := append([]string{
		"sysObjectID.0 = OID: RACKVANE-MIB::rackvaneMIB", "sysName.0 = STRING: gpu01", "sysLocation.0 = STRING: row 4",
		"snmpEngineBoots.0 = INTEGER: 1", "No more variables left",
	}, ownLines...)
	for _, login := range []string{v2c, v3} {
		check(t, tools.shows(want, "snmpwalk", login, s.address, ".1"))
		check(t, tools.shows(want, "snmpbulkwalk", login, "-Cr1000", s.address, ".1"))
	}
}

func TestOperations(t *testing.T) {
	t.Parallel()
	tools, s := newNetSNMP(t, 0), serve(t, listening(), node())
	for _, login := range []string{v2c, v3} {
		check(t, tools.shows([]string{
			"rvLocalName.0 = STRING: gpu01\n" +
				"RACKVANE-MIB::rvLocalReason.0 = No Such Instance currently exists at this OID\n" +
				"RACKVANE-MIB::rackvaneMIB.77.0 = No Such Object",
		}, "snmpget", login, s.address, "rvLocalName.0 rvLocalReason.0 rackvaneMIB.77.0"))
		check(t, tools.shows([]string{"gpu01\n2\neth0\nethernetCsmacd\n"},
			"snmpbulkget", login, "-Cn1 -Cr1 -Oqv", s.address, "sysName ifIndex ifDescr ifType"))
		output, _ := tools.run("snmpset", login, s.address, "sysLocation.0 s elsewhere")
		check(t, contains(output, "Reason: noAccess", "Failed object: SNMPv2-MIB::sysLocation.0"))
	}
}

func TestEveryProtocol(t *testing.T) {
	t.Parallel()
	cfg := listening()
	logins := map[string]string{}
	for _, pair := range [][2]string{{"SHA", "AES"}, {"SHA-224", ""}, {"SHA-384", "AES-192"}, {"SHA-512", "AES-256"}, {"SHA", "AES-256"}} {
		user := rackvane.SNMPUser{Name: pair[0] + pair[1], Auth: pair[0], AuthPassword: "example-auth"}
		logins[user.Name] = fmt.Sprintf("-v3 -u %s -l authNoPriv -a %s -A example-auth", user.Name, user.Auth)
		if pair[1] != "" {
			user.Priv, user.PrivPassword = pair[1], "example-priv"
			logins[user.Name] += " -l authPriv -X example-priv -x " + user.Priv
		}
		cfg.Users = append(cfg.Users, user)
	}
	tools, s := newNetSNMP(t, 0), serve(t, cfg, node())
	for _, login := range logins {
		check(t, tools.shows([]string{"STRING: gpu01"}, "snmpget", login, s.address, "sysName.0"))
	}
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	tools, s := newNetSNMP(t, 0), serve(t, listening(), node())
	for _, c := range []struct{ login, message, counter string }{
		{login: v3 + " -A wrong-password", message: "Authentication failure", counter: "usmStatsWrongDigests.0 = Counter32: 1"},
		{login: v3 + " -a SHA", message: "Authentication failure", counter: "usmStatsWrongDigests.0 = Counter32: 2"},
		{login: v3 + " -X wrong-password", message: "Decryption error", counter: "usmStatsDecryptionErrors.0 = Counter32: 1"},
		{login: v3 + " -u nobody", message: "Unknown user name", counter: "usmStatsUnknownUserNames.0 = Counter32: 1"},
		{login: v3 + " -l authNoPriv", message: "Unsupported security level", counter: "usmStatsUnsupportedSecLevels.0 = Counter32: 1"},
		{login: v3 + " -l noAuthNoPriv", message: "Unsupported security level", counter: "usmStatsUnsupportedSecLevels.0 = Counter32: 2"},
		{login: v3 + " -n other", message: "Bad context", counter: ""},
		{login: "-v2c -c wrong -t 0.2", message: "Timeout", counter: "snmpInBadCommunityNames.0 = Counter32: 1"},
		{login: "-v1 -c lab -t 0.2", message: "Timeout", counter: "snmpInBadVersions.0 = Counter32: 1"},
	} {
		output, err := tools.run("snmpwalk", c.login, s.address, "system")
		if err == nil || strings.Contains(output, "gpu01") {
			t.Errorf("%s was let in:\n%s", c.login, output)
		}
		check(t, contains(output, c.message))
		check(t, tools.shows([]string{c.counter}, "snmpbulkwalk", v2c, s.address, "internet"))
	}
}

func TestTimeWindow(t *testing.T) {
	t.Parallel()
	tools, s := newNetSNMP(t, 0), serve(t, listening(), node())
	// Told the engine ID, net-snmp skips discovery and sends no time. It is refused
	// with a report, learns the time from that, and asks again.
	check(t, tools.shows([]string{"Counter32: 1"},
		"snmpget", v3, "-r 1 -e", engineID(t, tools, s.address), s.address, "usmStatsNotInTimeWindows.0"))
}

func engineID(t *testing.T, tools netSNMP, address string) string {
	t.Helper()
	output, err := tools.run("snmpget", v2c, "-Oqvx", address, "snmpEngineID.0")
	if err != nil {
		t.Fatal(err, output)
	}
	return "0x" + regexp.MustCompile(`[^0-9A-F]`).ReplaceAllString(output, "")
}

func TestEngineOutlivesTheProcess(t *testing.T) {
	t.Parallel()
	tools, dir := newNetSNMP(t, 0), t.TempDir()
	first := serveFrom(t, dir, listening(), node())
	id := engineID(t, tools, first.address)
	first.stop()
	second := serveFrom(t, dir, listening(), node())
	check(t, tools.shows([]string{"INTEGER: 2"}, "snmpget", v3, "-r 1 -e", id, second.address, "snmpEngineBoots.0"))
}

func TestReload(t *testing.T) {
	t.Parallel()
	tools, s := newNetSNMP(t, 0), serve(t, listening(), node())
	cfg := listening()
	cfg.Community, cfg.Users[0].AuthPassword = "", "short"
	if s.Reload(rackvane.Common{SNMP: cfg}) == nil {
		t.Error("a short password was taken")
	}
	check(t, tools.shows([]string{"gpu01"}, "snmpget", v2c, s.address, "sysName.0"))

	cfg.Users[0].AuthPassword = "another-auth"
	check(t, s.Reload(rackvane.Common{SNMP: cfg}))
	check(t, tools.shows([]string{"gpu01"}, "snmpget", v3, "-A another-auth", s.address, "sysName.0"))
	for _, old := range []string{v3, v2c + " -t 0.2"} {
		if output, err := tools.run("snmpget", old, s.address, "sysName.0"); err == nil {
			t.Errorf("%s still works: %s", old, output)
		}
	}
}

func TestReloadChangesWhoIsNotified(t *testing.T) {
	t.Parallel()
	var receivers [3]net.PacketConn // The first goes, the second stays and the third comes.
	var targets []rackvane.SNMPTarget
	for i := range receivers {
		conn, err := net.ListenPacket("udp", "127.0.0.1:0")
		check(t, err)
		defer conn.Close()
		receivers[i], targets = conn, append(targets, rackvane.SNMPTarget{Address: conn.LocalAddr().String(), Community: "lab"})
	}
	hears := func(i int, name string, patience time.Duration) bool {
		check(t, receivers[i].SetReadDeadline(time.Now().Add(patience)))
		datagram := make([]byte, snmpwire.MaxMessage)
		n, _, _ := receivers[i].ReadFrom(datagram)
		return strings.Contains(string(datagram[:n]), name)
	}
	source := node()
	s := serve(t, rackvane.SNMP{Notify: targets[:2]}, source)
	source.Store.Update(func(txn *mib.Txn) { txn.Put(neighbor(7)) })
	if !hears(0, "leaf7", time.Minute) || !hears(1, "leaf7", time.Minute) {
		t.Fatal("the first targets are not notified")
	}
	check(t, s.Reload(rackvane.Common{SNMP: rackvane.SNMP{Notify: targets[1:]}}))
	source.Store.Update(func(txn *mib.Txn) { txn.Put(neighbor(8)) })
	if !hears(1, "leaf8", time.Minute) || !hears(2, "leaf8", time.Minute) {
		t.Error("the new targets are not notified")
	}
	s.stop()
	if hears(0, "leaf8", 50*time.Millisecond) {
		t.Error("a removed target is notified")
	}
}

func TestBadSettings(t *testing.T) {
	t.Parallel()
	type config = rackvane.SNMP
	users := func(u ...rackvane.SNMPUser) config { return config{Users: u} }
	notify := func(target rackvane.SNMPTarget) config { return config{Notify: []rackvane.SNMPTarget{target}} }
	for want, cfg := range map[string]config{
		"snmp.listen: ":               {Listen: serve(t, listening(), node()).address},
		"snmp.agentx: ":               {AgentX: "udp:localhost:705"},
		"snmp.enterprise":             {Enterprise: 1 << 31},
		"snmp.community: ":            {Community: strings.Repeat("example", 20)},
		"listed twice":                users(nms, nms),
		"auth must be sha":            users(rackvane.SNMPUser{Name: "a", Auth: "md5", AuthPassword: "example-auth"}),
		"priv must be aes":            users(rackvane.SNMPUser{Name: "a", AuthPassword: "example-auth", Priv: "example-priv"}),
		"priv-password must have":     users(rackvane.SNMPUser{Name: "a", AuthPassword: "example-auth", Priv: "aes"}),
		"either a community, for v2c": notify(rackvane.SNMPTarget{Address: "localhost"}),
		"must be HOST or HOST:PORT":   notify(rackvane.SNMPTarget{Address: "localhost:trap", Community: "example"}),
	} {
		_, err := northbound.New(rackvane.Common{SNMP: cfg}, node())
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "example") {
			t.Errorf("got %v, want %q and no secret", err, want)
		}
	}
}

// lldpLines are what a walk of node's LLDP-MIB shows.
var lldpLines = []string{
	".1.0.8802.1.1.2.1.2.2.0 = Gauge32: 3",
	".1.0.8802.1.1.2.1.2.7.1.4.2 = Counter32: 70",
	".1.0.8802.1.1.2.1.3.1.0 = INTEGER: 4",
	".1.0.8802.1.1.2.1.3.2.0 = Hex-STRING: 02 00 00 00 00 01",
	".1.0.8802.1.1.2.1.3.7.1.2.2 = INTEGER: 5",
	`.1.0.8802.1.1.2.1.3.7.1.3.2 = STRING: "eth0"`,
	".1.0.8802.1.1.2.1.3.8.1.3.2.16.32.1.13.184.0.0.0.0.0.0.0.0.0.0.0.1 = INTEGER: 17",
	".1.0.8802.1.1.2.1.4.1.1.5.0.2.1 = Hex-STRING: 02 00 00 01 00 01",
	`.1.0.8802.1.1.2.1.4.1.1.9.0.2.1 = STRING: "leaf1"`,
	`.1.0.8802.1.1.2.1.4.1.1.11.0.2.1 = STRING: "("`, // 0x28: bridge(2) and router(4)
	".1.0.8802.1.1.2.1.4.2.1.3.0.2.1.1.4.192.0.2.9 = INTEGER: 1",
	".1.0.8802.1.1.2.1.4.4.1.4.0.2.1.0.0.94.42.1 = Hex-STRING: 00 00 00 00 00 00 06 40 00 19 00 00 00 00 00 02",
}

func TestStandardMIBs(t *testing.T) {
	t.Parallel()
	source := node()
	source.Store.Update(func(txn *mib.Txn) {
		port := *mib.Get(txn.Snapshot(), &yang.ComputePort{Index: new(uint32(2))})
		port.Enabled, port.Mtu, port.Speed = new(true), new(uint32(9000)), new(uint32(400_000))
		txn.Put(&port)
		txn.Put(&yang.ComputePortCounters{Index: port.Index, InOctets: new(uint64(1<<32 + 5))})
	})

	tools, s := newNetSNMP(t, 0), serve(t, listening(), source)
	check(t, tools.shows(lldpLines, "snmpwalk", v2c, "-On", s.address, ".1.0.8802"))
	check(t, tools.shows([]string{
		"ifNumber.0 = INTEGER: 1", "ifName.2 = STRING: eth0", "ifPhysAddress.2 = STRING: 2:0:0:0:0:a", "ifOperStatus.2 = INTEGER: up(1)",
		"ifMtu.2 = INTEGER: 9000", "ifSpeed.2 = Gauge32: 4294967295", "ifHighSpeed.2 = Gauge32: 400000",
		"ifInOctets.2 = Counter32: 5", "ifHCInOctets.2 = Counter64: 4294967301",
	}, "snmpwalk", v2c, s.address, "mib-2"))
}

func dial(t testing.TB, address string) *gosnmp.GoSNMP {
	t.Helper()
	at, err := net.ResolveUDPAddr("udp", address)
	check(t, err)
	client := &gosnmp.GoSNMP{Version: gosnmp.Version2c, Timeout: time.Minute}
	client.Target, client.Port, client.Community = at.IP.String(), uint16(at.Port), "lab"
	if err := client.Connect(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func TestRandomRowsSurviveAWalk(t *testing.T) {
	t.Parallel()
	source := node()
	s := serve(t, listening(), source)
	plain, secure := dial(t, s.address), dial(t, s.address)
	snmpwire.User(nms).Configure(secure)
	secure.MsgFlags |= gosnmp.Reportable
	rapid.Check(t, func(t *rapid.T) {
		want := fixture.Change(t, nil)
		source.Store.Publish(mib.Self, want)
		client := rapid.SampledFrom([]*gosnmp.GoSNMP{plain, secure}).Draw(t, "client")
		client.MaxRepetitions = rapid.Uint32Range(1, 500).Draw(t, "repetitions")
		got := new(mib.Snapshot).Begin()
		err := client.BulkWalk(snmpwire.OID(mib.DefaultEnterprise.Root()).String(), func(pdu gosnmp.SnmpPDU) error { return put(got, pdu) })
		if err != nil {
			t.Fatal(err)
		}
		if err := fixture.Same(want, got.Snapshot()); err != nil {
			t.Fatal(err)
		}
	})
}

func put(txn *mib.Txn, pdu gosnmp.SnmpPDU) error {
	name, err := snmpwire.ParseOID(pdu.Name)
	if err != nil {
		return err
	}
	for table := range yang.Tables() {
		for _, column := range table.Columns {
			if oid := mib.DefaultEnterprise.Column(column); name.HasPrefix(oid) {
				row := mib.RowAt(table, name[len(oid):])
				if known := txn.Row(table, mib.KeyOf(row)); known != nil {
					row = table.Clone(known)
				}
				defer txn.Put(row)
				return snmpwire.SetLeaf(column, row, snmpwire.ValueOf(pdu))
			}
		}
	}
	return fmt.Errorf("%v is not in the model", name)
}
