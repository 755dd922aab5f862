package main

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/agent"
	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/collector"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
)

// A site is roles in this process, which all have one identity: an admin's.
type site struct {
	*testing.T
	identity rackvane.TLS
	nodes    int
}

// A siteRole is one of them.
type siteRole struct {
	*site
	address, snmp string
	stop          func()
}

func newSite(t *testing.T) *site {
	t.Parallel()
	return &site{T: t, identity: fixture.Certificates(t)("all")}
}

func (s *site) common() rackvane.Common {
	return rackvane.Common{
		StateDir: s.TempDir(),
		TLS:      s.identity,
		Users:    []rackvane.User{{Name: "all", Role: "admin"}, {Name: "noc", Password: "example"}},
		GNMI:     rackvane.GNMI{Listen: "127.0.0.1:0"},
		Log:      slog.New(slog.DiscardHandler),
	}
}

func (s *site) agent(name string, changes ...func(*agent.Config)) *siteRole {
	s.nodes++
	cfg := agent.Config{
		Common:    s.common(),
		Name:      name,
		ChassisID: fmt.Sprintf("02:00:00:00:00:%02x", s.nodes),
		LLDP:      rackvane.LLDP{Mode: "off"},
		Compute: rackvane.Compute{
			General:   rackvane.Amount{Max: new(800)},
			Graphics:  rackvane.Amount{Max: new(800)},
			Dedicated: rackvane.Amount{Max: new(0)},
		},
		QPCache: rackvane.QPCache{Kernel: new(false)},
	}
	for _, change := range changes {
		change(&cfg)
	}

	node, err := agent.New(cfg)
	if err != nil {
		s.Fatal(err)
	}
	return &siteRole{site: s, address: node.Addr("gnmi"), snmp: node.Addr("snmp"), stop: fixture.Run(s, node.Run)}
}

// domain returns the settings of a collector that lists some agents.
func (s *site) domain(listed ...*siteRole) collector.Config {
	cfg := collector.Config{Common: s.common(), Domain: "east"}
	for _, node := range listed {
		cfg.Targets = append(cfg.Targets, rackvane.Target{Address: node.address})
	}
	return cfg
}

func (s *site) run(server *collector.Collector, err error) *siteRole {
	if err != nil {
		s.Fatal(err)
	}
	return &siteRole{site: s, address: server.Addr("gnmi"), stop: fixture.Run(s, server.Run)}
}

func (s *site) controller(below *siteRole) *siteRole {
	domains := []rackvane.Domain{{Name: "east", Target: rackvane.Target{Address: below.address}}}
	return s.run(collector.NewController(collector.Config{Common: s.common(), Domains: domains}))
}

// args completes a command line with the flags that reach the role.
func (r *siteRole) args(line string) []string {
	return append(strings.Fields(line), "--server", r.address, "--cert", r.identity.Cert, "--key", r.identity.Key, "--ca", r.identity.CA)
}

// says requires that a command prints one line.
func (r *siteRole) says(line, want string) {
	r.Helper()
	if got := succeed(r, r.args(line)...); got != want+"\n" {
		r.Errorf("%s: got %q, want %q", line, got, want)
	}
}

// awaitWords waits until read returns these words, in any order.
func (r *siteRole) awaitWords(read func() []string, want ...string) {
	r.Helper()
	testenv.Eventually(r, func() error {
		if got := slices.Sorted(slices.Values(read())); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			return fmt.Errorf("got %q, want %q", got, want)
		}
		return nil
	})
}

func (r *siteRole) targets() (words []string) {
	for _, t := range decode[api.TargetListAnswer](r, r.args("target list")...).Targets {
		words = append(words, t.Name+" "+t.Origin+" "+t.State)
	}
	return words
}

func (r *siteRole) states() (words []string) {
	for _, n := range decode[api.TopologyAnswer](r, r.args("topology")...).Nodes {
		if n.Compute != nil {
			words = append(words, n.Name+" "+n.Compute.State)
		}
	}
	return words
}

func TestTargetsAreAddedAndRemoved(t *testing.T) {
	s := newSite(t)
	listed, byCertificate := s.agent("gpu1"), s.agent("gpu2")
	byPassword := s.agent("gpu3", func(cfg *agent.Config) { cfg.Users = cfg.Users[1:] })
	bySNMP := s.agent("gpu4", func(cfg *agent.Config) { cfg.SNMP = rackvane.SNMP{Listen: "127.0.0.1:0", Community: "lab"} })
	cfg := s.domain(listed)
	east := s.run(collector.New(cfg))

	for _, line := range []string{
		byCertificate.address + " " + byCertificate.address,
		byCertificate.address,
		byPassword.address + " --target-username noc --target-password-file " + tempFile(t, "password", "example\r\n"),
		bySNMP.snmp + " --protocol SNMP --community lab",
	} {
		if added := decode[api.TargetOutcome](t, east.args("target add "+line)...); len(added.Targets) != 1 {
			t.Errorf("%s: added %v", line, added)
		}
	}
	east.awaitWords(east.targets, "gpu1 settings fresh", "gpu2 added fresh", "gpu3 added fresh", "gpu4 added fresh")

	refuse(t, east.args("target add 127.0.0.1:1,127.0.0.1:port"), `"127.0.0.1:port" is no address`)
	refuse(t, east.args("target add 127.0.0.1:1 --community lab"), "--protocol snmp")
	refuse(t, east.args("target add 127.0.0.1:1 --protocol snmp"), "community")
	refuse(t, east.args("target add 127.0.0.1:1 --protocol ipmi"), "--protocol")
	refuse(t, listed.args("target add 127.0.0.1:1"), "not an agent")
	refuse(t, east.args("target remove gpu[1-2]"), "nothing is removed", "settings")
	refuse(t, east.args("target remove gpu2 gpu9"), `"gpu9"`)
	refuse(t, east.args("target remove 127.0.0.1"), "fits 4 targets")

	// What was added outlasts a restart, and a dead node still goes by its name.
	east.stop()
	byCertificate.stop()
	east = s.run(collector.New(cfg))
	east.awaitWords(east.targets, "gpu1 settings fresh", "gpu2 added failed", "gpu3 added fresh", "gpu4 added fresh")
	east.says("target remove GPU[2-3] "+bySNMP.snmp, "Removed: gpu[2-4].")
	if left := east.targets(); !slices.Equal(left, []string{"gpu1 settings fresh"}) {
		t.Errorf("left: %q", left)
	}
	east.awaitWords(east.states, "gpu1 serving")

	succeed(t, east.args("target add "+listed.address)...)
	if said := succeed(t, east.args("target remove gpu1")...); !strings.Contains(said, "Still read") {
		t.Errorf("of a target that the settings have too: %q", said)
	}
}
