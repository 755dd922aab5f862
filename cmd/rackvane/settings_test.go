package main

import (
	"net"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/agent"
	"github.com/rackvane/rackvane/cmd/internal/settings"
)

func loadAgent(t *testing.T, args ...string) (cfg agent.Config) {
	t.Helper()
	cmd := new(cobra.Command)
	s := settings.Add(cmd)
	s.Flag("name", "name", "")
	if err := cmd.ParseFlags(args); err != nil {
		t.Fatal(err)
	}
	if err := s.Load(&cfg); err != nil {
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
		{role: "agent", settings: "lldp: {intervall: 5s}", want: "unknown setting lldp.intervall; the ones at this place are"},
		{role: "agent", settings: "users: [{name: a, pasword: hush}]", want: "unknown setting users[0].pasword"},
		{role: "agent", settings: "users: [{name: a, password:hush}]", want: "users[0].password needs a space after its colon"},
		{role: "agent", settings: "users: [{name: a, password: *hush}]", want: "starts with *"},
		{role: "agent", settings: "users: [{name: a, password: {hush}}]", want: "users[0].password takes a value"},
		{role: "agent", settings: "snmp: {community hush}", want: "snmp.community needs a colon"},
		{role: "agent", settings: "snmp: {community=hush}", want: "snmp.community needs a colon"},
		{role: "agent", settings: "snmp: {community: be,hush}", want: "quotes around a value that holds a comma"},
		{role: "agent", settings: "snmp:\n  community: !hush", want: "line 2: a value that starts with !"},
		{role: "agent", settings: "snmp:\n  community: &hush", want: "line 2: a value that starts with !"},
		{role: "agent", settings: "hush", want: "line 1 is not of the form KEY: VALUE"},
		{role: "agent", settings: "name: a\n---\ndomain: b", want: "line 2 begins a second document"},
		{role: "agent", settings: "lldp.mode: off", want: "lldp is followed by a dot"},
		{role: "agent", settings: "colour:", want: "unknown setting colour"},
		{role: "agent", settings: "compute: {graphics: {max: ''}}", want: "compute.graphics.max is empty"},
		{role: "agent", settings: "snmp: {enterprise: -1}", want: "fits uint32"},
		{role: "agent", settings: "name: a\nName: b", want: "given twice"},
		{role: "agent", settings: "gnmi: 127.0.0.1:9339", want: "gnmi is a section"},
		{role: "agent", settings: "name: [a]", want: "name is not a list"},
		{role: "agent", settings: "lldp:\n\tmode: off", want: "line 2"},
		{role: "agent", settings: "lldp: {interval: 30}", want: "lldp.interval is no duration"},
		{role: "agent", settings: "compute: {offer: maybe}", want: "compute.offer must be true or false"},
		{role: "agent", settings: "compute: {graphics: {max: 8.5}}", want: "compute.graphics.max must be a number"},
		{role: "agent", settings: "compute: {graphics: {max: 100, remaining: 200}}", want: "remaining"},
		{role: "agent", settings: "log: {level: loud}", want: "log.level"},
		{role: "agent", settings: "gnmi: {listen: '127.0.0.1:0'}", want: "rackvane pki"},
		{role: "agent", settings: "tls: {cert: absent.pem, key: absent.key}", want: "absent.pem"},
		{
			role:     "agent",
			settings: identity + "gnmi: {listen: '" + taken.Addr().String() + "'}",
			want:     "stop the program that holds the port",
		},
		{role: "collector", settings: "targets: [{address: leaf1}]", want: "HOST:PORT"},
		{role: "collector", settings: "targets: [{address: '127.0.0.1:1', protocol: telnet}]", want: "use gnmi, snmp, netconf or infiniband"},
		{role: "collector", settings: "targets: [{address: '127.0.0.1:1'}, {address: '127.0.0.1:1'}]", want: "listed twice"},
		{role: "collector", settings: "discovery: {allow: [{prefix: 127.0.0.1}]}", want: "discovery.allow[0]"},
		{role: "controller", settings: "domains: [{address: '127.0.0.1:1'}]", want: "domains[0]"},
		{role: "controller", settings: "cross-links: [{a: {node: a}}]", want: "cross-links[0]"},
	} {
		file := tempFile(t, "settings.yaml", c.settings)
		if message := refuse(t, []string{c.role, "--config", file, "--set", "lldp.mode=off"}, c.want); strings.Contains(message, "hush") {
			t.Errorf("a secret is shown: %s", message)
		}
	}
	refuse(t, []string{"agent", "--config", "absent.yaml"}, "absent.yaml")
}
