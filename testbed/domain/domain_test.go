// Package domain_test runs collectors and controllers over real agents on in-memory wires.
package domain_test

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/agent"
	"github.com/rackvane/rackvane/collector"
	"github.com/rackvane/rackvane/internal/machine/hardware"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/testbed/internal/load"
	"github.com/rackvane/rackvane/testbed/internal/wires"
	"github.com/rackvane/rackvane/yang"
)

type site struct {
	*testing.T
	fabric   wires.Fabric
	identity rackvane.TLS
	// stopMachine has, by name, what stops each machine.
	stopMachine map[string]func()
}

func newSite(t *testing.T) *site {
	t.Parallel()
	return &site{T: t, stopMachine: map[string]func(){}, identity: fixture.Certificates(t)("all", "127.0.8.1", "127.0.8.2", "127.0.8.3")}
}

func (s *site) serving(listen string) rackvane.Common {
	return rackvane.Common{
		StateDir: s.TempDir(), TLS: s.identity, Users: []rackvane.User{{Name: "all", Role: "admin"}},
		GNMI: rackvane.GNMI{Listen: cmp.Or(listen, testenv.FreeAddress(s))}, Log: slog.New(slog.DiscardHandler),
	}
}

func (s *site) plug(a, b string) {
	s.fabric.Plug(wires.End{Machine: a, Port: "to-" + b}, wires.End{Machine: b, Port: "to-" + a})
}

// agent starts a node with a one-letter name.
func (s *site) agent(name, listen string) (target rackvane.Target, stop func()) {
	s.Helper()
	a, err := agent.New(agent.Config{
		Common: s.serving(listen), Name: name, ChassisID: fmt.Sprintf("02:00:00:00:00:%02x", name[0]),
		Simulation: hardware.Simulation{Network: s.fabric.Machine(name), Probe: load.New(load.Shape{CPUs: 4}, 0)},
	})
	if err != nil {
		s.Fatal(err)
	}
	return rackvane.Target{Address: a.Addr("gnmi")}, fixture.Run(s, a.Run)
}

type server struct {
	*collector.Collector
	*southbound.Client
	stop func()
}

func (s *site) start(build func(collector.Config) (*collector.Collector, error), cfg collector.Config) server {
	s.Helper()
	c, err := build(cfg)
	if err != nil {
		s.Fatal(err)
	}
	stop := fixture.Run(s, c.Run)
	client, err := southbound.NewClient(southbound.Config{TLS: s.identity}, rackvane.Target{Address: c.Addr("gnmi")})
	if err != nil {
		s.Fatal(err)
	}
	s.Cleanup(func() { client.Close() })
	return server{Collector: c, Client: client, stop: stop}
}

// expect waits for the nodes, links and targets, as sorted words.
func (s *site) expect(from server, want string) {
	s.Helper()
	testenv.Eventually(s, func() error {
		snapshot, err := from.Fetch(s.Context(), southbound.Query{})
		if got := summary(snapshot); err == nil && got != want {
			err = fmt.Errorf("got %q, want %q", got, want)
		}
		return err
	})
}

func summary(s *mib.Snapshot) string {
	var words []string
	names := map[string]string{}
	for n := range mib.All[*yang.TopologyNode](s) {
		names[n.GetId()] = n.GetName()
		word := n.GetName() + "@" + n.GetDomain()
		if n.Source == yang.NodeSourceNeighbor {
			word += "(heard)"
		}
		if n.GetStale() {
			word += "(stale)"
		}
		words = append(words, word)
	}
	for l := range mib.All[*yang.TopologyLink](s) {
		words = append(words, names[l.GetANode()]+"-"+names[l.GetBNode()])
	}
	for t := range mib.All[*yang.TopologyTarget](s) {
		words = append(words, t.Origin.String()+":"+t.State.String())
	}
	slices.Sort(words)
	return strings.Join(words, " ")
}

func TestAReconnectLeavesNoGhost(t *testing.T) {
	s := newSite(t)
	s.plug("a", "b")
	s.agent("b", "")
	a, stop := s.agent("a", "")
	east := s.start(collector.New, collector.Config{Common: s.serving(""), Domain: "east", Targets: []rackvane.Target{a}})
	s.expect(east, "a-b a@east b@east(heard) settings:fresh")
	own, err := east.Fetch(t.Context(), southbound.Query{Node: "a"})
	if err != nil || mib.Get(own, &yang.ComputeLocal{}).GetName() != "a" {
		t.Errorf("a's own tree: %v", err)
	}

	stop()
	s.expect(east, "a-b a@east(stale) b@east(heard)(stale) settings:failed")
	s.fabric.Pull(wires.End{Machine: "a", Port: "to-b"})
	s.agent("a", a.Address)
	s.expect(east, "a@east settings:fresh")
}

func TestASilentTargetIsForgotten(t *testing.T) {
	s := newSite(t)
	a, stop := s.agent("a", "")
	east := s.start(collector.New, collector.Config{Common: s.serving(""), Domain: "east", Targets: []rackvane.Target{a}, ForgetAfter: 100 * time.Millisecond})
	s.expect(east, "a@east settings:fresh")
	stop()
	s.expect(east, "settings:failed")
}

