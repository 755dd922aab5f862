// Package members tests a node that stands for several machines.
package members

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/agent"
	"github.com/rackvane/rackvane/collector"
	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/testbed/internal/wires"
	"github.com/rackvane/rackvane/yang"
)

type rack struct {
	t      *testing.T
	tls    rackvane.TLS
	fabric wires.Fabric
	count  int
}

type node struct {
	*agent.Agent
	reader
	config agent.Config
	stop   func()
}

// start runs an agent with the given GPUs, half of them free, and members.
func (r *rack) start(name string, gpus int, members ...rackvane.Target) *node {
	r.count++
	cfg := agent.Config{Name: name, ChassisID: fmt.Sprintf("02:00:00:00:00:%02x", r.count)}
	cfg.StateDir, cfg.Log, cfg.TLS = r.t.TempDir(), slog.New(slog.DiscardHandler), r.tls
	cfg.GNMI.Listen, cfg.Users = "127.0.0.1:0", []rackvane.User{{Name: "rack", Role: "admin"}}
	cfg.Simulation.Network, cfg.Compute.Members = r.fabric.Machine(name), members
	if len(members) == 0 {
		none := rackvane.Amount{Max: new(0)}
		cfg.Compute = rackvane.Compute{General: none, Dedicated: none, Graphics: rackvane.Amount{Max: new(100 * gpus), Remaining: new(50 * gpus)}}
	}
	a, err := agent.New(cfg)
	if err != nil {
		r.t.Fatal(err)
	}
	return &node{Agent: a, config: cfg, stop: fixture.Run(r.t, a.Run), reader: r.connect(a.Addr("gnmi"))}
}

// A reader is a client of an agent or a collector.
type reader struct {
	t      *testing.T
	target rackvane.Target
	client *southbound.Client
}

func (r *rack) connect(address string) reader {
	target := rackvane.Target{Address: address}
	client, err := southbound.NewClient(southbound.Config{TLS: r.tls}, target)
	if err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() { _ = client.Close() })
	return reader{t: r.t, target: target, client: client}
}

func (n reader) await(want string, describe func(*mib.Snapshot) []string) {
	n.t.Helper()
	testenv.Eventually(n.t, func() error {
		snapshot, err := n.client.Fetch(n.t.Context(), southbound.Query{})
		if got := strings.Join(slices.Sorted(slices.Values(describe(snapshot))), "; "); err == nil && got != want {
			err = fmt.Errorf("got %q, want %q", got, want)
		}
		return err
	})
}

func heard(snapshot *mib.Snapshot) (neighbors []string) {
	for row := range mib.All[*yang.ComputeRemote](snapshot) {
		c, _ := compute.Of(row)
		neighbors = append(neighbors, fmt.Sprint(row.GetSystemName(), " ", c.State, c.General, c.Graphics))
	}
	return neighbors
}

func counted(snapshot *mib.Snapshot) (members []string) {
	for row := range mib.All[*yang.ComputeMember](snapshot) {
		members = append(members, fmt.Sprint(row.GetName(), " ", !row.GetStale() && row.Reason == nil))
	}
	return members
}

func TestAdvertisesItsMembersSum(t *testing.T) {
	t.Parallel()
	r := &rack{t: t, tls: fixture.Certificates(t)("rack")}
	a, b, spine := r.start("a", 8), r.start("b", 4), r.start("spine", 0)
	egress := r.start("egress", 0, a.target, b.target)
	r.fabric.Plug(wires.End{Machine: "egress", Port: "up"}, wires.End{Machine: "spine", Port: "swp1"})
	spine.await("egress serving {0 0} {1200 600}", heard)
	egress.await("a true; b true", counted)

	if err := b.client.Edit(t.Context(), mib.Edit{Ops: []mib.Op{mib.Merge.Op(&yang.ComputeConfig{Offer: new(false)})}}); err != nil {
		t.Fatal(err)
	}
	spine.await("egress serving {0 0} {1200 400}", heard)
	a.stop()
	spine.await("egress reserved {0 0} {400 200}", heard)
	egress.await("a false; b true", counted)
	egress.await("a", func(snapshot *mib.Snapshot) (lost []string) {
		for row := range mib.All[*yang.ComputeMember](snapshot) {
			if row.StaleSince != nil {
				lost = append(lost, row.GetName())
			}
		}
		return lost
	})
}

func TestCollectorCountsAMemberOnce(t *testing.T) {
	t.Parallel()
	r := &rack{t: t, tls: fixture.Certificates(t)("rack")}
	polled, heard, hidden := r.start("polled", 8), r.start("heard", 4), r.start("hidden", 2)
	egress := r.start("egress", 0, polled.target, heard.target, hidden.target)
	r.fabric.Plug(wires.End{Machine: "egress", Port: "swp1"}, wires.End{Machine: "heard", Port: "eth0"})

	cfg := collector.Config{Common: egress.config.Common, Domain: "east", Targets: []rackvane.Target{egress.target, polled.target}}
	c, err := collector.New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	fixture.Run(t, c.Run)
	domain := r.connect(c.Addr("gnmi"))
	totals := func(snapshot *mib.Snapshot) []string {
		row := mib.Get(snapshot, &yang.TopologyTotals{})
		return []string{fmt.Sprintf("%d of %d free, %d link", row.GetGraphicsFree(), row.GetGraphicsMax(), row.GetLinks())}
	}
	domain.await("700 of 1400 free, 1 link", totals)
	hidden.stop()
	domain.await("600 of 1200 free, 1 link", totals)
}

func TestCountsNoMachineTwice(t *testing.T) {
	t.Parallel()
	r := &rack{t: t, tls: fixture.Certificates(t)("rack", "localhost")}
	a, spine := r.start("a", 8), r.start("spine", 0)
	inner := r.start("inner", 0, a.target)
	egress := r.start("egress", 0, inner.target)
	alias := rackvane.Target{Address: strings.Replace(a.target.Address, "127.0.0.1", "localhost", 1)}
	egress.config.Compute.Members = []rackvane.Target{a.target, alias, inner.target, egress.target}
	if err := egress.Reload(egress.config); err != nil {
		t.Fatal(err)
	}
	r.fabric.Plug(wires.End{Machine: "egress", Port: "up"}, wires.End{Machine: "spine", Port: "swp1"})
	egress.await("a false; a true; egress false; inner false", counted)
	spine.await("egress serving {0 0} {800 400}", heard)
}
