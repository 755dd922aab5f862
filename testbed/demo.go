// Package testbed runs the demo: two small rail-optimised domains and a controller,
// from the real agent and collector code. Real LLDP frames cross in-memory wires,
// and gNMI and SNMP use loopback. One node is this machine; the rest are simulated.
//
// It is a layer of this module and no public API: it may change in any release.
package testbed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/agent"
	"github.com/rackvane/rackvane/collector"
	"github.com/rackvane/rackvane/internal/fabric/health"
	"github.com/rackvane/rackvane/internal/machine/hardware"
	"github.com/rackvane/rackvane/internal/process/pki"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/testbed/internal/load"
	"github.com/rackvane/rackvane/testbed/internal/wires"
	"github.com/rackvane/rackvane/yang"
)

const (
	anyLoopbackPort = "127.0.0.1:0"
	community       = "demo"
	year            = 365 * 24 * time.Hour
)

// Config holds the demo's settings.
type Config struct {
	// StateDir is the folder for certificates and for each role's state.
	StateDir string
	// Log defaults to slog.Default().
	Log *slog.Logger
	// Ready is called once, when the controller has the whole topology.
	Ready func(Access) error
	// Faults is told of each simulated fault, and of its end. The first comes a while
	// after Ready has returned. Without it there are none.
	Faults func(story string)
	// PagePort is the port of the controller's page, and those of the collectors' follow
	// it. Where one is taken, it is tried again ten higher. Zero stands for any.
	PagePort uint16
}

// Access is the way in to a running demo.
type Access struct {
	// TLS is the identity of an admin of every role.
	TLS rackvane.TLS
	// Community is for SNMPv2c.
	Community  string
	Controller Server
	Collectors []Server
	// Agent is that of this machine.
	Agent Server
}

// A Server is where a role listens. A protocol that is off has no address.
type Server struct{ Name, GNMI, SNMP, HTTP string }

type role interface {
	Addr(protocol string) string
	Run(context.Context) error
}

type demo struct {
	Config
	fabric          wires.Fabric
	machines        map[string]*load.Machine
	identity, admin rackvane.TLS
	tasks           *errgroup.Group
}

// Run runs the demo until ctx ends.
func Run(ctx context.Context, cfg Config) error { return newDemo(cfg).serve(ctx) }

func newDemo(cfg Config) *demo {
	cfg.Log = cmp.Or(cfg.Log, slog.Default())
	d := &demo{Config: cfg, machines: map[string]*load.Machine{}}
	for i, n := range nodes {
		d.machines[n.name] = load.New(n.shape, uint64(i))
	}
	return d
}

func (d *demo) serve(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	tasks, running := errgroup.WithContext(ctx)
	d.tasks = tasks
	access, err := d.start(running)
	if err == nil {
		err = d.awaitTopology(running, access.Controller)
	}

	switch {
	case running.Err() != nil:
		err = nil // Either ctx has ended, or a task will say what failed.
	case err == nil && d.Ready != nil:
		err = d.Ready(access)
	}

	if err != nil {
		cancel()
	}
	if d.Faults != nil {
		d.playFaults(running)
	}
	return errors.Join(err, tasks.Wait())
}

func (d *demo) start(ctx context.Context) (access Access, err error) {
	if err := d.makeCertificates(); err != nil {
		return Access{}, err
	}
	for _, cable := range cables() {
		d.fabric.Plug(cable[0], cable[1])
	}
	access = Access{TLS: d.admin, Community: community}

	targets := map[string][]rackvane.Target{}
	for i, n := range nodes {
		running, err := agent.New(d.agentConfig(i, n))
		if err != nil {
			return Access{}, fmt.Errorf("%s: %w", n.name, err)
		}

		server := d.run(ctx, n.name, running)
		if !n.unlisted {
			targets[n.domain] = append(targets[n.domain], rackvane.Target{Address: server.GNMI})
		}
		if n.name == thisMachine {
			access.Agent = server
		}
	}

	top := collector.Config{Common: d.serving("controller"), CrossLinks: []rackvane.Link{listedLink}}
	for i, name := range domains {
		cfg := collector.Config{Common: d.serving(name), Domain: name, Targets: targets[name]}
		running, err := d.withPage(1+i, cfg, collector.New)
		if err != nil {
			return Access{}, fmt.Errorf("%s: %w", name, err)
		}
		server := d.run(ctx, name, running)
		access.Collectors = append(access.Collectors, server)
		top.Domains = append(top.Domains, rackvane.Domain{Name: name, Target: rackvane.Target{Address: server.GNMI}})
	}

	running, err := d.withPage(0, top, collector.NewController)
	if err != nil {
		return Access{}, fmt.Errorf("controller: %w", err)
	}
	access.Controller = d.run(ctx, "controller", running)
	return access, nil
}

