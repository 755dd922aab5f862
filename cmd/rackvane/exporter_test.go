package main

import (
	"fmt"
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/collector"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/northbound"
	"github.com/rackvane/rackvane/yang"
)

// A startingSite has a controller over two domains: east, which answers, and west,
// which does not yet.
type startingSite struct {
	*cabledSite
	serving rackvane.Common
	west    string
}

func newStartingSite(t *testing.T, forgetAfter time.Duration) *startingSite {
	identity := fixture.Certificates(t)("all")
	s := &startingSite{cabledSite: &cabledSite{T: t}, serving: rackvane.Common{
		TLS: identity, Users: []rackvane.User{{Name: "all"}}, Log: slog.New(slog.DiscardHandler),
	}}
	s.west = testenv.FreeAddress(t)

	s.lay("gpu1:eth0 leaf1:1", "leaf1:9 spine:1")
	controller, err := collector.NewController(collector.Config{
		Common: s.listening("127.0.0.1:0"), ForgetAfter: forgetAfter,
		Domains: []rackvane.Domain{
			{Name: "east", Target: rackvane.Target{Address: s.serve("127.0.0.1:0", &s.domain)}},
			{Name: "west", Target: rackvane.Target{Address: s.west}},
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	fixture.Run(t, controller.Run)
	s.flags = []string{"--server", controller.Addr("gnmi"), "--cert", identity.Cert, "--key", identity.Key, "--ca", identity.CA}
	return s
}

func (s *startingSite) listening(address string) rackvane.Common {
	cfg := s.serving
	cfg.StateDir, cfg.GNMI.Listen = s.TempDir(), address
	return cfg
}

func (s *startingSite) serve(address string, domain *mib.Store) string {
	server, err := northbound.New(s.listening(address), northbound.Source{Role: "collector", Store: domain})
	if err != nil {
		s.Fatal(err)
	}
	fixture.Run(s, server.Run)
	return server.Addr("gnmi")
}

func surveyed(complete bool, cables ...string) *mib.Snapshot {
	txn := fixture.Topology(cables...).Begin()
	txn.Put(&yang.TopologySurvey{Complete: &complete, Reason: new("leaf3 is awaited")})
	return txn.Snapshot()
}

func TestNoExportIsPartialWhileTheServerStarts(t *testing.T) {
	s := newStartingSite(t, 0)
	file, watched := tempFile(t, "once", "good"), tempFile(t, "watched", "good")
	printed := background(t, s.command("export", "slurm", "--watch", "--file", watched)...)
	allRefused := func(cause string) {
		t.Helper()
		for _, format := range []string{"slurm", "slurm-yaml", "nfd", "csv", "dot", "svg", "rfc8345"} {
			s.await(1, cause, "export", format, "--wait", "0s", "--file", file)
		}
		for _, path := range []string{file, watched} {
			if content, _ := os.ReadFile(path); string(content) != "good" {
				t.Fatalf("%s holds %q", path, content)
			}
		}
	}

	t.Log("a target's first attempts have failed")
	s.await(0, "Nodes=gpu1", "export", "slurm", "--partial")
	allRefused("an answer from target " + s.west + " (")

	t.Log("it answers, but is itself starting")
	var west mib.Store
	west.Publish(mib.Self, surveyed(false, "gpu2:eth0 leaf2:1", "leaf2:9 spine:2"))
	s.serve(s.west, &west)
	allRefused("in domain west, leaf3 is awaited")

	t.Log("the first export after that is whole")
	west.Publish(mib.Self, surveyed(true, "gpu2:eth0 leaf2:1", "leaf2:9 spine:2", "gpu3:eth0 leaf3:1", "leaf3:9 spine:3"))
	whole := succeed(t, s.command("export", "slurm", "--wait", "1m")...)
	if !strings.Contains(whole, "Switches=leaf[1-3]") {
		t.Errorf("got %s", whole)
	}
	isWhole := func() error {
		if content, _ := os.ReadFile(watched); string(content) != whole {
			return fmt.Errorf("the watched file holds %q, and the command said %q", content, printed)
		}
		return nil
	}
	testenv.Eventually(t, isWhole)

	t.Log("a domain starts again")
	west.Update(func(txn *mib.Txn) {
		txn.Put(&yang.TopologySurvey{Complete: new(false), Reason: new("leaf2 is awaited")})
	})
	s.await(1, "leaf2 is awaited", "export", "slurm", "--wait", "0s")
	west.Publish(mib.Self, surveyed(false))
	s.await(0, "2 links", "topology")
	s.await(1, "leaf3 is awaited", "export", "slurm", "--wait", "600ms")
	if err := isWhole(); err != nil {
		t.Error(err)
	}
}

func TestADeadTargetDoesNotBlockExportsForEver(t *testing.T) {
	s := newStartingSite(t, 2*time.Second)
	s.await(0, "no answer from 1 target, such as "+s.west, "export", "slurm")
}
