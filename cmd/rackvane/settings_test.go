package main

import (
	"net"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/agent"
)

func loadAgent(t *testing.T, args ...string) (cfg agent.Config) {
	t.Helper()
	cmd := new(cobra.Command)
	s := addSettings(cmd)
	s.flag("name", "name", "")
	if err := cmd.ParseFlags(args); err != nil {
		t.Fatal(err)
	}
	if err := s.load(&cfg); err != nil {
		t.Fatal(err)
	}
	return cfg
}

func TestSettingsAreReadAsTyped(t *testing.T) {
	file := tempFile(t, "agent.conf", "\ufeff"+strings.ReplaceAll(`---
Name: 1.10
state-dir: state
domain: east
users: [{Name: 007, password: 0123, password-file: /etc/password}]
lldp: {mode: off, interval: 1M 30s, interfaces: eth0}
compute:
  offer: no
  graphics: {max: 0800, remaining: 0}
pool:
---
`, "\n", "\r\n"))
	cfg := loadAgent(t, "--config", file)
	for _, c := range [][2]any{
		{cfg.Name, "1.10"},
		{cfg.StateDir, filepath.Join(filepath.Dir(file), "state")},
		{cfg.Users[0].Name, "007"},
		{cfg.Users[0].Password, "0123"},
		{cfg.Users[0].PasswordFile, "/etc/password"},
		{cfg.LLDP.Mode, "off"},
		{cfg.LLDP.Interval, 90 * time.Second},
		{cfg.LLDP.Interfaces[0], "eth0"},
		{*cfg.Compute.Offer, false},
		{*cfg.Compute.Graphics.Max, 800},
		{*cfg.Compute.Graphics.Remaining, 0},
	} {
		if c[0] != c[1] {
			t.Errorf("got %v, want %v", c[0], c[1])
		}
	}
}

func FuzzSettings(f *testing.F) {
	f.Add([]byte("---\nname: &a x\nusers: [{name: *a, password: 0123}]\nlldp: {<<: {mode: off}}\n"))
	f.Add([]byte("# nothing\n"))
	known := knownSettings()
	f.Fuzz(func(_ *testing.T, content []byte) {
		if tree, err := parseYAML(content); err == nil {
			_, _ = known.adopt(tree, "", "/")
		}
	})
}

func TestFlagsOutrankVariablesOutrankTheFile(t *testing.T) {
	t.Setenv("RACKVANE_NAME", "variable")
	t.Setenv("RACKVANE_CHASSIS_ID", "variable")
	t.Setenv("RACKVANE_LLDP_INTERFACES", "eth0,eth1")
	t.Setenv("RACKVANE_LLDP_MODE", "variable")
	file := tempFile(t, "agent.yaml", "{name: file, chassis-id: file, lldp: {hold: 3}}")
	cfg := loadAgent(t, "--config", file, "--name", "flag", "--set", "lldp.mode=flag")
	if cfg.Name != "flag" || cfg.LLDP.Mode != "flag" || cfg.ChassisID != "variable" || len(cfg.LLDP.Interfaces) != 2 || cfg.LLDP.Hold != 3 {
		t.Errorf("got %+v", cfg)
	}
}

func TestBadSettingsAreOneLineBeforeAnythingStarts(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	certificates := t.TempDir()
	identity := succeed(t, "pki", "--dir", certificates, "node")

	for _, c := range []struct{ role, settings, want string }{
		{"agent", "lldp: {intervall: 5s}", "unknown setting lldp.intervall; the ones at this place are"},
		{"agent", "users: [{name: a, pasword: hush}]", "unknown setting users[0].pasword"},
		{"agent", "users: [{name: a, password:hush}]", "users[0].password needs a space after its colon"},
		{"agent", "users: [{name: a, password: *hush}]", "starts with *"},
		{"agent", "users: [{name: a, password: {hush}}]", "users[0].password takes a value"},
		{"agent", "snmp: {community hush}", "snmp.community needs a colon"},
		{"agent", "snmp: {community=hush}", "snmp.community needs a colon"},
		{"agent", "snmp: {community: be,hush}", "quotes around a value that holds a comma"},
		{"agent", "snmp:\n  community: !hush", "line 2: a value that starts with !"},
		{"agent", "snmp:\n  community: &hush", "line 2: a value that starts with !"},
		{"agent", "hush", "line 1 is not of the form KEY: VALUE"},
		{"agent", "name: a\n---\ndomain: b", "line 2 begins a second document"},
		{"agent", "lldp.mode: off", "lldp is followed by a dot"},
		{"agent", "colour:", "unknown setting colour"},
		{"agent", "compute: {graphics: {max: ''}}", "compute.graphics.max is empty"},
		{"agent", "snmp: {enterprise: -1}", "fits uint32"},
		{"agent", "name: a\nName: b", "given twice"},
		{"agent", "gnmi: 127.0.0.1:9339", "gnmi is a section"},
		{"agent", "name: [a]", "name is not a list"},
		{"agent", "lldp:\n\tmode: off", "line 2"},
		{"agent", "lldp: {interval: 30}", "lldp.interval is no duration"},
		{"agent", "compute: {offer: maybe}", "compute.offer must be true or false"},
		{"agent", "compute: {graphics: {max: 8.5}}", "compute.graphics.max must be a number"},
		{"agent", "compute: {graphics: {max: 100, remaining: 200}}", "remaining"},
		{"agent", "log: {level: loud}", "log.level"},
		{"agent", "gnmi: {listen: '127.0.0.1:0'}", "rackvane pki"},
		{"agent", "tls: {cert: absent.pem, key: absent.key}", "absent.pem"},
		{"agent", identity + "gnmi: {listen: '" + taken.Addr().String() + "'}", "stop the program that holds the port"},
		{"collector", "targets: [{address: leaf1}]", "HOST:PORT"},
		{"collector", "targets: [{address: '127.0.0.1:1', protocol: telnet}]", "use gnmi, snmp or netconf"},
		{"collector", "targets: [{address: '127.0.0.1:1'}, {address: '127.0.0.1:1'}]", "listed twice"},
		{"collector", "discovery: {allow: [{prefix: 127.0.0.1}]}", "discovery.allow[0]"},
		{"controller", "domains: [{address: '127.0.0.1:1'}]", "domains[0]"},
		{"controller", "cross-links: [{a: {node: a}}]", "cross-links[0]"},
	} {
		file := tempFile(t, "settings.yaml", c.settings)
		if message := refuse(t, []string{c.role, "--config", file, "--set", "lldp.mode=off"}, c.want); strings.Contains(message, "hush") {
			t.Errorf("a secret is shown: %s", message)
		}
	}
	refuse(t, []string{"agent", "--config", "absent.yaml"}, "absent.yaml")
}
