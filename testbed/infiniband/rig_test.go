// Package infiniband_test runs collectors on dumps of InfiniBand subnets, and on the
// real tools over ibsim.
package infiniband_test

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/client"
	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/collector"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
)

type site struct {
	*testing.T
	cfg collector.Config

	// Of the server that runs.
	operator *client.Client
	address  string
	stop     func()
}

func newSite(t *testing.T, targets ...rackvane.Target) *site {
	common := rackvane.Common{
		StateDir: t.TempDir(), TLS: fixture.Certificates(t)("all"), Users: []rackvane.User{{Name: "all", Role: "admin"}},
		GNMI: rackvane.GNMI{Listen: "127.0.0.1:0"}, Log: slog.New(slog.DiscardHandler),
	}
	return &site{T: t, cfg: collector.Config{Common: common, Domain: "east", Targets: targets, PollInterval: 200 * time.Millisecond}}
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// start runs a collector or a controller on the site's state, in place of the last.
func (s *site) start(build func(collector.Config) (*collector.Collector, error)) *site {
	s.Helper()
	if s.stop != nil {
		s.stop()
	}

	c, err := build(s.cfg)
	s.must(err)
	s.stop, s.address = fixture.Run(s, c.Run), c.Addr("gnmi")

	operator, err := client.New(client.Config{Server: s.address, CA: s.cfg.TLS.CA, Cert: s.cfg.TLS.Cert, Key: s.cfg.TLS.Key})
	s.must(err)
	s.Cleanup(func() { operator.Close() })
	s.operator = operator
	return s
}

func fromFile(name, path string) rackvane.Target {
	return rackvane.Target{Protocol: "infiniband", Name: name, File: path}
}

func newFile(t testing.TB, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "dump.txt")
	write(t, path, content)
	return path
}

func write(t testing.TB, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

// expect waits for as many findings as are given, each of which begins so.
func (s *site) expect(want ...string) {
	s.Helper()
	testenv.Eventually(s, func() error {
		health, err := client.Ask(s.Context(), s.operator, api.CheckHealth{})
		if err != nil {
			return err
		}

		var got []string
		fits := len(health.Findings) == len(want)
		for i, f := range health.Findings {
			got = append(got, fmt.Sprintf("%s: %s: %s", f.Kind, f.Subject, f.Reason))
			fits = fits && strings.HasPrefix(got[i], want[i])
		}
		if !fits {
			return fmt.Errorf("got %q, want %q", got, want)
		}
		return nil
	})
}

func (s *site) expectMap(want string) {
	s.Helper()
	testenv.Eventually(s, func() error {
		topology, err := client.Ask(s.Context(), s.operator, api.Topology{})
		if err != nil {
			return err
		}

		nodes := map[string]int{}
		for _, n := range topology.Nodes {
			if n.Name == "" {
				n.Role = "nameless"
			}
			nodes[n.Role]++
		}

		got := fmt.Sprintf("%d switches, %d hosts, %d nameless, %d cables, %d lost",
			nodes["switch"], nodes["host"], nodes["nameless"], len(topology.Links), len(topology.LostLinks))
		if got != want {
			return fmt.Errorf("got %s, want %s", got, want)
		}
		return nil
	})
}

func (s *site) show(node string) *api.ShowAnswer {
	s.Helper()
	shown, err := client.Ask(s.Context(), s.operator, api.Show{Node: node})
	s.must(err)
	return shown
}

// expectPlaces checks each node's tier and rail.
func (s *site) expectPlaces(want map[string]string) {
	s.Helper()
	for node, place := range want {
		position := s.show(node).Position
		if position.Tier == nil || strings.TrimSpace(fmt.Sprint(*position.Tier, " ", position.Rail)) != place {
			s.Errorf("%s: got %+v, want %s", node, position, place)
		}
	}
}
