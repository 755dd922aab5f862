package main

import (
	"log/slog"
	"regexp"
	"strings"
	"testing"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/collector"
	"github.com/rackvane/rackvane/internal/fabric/hostlist"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
)

func TestSlurmAcceptsARealInfiniBandSubnet(t *testing.T) {
	identity := fixture.Certificates(t)("all")
	c, err := collector.New(collector.Config{
		Common: rackvane.Common{
			StateDir: t.TempDir(), TLS: identity, Users: []rackvane.User{{Name: "all"}},
			GNMI: rackvane.GNMI{Listen: "127.0.0.1:0"}, Log: slog.New(slog.DiscardHandler),
		},
		Targets: []rackvane.Target{{Protocol: "infiniband", Name: "compute", File: testenv.Shared(t, "data", "infiniband", "dgx-ndr.txt")}},
	})
	if err != nil {
		t.Fatal(err)
	}
	fixture.Run(t, c.Run)

	s := &cabledSite{T: t, flags: []string{"--server", c.Addr("gnmi"), "--cert", identity.Cert, "--key", identity.Key, "--ca", identity.CA}}
	conf := s.await(0, "Switches=A09-P1-IBLEAF-01-[01-04],B09-P1-IBLEAF-01-[05-08]\n", "export", "slurm")

	var lists []string
	for _, leaf := range regexp.MustCompile(`Nodes=(\S+)`).FindAllStringSubmatch(conf, -1) {
		lists = append(lists, leaf[1])
	}
	hosts, err := hostlist.Expand(strings.Join(lists, ","))
	if err != nil || len(lists) != 8 || len(hosts) != 121 {
		t.Fatalf("%d hosts, %v, in:\n%s", len(hosts), err, conf)
	}

	log := slurmLog(t, conf, strings.Join(lists, ","), len(hosts))
	if !regexp.MustCompile(`level:1 name:A10-P1-IBSPINE-01 nodes:.*dgx-01-c.*dgx-08-c`).MatchString(log) || slurmComplaint.MatchString(log) {
		t.Errorf("slurmctld said:\n%s", log)
	}
}
