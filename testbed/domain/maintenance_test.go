package domain_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/client"
	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/collector"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// operator returns the public client of a server.
func (s *site) operator(of server) *client.Client {
	s.Helper()
	c, err := client.New(client.Config{Server: of.Addr("gnmi"), CA: s.identity.CA, Cert: s.identity.Cert, Key: s.identity.Key})
	if err != nil {
		s.Fatal(err)
	}
	s.Cleanup(func() { c.Close() })
	return c
}

func (s *site) expectMaintenance(c *client.Client, want string) {
	s.Helper()
	testenv.Eventually(s, func() error {
		list, err := client.Ask(s.Context(), c, api.MaintenanceList{})
		if err != nil {
			return err
		}

		var got []string
		for _, w := range list.Windows {
			got = append(got, fmt.Sprintf("%s by %s", fabric.Subject(w.Name, w.Port), w.User))
		}
		if strings.Join(got, ", ") != want {
			return fmt.Errorf("got %q, want %q", got, want)
		}
		return nil
	})
}

func (s *site) startMaintenance(c *client.Client, nodes string, lasts time.Duration) {
	s.Helper()
	if _, err := c.StartMaintenance(s.Context(), api.MaintenanceStart{Nodes: nodes, For: lasts}); err != nil {
		s.Fatal(err)
	}
}

func (s *site) endMaintenance(c *client.Client, nodes, summary string) {
	s.Helper()
	outcome, err := c.EndMaintenance(s.Context(), api.MaintenanceEnd{Nodes: nodes})
	if err != nil || outcome.Summary != summary {
		s.Fatalf("got %+v, %v; want %q", outcome, err, summary)
	}
}

func TestMaintenanceCrossesAControllerOutlastsARestartAndEnds(t *testing.T) {
	s := newSite(t)
	s.plug("a", "b")
	a, _ := s.agent("a", "")
	b, _ := s.agent("b", "")

	eastConfig := collector.Config{Common: s.serving(""), Domain: "east", Targets: []rackvane.Target{a}}
	east := s.start(collector.New, eastConfig)
	west := s.start(collector.New, collector.Config{Common: s.serving(""), Domain: "west", Targets: []rackvane.Target{b}})
	top := s.start(collector.NewController, collector.Config{Common: s.serving(""), Domains: []rackvane.Domain{
		{Name: "east", Target: rackvane.Target{Address: east.Addr("gnmi")}},
		{Name: "west", Target: rackvane.Target{Address: west.Addr("gnmi")}},
	}})
	s.await(top, "seen by both", func(s *mib.Snapshot) (seen string) {
		for link := range mib.All[*yang.TopologyLink](s) {
			seen += "seen by " + link.SeenBy.String()
		}
		return seen
	})
	atTop, atEast, atWest := s.operator(top), s.operator(east), s.operator(west)

	// The domain that only hears a node is told too, and a list with an error changes nothing.
	s.startMaintenance(atTop, "A,b:TO-A", time.Hour)
	for nodes, want := range map[string]error{"b,c": api.ErrNotFound, "b,a:eth9": api.ErrInvalid} {
		if _, err := atEast.StartMaintenance(t.Context(), api.MaintenanceStart{Nodes: nodes, For: time.Hour}); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", nodes, err, want)
		}
	}
	for _, c := range []*client.Client{atTop, atEast, atWest} {
		s.expectMaintenance(c, "a by all via all, b:to-a by all via all")
	}

	s.endMaintenance(atTop, "b", "No maintenance to end: b. Still in maintenance: b:to-a")
	s.endMaintenance(atTop, "b:to-a", "Maintenance has ended: b:to-a")
	s.expectMaintenance(atWest, "a by all via all")

	east.stop()
	atEast = s.operator(s.start(collector.New, eastConfig))
	s.expectMaintenance(atEast, "a by all via all")

	s.startMaintenance(atWest, "a", time.Second)
	s.expectMaintenance(atWest, "")
}
