package domain_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/client"
	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/collector"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/testbed/internal/wires"
)

func (s *site) expectLinks(c *client.Client, live, lost int) {
	s.Helper()
	isUnread := func(t api.Target) bool { return t.State != "fresh" }
	testenv.Eventually(s, func() error {
		got, err := client.Ask(s.Context(), c, api.Topology{})
		if err == nil && (len(got.Links) != live || len(got.LostLinks) != lost || slices.ContainsFunc(got.Targets, isUnread)) {
			err = fmt.Errorf("got %+v and %+v from %+v", got.Links, got.LostLinks, got.Targets)
		}
		return err
	})
}

func TestACableBetweenDomainsIsMissedUntilItIsForgotten(t *testing.T) {
	s := newSite(t)
	s.plug("a", "b")
	s.plug("b", "c")
	a, _ := s.agent("a", "")
	b, _ := s.agent("b", "")
	c, _ := s.agent("c", "")

	east := s.start(collector.New, collector.Config{Common: s.serving(""), Domain: "east", Targets: []rackvane.Target{a, b}})
	west := s.start(collector.New, collector.Config{Common: s.serving(""), Domain: "west", Targets: []rackvane.Target{c}})
	cfg := collector.Config{Common: s.serving(""), Domains: []rackvane.Domain{
		{Name: "east", Target: rackvane.Target{Address: east.Addr("gnmi")}},
		{Name: "west", Target: rackvane.Target{Address: west.Addr("gnmi")}},
	}}
	top := s.start(collector.NewController, cfg)
	s.expectLinks(s.operator(top), 2, 0)
	s.expectLinks(s.operator(east), 2, 0)
	s.expectLinks(s.operator(west), 1, 0)

	s.fabric.Pull(wires.End{Machine: "b", Port: "to-c"})
	s.expectLinks(s.operator(top), 1, 1)
	top.stop()
	operator := s.operator(s.start(collector.NewController, cfg))
	s.expectLinks(operator, 1, 1)
	s.expectLinks(s.operator(west), 0, 1)

	if _, err := operator.Forget(t.Context(), api.Forget{Nodes: "b:to-d"}); !errors.Is(err, api.ErrNotFound) {
		t.Errorf("a port with no cable: got %v", err)
	}
	outcome, err := operator.Forget(t.Context(), api.Forget{Nodes: "b:to-c,a"})
	if want := "Forgotten: 1 cable. Still there, and so still remembered: a"; err != nil || outcome.Summary != want {
		t.Fatalf("got %+v, %v", outcome, err)
	}
	s.expectLinks(operator, 1, 0)
	s.expectLinks(s.operator(east), 1, 0)
	s.expectLinks(s.operator(west), 0, 0)
}