// withPage makes a role whose page is at the same port in every run, so that a
// browser's tab outlives a restart. Several demos may run at once.
func (d *demo) withPage(offset int, cfg collector.Config, newRole func(collector.Config) (*collector.Collector, error)) (role, error) {
	const step, tries = 10, 20
	for try := 0; try < tries && d.PagePort != 0; try++ {
		cfg.HTTP.Listen = fmt.Sprint("127.0.0.1:", int(d.PagePort)+try*step+offset)
		running, err := newRole(cfg)
		if !errors.Is(err, syscall.EADDRINUSE) {
			return running, err
		}
	}

	cfg.HTTP.Listen = anyLoopbackPort
	return newRole(cfg)
}

func (d *demo) makeCertificates() error {
	authority, err := pki.Open(filepath.Join(d.StateDir, "pki"))
	if err != nil {
		return err
	}
	if d.identity, err = authority.Issue("rackvane", nil, year); err != nil {
		return err
	}
	d.admin, err = authority.Issue("admin", nil, year)
	return err
}

func (d *demo) run(ctx context.Context, name string, r role) Server {
	d.tasks.Go(func() error { return r.Run(ctx) })
	return Server{Name: name, GNMI: r.Addr("gnmi"), SNMP: r.Addr("snmp"), HTTP: r.Addr("http")}
}

// serving returns the settings that all of the demo's roles share.
func (d *demo) serving(name string) rackvane.Common {
	return rackvane.Common{
		StateDir: filepath.Join(d.StateDir, "roles", name),
		TLS:      d.identity,
		Users:    []rackvane.User{{Name: "rackvane", Role: "admin"}, {Name: "admin", Role: "admin"}},
		GNMI:     rackvane.GNMI{Listen: anyLoopbackPort},
		SNMP:     rackvane.SNMP{Listen: anyLoopbackPort, Community: community},
		Log:      d.Log.With("role", name),
	}
}

func (d *demo) agentConfig(index int, n node) agent.Config {
	cfg := agent.Config{
		Common:     d.serving(n.name),
		Name:       n.name,
		ChassisID:  fmt.Sprintf("02:00:00:00:00:%02x", index+1),
		Simulation: hardware.Simulation{Network: d.fabric.Machine(n.name)},
		Compute:    rackvane.Compute{Offer: new(!n.reserved), Interval: 2 * time.Second},
		Pool:       n.pool,
	}

	if n.name != thisMachine {
		cfg.Simulation.Probe = d.machines[n.name]
		cfg.QPCache.Kernel = new(false)
	}
	if n.busyNIC {
		nic := rackvane.NIC{Name: "sim0", Driver: "simulated"}
		if d.Faults == nil {
			nic.LoadPeriod = year // Its overload is a finding too.
		}
		cfg.QPCache.NICs = []rackvane.NIC{nic}
	}
	return cfg
}

func (d *demo) awaitTopology(ctx context.Context, controller Server) error {
	client, err := southbound.NewClient(southbound.Config{TLS: d.admin, Log: d.Log}, rackvane.Target{Address: controller.GNMI})
	if err != nil {
		return err
	}
	defer client.Close()

	following, done := context.WithCancel(ctx)
	defer done()
	err = client.Follow(following, southbound.Query{}, func(s *mib.Snapshot) {
		if complete(s) && judged(s) {
			done()
		}
	})
	if following.Err() != nil {
		return nil
	}
	return err
}

// judged reports whether the findings that are part of every start have gone.
func judged(s *mib.Snapshot) bool {
	for row := range mib.All[*yang.TopologyFinding](s) {
		if health.KindOf(row.GetKind()).Passing {
			return false
		}
	}
	return mib.Get(s, &yang.TopologyHealth{}) != nil
}

// complete reports whether every listed node has spoken for itself and found its group, and every
// cable has been seen from each of its listed ends.
func complete(s *mib.Snapshot) bool {
	unlisted, unlistedCables, heard, oneSided := 0, 0, 0, 0
	for _, n := range nodes {
		if n.unlisted {
			unlisted++
			unlistedCables += len(n.rails)
		}
	}

	for row := range mib.All[*yang.TopologyNode](s) {
		if row.Source != yang.NodeSourceSelf {
			heard++
		}
	}
	for row := range mib.All[*yang.TopologyLink](s) {
		if row.SeenBy == yang.LinkWitnessA || row.SeenBy == yang.LinkWitnessB {
			oneSided++
		}
	}

	placed := 0
	for row := range mib.All[*yang.TopologyPosition](s) {
		if row.Group != nil {
			placed++
		}
	}

	return s.Len(yang.TableFor[*yang.TopologyNode]()) == len(nodes) && placed == len(nodes) && heard == unlisted &&
		s.Len(yang.TableFor[*yang.TopologyLink]()) == len(cables())+1 && oneSided == unlistedCables
}
