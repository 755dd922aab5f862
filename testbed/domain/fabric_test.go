package domain_test

import (
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"testing"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/agent"
	"github.com/rackvane/rackvane/collector"
	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/machine/hardware"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/testbed/internal/load"
	"github.com/rackvane/rackvane/yang"
)

// machine starts an agent with 4 CPUs, as a host and a Linux switch both have.
func (s *site) machine(name string, gpus int, pool rackvane.AgentPool) rackvane.Target {
	s.Helper()
	id := crc32.ChecksumIEEE([]byte(name))
	a, err := agent.New(agent.Config{
		Common:     s.serving(""),
		Name:       name,
		ChassisID:  fmt.Sprintf("02:00:00:%02x:%02x:%02x", byte(id>>16), byte(id>>8), byte(id)),
		Simulation: hardware.Simulation{Network: s.fabric.Machine(name), Probe: load.New(load.Shape{CPUs: 4, GPUs: gpus}, 0)},
		Pool:       pool,
	})
	if err != nil {
		s.Fatal(err)
	}

	s.stopMachine[name] = fixture.Run(s, a.Run)
	return rackvane.Target{Address: a.Addr("gnmi")}
}

// await waits until describe gives what is wanted of a server's own tree.
func (s *site) await(from server, want string, describe func(*mib.Snapshot) string) {
	s.Helper()
	testenv.Eventually(s, func() error {
		snapshot, err := from.Fetch(s.Context(), southbound.Query{})
		if got := describe(snapshot); err == nil && got != want {
			err = fmt.Errorf("got %q, want %q", got, want)
		}
		return err
	})
}

// chainedPool starts a domain in which gpu01 is three links from the lender mid,
// and four from the lender far. Both the management network and the host bridge
// would bring far within two. Every switch runs the agent.
func (s *site) chainedPool() (east, top server) {
	for _, cable := range []string{
		"gpu01 leaf1", "bridge leaf1", "leaf1 leaf2", "mid leaf2", "gpu02 leaf2", "leaf2 leaf3", "far leaf3", "gpu03 leaf3",
		"gpu01 oob1", "far oob1", "gpu01 bridge", "bridge far",
	} {
		a, b, _ := strings.Cut(cable, " ")
		s.plug(a, b)
	}

	lender := rackvane.AgentPool{Devices: []rackvane.PoolDevice{{Name: "acc", Backend: "simulated", Kind: "ai", Entities: 2}}}
	targets := []rackvane.Target{s.machine("gpu01", 1, rackvane.AgentPool{Host: true}), s.machine("mid", 1, lender), s.machine("far", 1, lender)}
	for name, gpus := range map[string]int{"gpu02": 1, "gpu03": 1, "bridge": 1, "leaf1": 0, "leaf2": 0, "leaf3": 0, "oob1": 0} {
		targets = append(targets, s.machine(name, gpus, rackvane.AgentPool{}))
	}

	east = s.start(collector.New, collector.Config{Common: s.serving(""), Domain: "east", Targets: targets})
	top = s.start(collector.NewController, collector.Config{
		Common:  s.serving(""),
		Domains: []rackvane.Domain{{Name: "east", Target: rackvane.Target{Address: east.Addr("gnmi")}}},
	})

	for _, role := range []server{east, top} {
		s.await(role, "switches [leaf1 leaf2 leaf3 oob1], 10 of 12 links work, 2400 CPU, 6 hosts on 1 segment, 4 entities", outline)
	}
	return east, top
}

func outline(s *mib.Snapshot) string {
	f := fabric.Read(s)
	var switches []string
	for n := range mib.All[*yang.TopologyNode](s) {
		if n.Role == yang.NodeRoleSwitch {
			switches = append(switches, n.GetName())
		}
	}
	slices.Sort(switches)

	working := 0
	for _, link := range f.Links {
		if link.Medium == yang.LinkMediumEthernet && link.GetNetwork() == fabric.Ethernet {
			working++
		}
	}

	segments := map[string]bool{}
	for row := range mib.All[*yang.TopologyAttachment](s) {
		segments[row.GetSegment()] = true
	}

	return fmt.Sprintf("switches %v, %d of %d links work, %d CPU, %d hosts on %d segment, %d entities",
		switches, working, len(f.Links), mib.Get(s, &yang.TopologyTotals{}).GetGeneralMax(),
		s.Len(yang.TableFor[*yang.TopologyAttachment]()), len(segments), s.Len(yang.TableFor[*yang.PoolEntity]()))
}

func lenders(s *mib.Snapshot) string {
	var nodes []string
	for entity := range mib.All[*yang.PoolEntity](s) {
		if entity.State == yang.EntityStateActive {
			nodes = append(nodes, entity.GetNode())
		}
	}
	slices.Sort(nodes)
	return strings.Join(nodes, " ")
}

func (s *site) write(to server, row yang.Row) error {
	return to.Edit(s.Context(), mib.Edit{Ops: []mib.Op{mib.Overwrite.Op(row)}})
}

func TestNearestGoesOnlyWhereWorkCan(t *testing.T) {
	s := newSite(t)
	east, _ := s.chainedPool()

	if err := s.write(east, grant.Need{ID: "r", Kind: yang.PoolKindAi, Count: 2}.Row("gpu01")); err != nil {
		t.Fatal(err)
	}
	s.await(east, "mid mid", lenders)
}

func TestOneRuleForNamesInEveryRole(t *testing.T) {
	s := newSite(t)
	east, top := s.chainedPool()
	quota := func(host string) yang.Row {
		return &yang.PoolQuota{Host: &host, Kind: yang.PoolKindAi, Limit: new(uint32(1))}
	}
	request := func(id, host string) yang.Row { return grant.Need{ID: id, Kind: yang.PoolKindAi, Count: 1}.Row(host) }

	for _, step := range []struct {
		to   server
		row  yang.Row
		want error
	}{
		{to: top, row: quota("GPU01.example.net")},
		{to: east, row: quota("gpu01"), want: mib.ErrConflict},
		{to: top, row: request("first", "GPU01")},
		{to: east, row: request("first", "gpu01.example.net")},
		{to: top, row: request("second", "gpu01.example.net"), want: mib.ErrExhausted},
		{to: top, row: request("second", "gpu1"), want: mib.ErrInvalid},
	} {
		if err := s.write(step.to, step.row); !errors.Is(err, step.want) {
			t.Errorf("%s: got %v, want %v", fixture.Describe(step.row), err, step.want)
		}
	}

	own, err := east.Fetch(t.Context(), southbound.Query{Node: "GPU01.example.net"})
	if err != nil || mib.Get(own, &yang.ComputeLocal{}).GetName() != "gpu01" {
		t.Errorf("as a gNMI target: %v", err)
	}
}
