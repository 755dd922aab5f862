package netconf_test

import (
	"context"
	"errors"
	"fmt"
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
	"github.com/rackvane/rackvane/testbed/internal/wires"
	"github.com/rackvane/rackvane/yang"
)

const (
	community   = "lab"
	awkwardName = "</name><gpu a=\"é東\">&]]>]]>\x01\x1b[2J"
)

var protocols = []string{"gnmi", "snmp", "netconf"}

// A lab is real agents and collectors on simulated cables, each serving every protocol.
type lab struct {
	t      *testing.T
	tls    rackvane.TLS
	fabric wires.Fabric
	agents int
}

type role interface{ Addr(protocol string) string }

func newLab(t *testing.T) *lab {
	t.Parallel()
	return &lab{t: t, tls: fixture.Certificates(t)("admin")}
}

func (l *lab) northbound() rackvane.Common {
	cfg := rackvane.Common{StateDir: l.t.TempDir(), Log: quiet, TLS: l.tls}
	cfg.Users = []rackvane.User{{Name: "admin", Role: "admin", Password: password}, {Name: "nms", Password: password}}
	cfg.GNMI.Listen, cfg.NETCONF.Listen, cfg.SNMP.Listen, cfg.SNMP.Community = anyPort, anyPort, anyPort, community
	return cfg
}

// agent starts a simulated node, which without GPUs is a switch.
func (l *lab) agent(name string, gpus int, options ...func(*agent.Config)) role {
	l.agents++
	cfg := agent.Config{Common: l.northbound(), Name: name, ChassisID: fmt.Sprintf("02:00:00:00:00:%02x", l.agents)}
	cfg.Simulation.Network, cfg.QPCache.Kernel = l.fabric.Machine(name), new(false)
	cfg.Simulation.Probe = hardware.ProbeFunc(func(context.Context) ([]hardware.Device, error) { return nil, nil })
	if gpus > 0 {
		cfg.Compute.Graphics = rackvane.Amount{Max: new(100 * gpus), Remaining: new(50 * gpus)}
	}
	for _, option := range options {
		option(&cfg)
	}
	a, err := agent.New(cfg)
	must(l.t, err)
	fixture.Run(l.t, a.Run)
	return a
}

func targetOf(r role, protocol string) rackvane.Target {
	switch protocol {
	case "netconf":
		return netconfTarget(r.Addr(protocol), "admin")
	case "snmp":
		return rackvane.Target{Address: r.Addr(protocol), Protocol: protocol, Community: community}
	}
	return rackvane.Target{Address: r.Addr(protocol)}
}

func (l *lab) collector(domain, protocol string, agents []role, options ...func(*collector.Config)) role {
	cfg := collector.Config{Common: l.northbound(), Domain: domain, PollInterval: 500 * time.Millisecond}
	for _, a := range agents {
		cfg.Targets = append(cfg.Targets, targetOf(a, protocol))
	}
	for _, option := range options {
		option(&cfg)
	}
	c, err := collector.New(cfg)
	must(l.t, err)
	fixture.Run(l.t, c.Run)
	return c
}

func (l *lab) client(r role, protocol string) *southbound.Client {
	return newClientWith(l.t, southbound.Config{TLS: l.tls}, targetOf(r, protocol))
}

// await waits until a role's own tree, read over gNMI, passes a check.
func (l *lab) await(r role, check func(*mib.Snapshot) error) {
	l.t.Helper()
	m := follow(l.t, l.client(r, "gnmi"))
	testenv.Eventually(l.t, func() error { return check(m.last.Load()) })
}

// rack starts two GPU nodes, cabled to a switch and to each other.
func (l *lab) rack() []role {
	agents := []role{l.agent("gpu01", 8), l.agent(awkwardName, 4), l.agent("leaf1", 0)}
	l.plug("gpu01", "eth0", "leaf1", "swp1")
	l.plug(awkwardName, "eth0", "leaf1", "swp2")
	l.plug("gpu01", "eth1", awkwardName, "eth1")
	return agents
}