func TestTargetsChangeWhileRunning(t *testing.T) {
	s := newSite(t)
	a, _ := s.agent("a", "")
	b, _ := s.agent("b", "")
	cfg := collector.Config{Common: s.serving(""), Domain: "east", Targets: []rackvane.Target{a}}
	east := s.start(collector.New, cfg)
	write := func(verb mib.Verb, address string) error {
		return east.Edit(t.Context(), mib.Edit{Ops: []mib.Op{verb.Op(&yang.TopologyAddedTarget{Address: &address, Protocol: yang.TargetProtocolGnmi})}})
	}
	if err := write(mib.Merge, "no port"); !errors.Is(err, mib.ErrInvalid) {
		t.Errorf("a bad address: got %v", err)
	}
	if err := write(mib.Merge, b.Address); err != nil {
		t.Fatal(err)
	}
	s.expect(east, "a@east added:fresh b@east settings:fresh")

	cfg.Targets = []rackvane.Target{{Address: "no port"}}
	if err := east.Reload(cfg); err == nil {
		t.Error("a bad address was reloaded")
	}
	s.expect(east, "a@east added:fresh b@east settings:fresh")
	cfg.Targets = nil
	if err := east.Reload(cfg); err != nil {
		t.Fatal(err)
	}
	s.expect(east, "added:fresh b@east")
	if _, err := east.Fetch(t.Context(), southbound.Query{Node: "a"}); err == nil {
		t.Error("a removed target's tree is still served")
	}

	east.stop()
	east = s.start(collector.New, cfg)
	s.expect(east, "added:fresh b@east")
	if err := write(mib.Remove, b.Address); err != nil {
		t.Fatal(err)
	}
	s.expect(east, "")
}

func TestDiscoveryStaysInsideAllow(t *testing.T) {
	s := newSite(t)
	forbidden, err := net.Listen("tcp", "127.0.9.1:0")
	if err != nil {
		t.Skipf("this system has only one loopback address: %v", err)
	}
	defer forbidden.Close()
	var dialled atomic.Bool
	go func() {
		if _, err := forbidden.Accept(); err == nil {
			dialled.Store(true)
		}
	}()
	port := netip.MustParseAddrPort(forbidden.Addr().String()).Port()

	s.plug("a", "b")
	s.plug("b", "c")
	s.plug("a", "x")
	s.fabric.Machine("x").SetManagement(netip.MustParseAddr("127.0.9.1"))
	s.agent("x", "")
	var seeds []rackvane.Target
	for i, name := range []string{"a", "b", "c"} {
		address := netip.AddrFrom4([4]byte{127, 0, 8, byte(i + 1)})
		s.fabric.Machine(name).SetManagement(address)
		target, _ := s.agent(name, netip.AddrPortFrom(address, port).String())
		seeds = append(seeds, target)
	}

	cfg := collector.Config{Common: s.serving(""), Domain: "d", Targets: seeds[:1]}
	east := s.start(collector.New, cfg)
	s.expect(east, "a-b a-x a@d b@d(heard) settings:fresh x@d(heard)")

	cfg.Discovery.Allow = []rackvane.DiscoveryRule{{Prefix: "127.0.8.0/24", Port: port}}
	if err := east.Reload(cfg); err != nil {
		t.Fatal(err)
	}
	s.expect(east, "a-b a-x a@d b-c b@d c@d discovered:fresh discovered:fresh settings:fresh x@d(heard)")
	heard, err := east.Fetch(t.Context(), southbound.Query{Node: "a"})
	if err != nil || !slices.ContainsFunc(slices.Collect(mib.All[*yang.ComputeRemote](heard)), func(r *yang.ComputeRemote) bool {
		return r.GetManagementAddress() == "127.0.9.1"
	}) {
		t.Errorf("x did not advertise the forbidden address: %v", err)
	}

	testenv.Eventually(t, func() error {
		own, err := east.Fetch(t.Context(), southbound.Query{})
		left := slices.Collect(mib.All[*yang.TopologyUndiscovered](own))
		if len(left) != 1 || left[0].GetAddresses() != "127.0.9.1" || left[0].Reason != yang.UndiscoveredReasonNotAllowed {
			return fmt.Errorf("%d neighbours are undiscovered, want x alone (%w)", len(left), err)
		}
		return nil
	})

	cfg.Targets = nil
	if err := east.Reload(cfg); err != nil {
		t.Fatal(err)
	}
	s.expect(east, "")
	if dialled.Load() {
		t.Error("an address outside allow was dialled")
	}
}

func TestControllersStackAndALostDomainGoesStale(t *testing.T) {
	s := newSite(t)
	s.plug("a", "b")
	var west server
	middle := collector.Config{Common: s.serving("")}
	for name, domain := range map[string]string{"a": "east", "b": "west"} {
		target, _ := s.agent(name, "")
		c := s.start(collector.New, collector.Config{Common: s.serving(""), Targets: []rackvane.Target{target}})
		middle.Domains = append(middle.Domains, rackvane.Domain{Name: domain, Target: rackvane.Target{Address: c.Addr("gnmi")}})
		if domain == "west" {
			west = c
		}
	}
	lower := rackvane.Target{Address: s.start(collector.NewController, middle).Addr("gnmi")}
	top := s.start(collector.NewController, collector.Config{Common: s.serving(""), Domains: []rackvane.Domain{{Name: "region", Target: lower}}})
	s.expect(top, "a-b a@east b@west settings:fresh")
	west.stop()
	s.expect(top, "a-b a@east b@west(stale) settings:fresh")
}
