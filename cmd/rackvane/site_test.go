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