func (l *lab) plug(a, aPort, b, bPort string) {
	l.fabric.Plug(wires.End{Machine: a, Port: aPort}, wires.End{Machine: b, Port: bPort})
}

// settled checks for the rack's nodes and GPUs, and for so many links that both ends see.
func settled(links int) func(*mib.Snapshot) error {
	return func(s *mib.Snapshot) error {
		totals, agreed := mib.Get(s, &yang.TopologyTotals{}), 0
		for link := range mib.All[*yang.TopologyLink](s) {
			if link.GetSeenBy() == yang.LinkWitnessBoth {
				agreed++
			}
		}
		if totals.GetNodes() != 3 || totals.GetGraphicsMax() != 1200 || totals.GetLinks() != uint32(links) || agreed != links {
			return fmt.Errorf("%d nodes, GPUs %d, %d links, %d seen by both ends", totals.GetNodes(), totals.GetGraphicsMax(), totals.GetLinks(), agreed)
		}
		return nil
	}
}

// topologyOf returns /topology without the targets, which tell of the protocol,
// and without the history and the times of losses, which tell of timing.
func topologyOf(s *mib.Snapshot) *mib.Snapshot {
	txn := s.Begin()
	for table := range yang.Tables() {
		if table.Module.Root != "topology" || table.Name == "target" || table.Name == "built-target" || table.Name == "change" {
			txn.Clear(table)
		}
	}

	for link := range mib.All[*yang.TopologyLostLink](s) {
		timeless := *link
		timeless.Since = nil
		txn.Put(&timeless)
	}
	for finding := range mib.All[*yang.TopologyFinding](s) {
		timeless := *finding
		timeless.Since = nil
		txn.Put(&timeless)
	}
	return txn.Snapshot()
}

// TestEveryProtocolGivesTheSameTopology reads one fabric by three collectors,
// one for each protocol, and each of those over all three.
func TestEveryProtocolGivesTheSameTopology(t *testing.T) {
	l := newLab(t)
	agents := l.rack()
	var collectors []role
	readers := map[string]*southbound.Client{}
	for _, south := range protocols {
		collectors = append(collectors, l.collector("east", south, agents))
		for _, north := range protocols {
			readers[south+" then "+north] = l.client(collectors[len(collectors)-1], north)
		}
	}
	compare := func(links int) {
		for _, c := range collectors {
			l.await(c, settled(links))
		}
		testenv.Eventually(t, func() error {
			want, err := readers["gnmi then gnmi"].Fetch(t.Context(), southbound.Query{})
			for route, reader := range readers {
				got, failure := reader.Fetch(t.Context(), southbound.Query{})
				if err = errors.Join(err, failure, fixture.Same(topologyOf(want), topologyOf(got))); err != nil {
					return fmt.Errorf("%s: %w", route, err)
				}
			}
			return nil
		})
	}
	compare(3)
	l.fabric.Pull(wires.End{Machine: "gpu01", Port: "eth1"})
	compare(2)
}

func TestSwapPolicyTravelsOverNETCONF(t *testing.T) {
	l := newLab(t)
	a := l.agent("gpu01", 8, func(cfg *agent.Config) { cfg.QPCache.NICs = []rackvane.NIC{{Name: "sim0", Driver: "simulated"}} })
	c := l.collector("east", "netconf", []role{a}, func(cfg *collector.Config) {
		cfg.QPCache = rackvane.QPPolicy{Threshold: new(uint32(1234)), Mode: "swap"}
	})
	for _, r := range []role{a, c} {
		l.await(r, func(s *mib.Snapshot) error {
			nic := mib.Get(s, &yang.QpCacheNic{Node: new("02:00:00:00:00:01"), Name: new("sim0")})
			if nic.GetThreshold() != 1234 || nic.GetMode() != yang.QpModeSwap {
				return fmt.Errorf("threshold %d, mode %v", nic.GetThreshold(), nic.GetMode())
			}
			return nil
		})
	}
}
