package domain_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/client"
	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/collector"
	"github.com/rackvane/rackvane/internal/process/pki"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/testbed/internal/wires"
	"github.com/rackvane/rackvane/yang"
)

func findingKinds(s *mib.Snapshot) string {
	var kinds []string
	for f := range mib.All[*yang.TopologyFinding](s) {
		kinds = append(kinds, f.GetKind())
	}
	slices.Sort(kinds)
	return strings.Join(kinds, " ")
}

// expectHealth waits for the status and the findings that bear on some nodes, or on all.
func (s *site) expectHealth(of server, nodes, want string) {
	s.Helper()
	operator := s.operator(of)
	testenv.Eventually(s, func() error {
		health, err := client.Ask(s.Context(), operator, api.CheckHealth{Node: nodes})
		if err != nil {
			return err
		}

		got := string(health.Status)
		for _, f := range health.Findings {
			got += fmt.Sprintf("; %s %s", f.Kind, f.Subject)
			if f.Cause != nil {
				got += " by " + f.Cause.Kind
			}
		}
		if got != want {
			return fmt.Errorf("got %q, want %q", got, want)
		}
		return nil
	})
}

func (s *site) controllerOf(domains map[string]server) server {
	cfg := collector.Config{Common: s.serving("")}
	for name, domain := range domains {
		cfg.Domains = append(cfg.Domains, rackvane.Domain{Name: name, Target: rackvane.Target{Address: domain.Addr("gnmi")}})
	}
	return s.start(collector.NewController, cfg)
}

func TestControllersShowEachFaultOnceWithinAndBetweenDomains(t *testing.T) {
	s := newSite(t)
	domains := map[string]server{}
	for i, name := range []string{"east", "west"} {
		leaf := fmt.Sprint("leaf", i+1)
		targets := []rackvane.Target{s.machine(leaf, 0, rackvane.AgentPool{})}
		for j := range 3 {
			host := fmt.Sprintf("gpu%d%d", i+1, j+1)
			s.plug(host, leaf)
			targets = append(targets, s.machine(host, 1, rackvane.AgentPool{}))
		}
		if i == 0 {
			targets = append(targets, s.machine("spine1", 0, rackvane.AgentPool{}), s.machine("spine2", 0, rackvane.AgentPool{}))
		}

		s.plug(leaf, "spine1")
		s.plug(leaf, "spine2")
		domains[name] = s.start(collector.New, collector.Config{Common: s.serving(""), Domain: name, Targets: targets})
	}
	middle := s.controllerOf(domains)
	top := s.controllerOf(map[string]server{"region": middle})
	s.await(top, "10 cables", func(s *mib.Snapshot) string {
		return fmt.Sprint(s.Len(yang.TableFor[*yang.TopologyBuiltLink]()), " cables")
	})
	s.expectHealth(top, "", "ok")

	s.fabric.Pull(wires.End{Machine: "gpu12", Port: "to-leaf1"})
	s.expectHealth(top, "", "critical; lost-host gpu12")
	s.expectHealth(top, "gpu[11,13]", "ok")
	s.plug("gpu12", "leaf1")

	s.fabric.Pull(wires.End{Machine: "leaf2", Port: "to-spine1"})
	for _, controller := range []server{middle, top} {
		s.expectHealth(controller, "", "critical; lost-uplink leaf2:to-spine1 -- spine1:to-leaf2")
	}
	s.fabric.Pull(wires.End{Machine: "leaf2", Port: "to-spine2"})
	s.expectHealth(top, "", "critical; no-way-up leaf2")

	s.plug("leaf2", "spine1")
	s.plug("leaf2", "spine2")
	s.expectHealth(top, "", "ok")

	s.fabric.Machine("leaf2").Mute(true)
	s.stopMachine["leaf2"]()
	for _, port := range []string{"to-spine1", "to-spine2", "to-gpu21", "to-gpu22", "to-gpu23"} {
		s.fabric.Pull(wires.End{Machine: "leaf2", Port: port})
	}
	s.await(top, "failed-target", findingKinds)

	domains["west"].stop()
	s.expectHealth(top, "", "critical; failed-target west "+domains["west"].Addr("gnmi"))
	if health, err := client.Ask(t.Context(), s.operator(top), api.CheckHealth{}); err != nil || health.Counts["stale"] != 4 {
		t.Errorf("the stale nodes are not counted: %+v, %v", health, err)
	}
	s.expectHealth(top, "gpu21", "critical; lost-host gpu21 by failed-target; "+
		"lost-cable gpu21:to-leaf2 -- leaf2:to-gpu21 by failed-target; stale gpu21 by failed-target")
}

func TestACertificateThatEndsSoonIsFoundUntilItIsRenewed(t *testing.T) {
	s := newSite(t)
	authority, err := pki.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	issue := func(days time.Duration) {
		if s.identity, err = authority.Issue("all", nil, days*24*time.Hour); err != nil {
			t.Fatal(err)
		}
	}

	issue(29)
	a, _ := s.agent("a", "")
	cfg := collector.Config{Common: s.serving(""), Domain: "east", Targets: []rackvane.Target{a}}
	east := s.start(collector.New, cfg)
	s.expectHealth(east, "", "warning; ending-certificate a "+a.Address+"; ending-certificate east")

	issue(31)
	if err := east.Reload(cfg); err != nil {
		t.Fatal(err)
	}
	s.expectHealth(east, "", "warning; ending-certificate a "+a.Address)
}
