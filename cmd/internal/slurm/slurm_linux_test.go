package slurm

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/agent"
	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/collector"
	"github.com/rackvane/rackvane/internal/machine/hardware"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/northbound"
	"github.com/rackvane/rackvane/yang"
)

// A machine has eight idle GPUs, of which one can fail.
type machine struct{ broken atomic.Bool }

func (m *machine) Measure(context.Context) (devices []hardware.Device, _ error) {
	for i := range 8 {
		gpu := hardware.Device{Name: fmt.Sprint("gpu", i), Class: hardware.Graphics, Model: "H100", Max: 100, Remaining: 100}
		if i == 0 && m.broken.Load() {
			gpu.Fault = "fell off the bus"
		}
		devices = append(devices, gpu)
	}
	return devices, nil
}

func (r *rig) start(build func(collector.Config) (*collector.Collector, error), cfg collector.Config) (address string, stop func()) {
	c, err := build(cfg)
	if err != nil {
		r.Fatal(err)
	}
	return c.Addr("gnmi"), fixture.Run(r, c.Run)
}

func TestSlurmAndTheCollectorKnowEachOther(t *testing.T) {
	r := newRig(t, "gpu[1-4]", 2, 2)
	if r == nil {
		return
	}

	var machines [5]machine
	domain := collector.Config{Common: r.serving(), Domain: "east"}
	domain.GNMI.Listen = "127.0.0.1:9340"
	for i := 1; i <= 4; i++ {
		a, err := agent.New(agent.Config{
			Common: r.serving(), Name: fmt.Sprintf("gpu%d.example.net", i), ChassisID: fmt.Sprint("02:00:00:00:00:0", i),
			LLDP: rackvane.LLDP{Mode: "off"}, Compute: rackvane.Compute{Interval: 100 * time.Millisecond}, Simulation: hardware.Simulation{Probe: &machines[i]},
		})
		if err != nil {
			t.Fatal(err)
		}
		fixture.Run(t, a.Run)
		domain.Targets = append(domain.Targets, rackvane.Target{Address: a.Addr("gnmi")})
	}
	address, stop := r.start(collector.New, domain)
	above, _ := r.start(collector.NewController, collector.Config{
		Common: r.serving(), Domains: []rackvane.Domain{{Name: "east", Target: rackvane.Target{Address: address}}},
	})
	controller := r.dial(above, "admin")
	r.adapt(address, new(Cluster))

	// A job's GPUs are not placed, by the collector or by the controller.
	r.slurm("salloc", "--no-shell", "--immediate=10", "--gres=gpu:2", "--nodelist=gpu1", "--comment=x\nJobId=2 y")
	r.slurm("salloc", "--no-shell", "--immediate=10", "--gres=gpu:5", "--nodelist=gpu[1-2]", "--nodes=2", "--partition=hidden")
	r.until("Name:gpu1 Jobs:[{ID:1 GPUs:2 CPUs:1} {ID:2 GPUs:5 CPUs:1}] GPUs:8 CPUs:8 ", shown(r, controller, api.SyncShow{}))
	r.until("12 GPUs short, with 20 whole and free", shown(r, r.server, api.Place{GPUs: 32}))
	r.until("12 GPUs short, with 20 whole and free", shown(r, controller, api.Place{GPUs: 32}))
	r.until("Jobs:[{Scheduler:slurm ID:2 Lost:[gpu2]", shown(r, controller, api.Impact{Node: "gpu2"}))

	// A fault drains its node. The collector's absence changes nothing, and it comes back knowing the jobs.
	machines[3].broken.Store(true)
	r.until("[gpu3 rackvane: fault gpu3.example.net: ", r.drains)
	stop()
	if err := r.round(); !errors.Is(err, api.ErrUnreachable) {
		t.Fatalf("without a collector: %v", err)
	}
	r.start(collector.New, domain)
	r.save("writes", "")
	r.until("Fitness:unfit", shown(r, r.server, api.SyncShow{}))
	r.until("with 12 whole and free", shown(r, r.server, api.Place{GPUs: 32}))
	r.wantWrites("")
	machines[3].broken.Store(false)
	r.until("[]", r.drains)

	// Maintenance drains too.
	if _, err := r.admin.StartMaintenance(t.Context(), api.MaintenanceStart{Nodes: "gpu2", For: time.Hour, Reason: "new fans"}); err != nil {
		t.Fatal(err)
	}
	r.until("[gpu2 rackvane: maintenance: new fans]", r.drains)
	if _, err := r.admin.EndMaintenance(t.Context(), api.MaintenanceEnd{Nodes: "gpu2"}); err != nil {
		t.Fatal(err)
	}
	r.until("[]", r.drains)

	// A fault everywhere stops at the cap, and a drain by hand outlasts it.
	r.slurm("scontrol", "update", "NodeName=gpu1", "State=DRAIN", "Reason=by hand")
	for i := range machines {
		machines[i].broken.Store(true)
	}
	r.until("leaves in service 2 nodes", shown(r, controller, api.CheckHealth{}))
	if got := r.drains(); strings.Count(got, "rackvane") != 1 || !strings.Contains(got, "gpu1 by hand") {
		t.Errorf("drained: %s", got)
	}
	for i := range machines {
		machines[i].broken.Store(false)
	}
	r.until("[gpu1 by hand]", r.drains)
	r.until("too-many-unfit:0", shown(r, controller, api.CheckHealth{}))
}

func TestOfAThousandNodesOnlyTheSickOneIsWritten(t *testing.T) {
	r := newRig(t, "gpu[0001-1000]", 10, 100)
	if r == nil {
		return
	}

	// The fabric lacks the last node.
	var cables []string
	for i := 1; i < 1000; i++ {
		cables = append(cables, fmt.Sprintf("gpu%04d:eth0 leaf%d:%d", i, i/50, i))
		if i%50 == 1 {
			cables = append(cables, fmt.Sprintf("leaf%d:up spine:%d", i/50, i))
		}
	}
	var domain mib.Store
	domain.Publish(mib.Self, fixture.Topology(cables...))
	below, err := northbound.New(r.serving(), northbound.Source{Role: "collector", Store: &domain})
	if err != nil {
		t.Fatal(err)
	}
	fixture.Run(t, below.Run)
	address, _ := r.start(collector.NewController, collector.Config{
		Common: r.serving(), Domains: []rackvane.Domain{{Name: "east", Target: rackvane.Target{Address: below.Addr("gnmi")}}},
	})

	startAdapter := func() {
		topology := NewTopology(filepath.Join(r.dir, "topology.conf"), slog.New(slog.DiscardHandler))
		r.adapt(address, &Cluster{Topology: topology})
		server := r.server
		fixture.Run(t, func(ctx context.Context) error {
			topology.Follow(ctx, server, api.ExportSlurm{})
			return nil
		})
		r.until("SwitchName=spine", func() string { return topology.inForce })
	}

	startAdapter()
	r.wantWrites("reconfigure\n")
	loaded := r.slurm("scontrol", "show", "topology")
	for _, part := range []string{"Nodes=gpu[0050-0099]\n", "Nodes=gpu1000\n", "Nodes=gpu[0001-1000] Switches="} {
		if !strings.Contains(loaded, part) {
			t.Errorf("Slurm's tree lacks %q:\n%s", part, loaded)
		}
	}
	if kept := r.read("topology.conf" + backupSuffix); !strings.Contains(kept, "by-hand") {
		t.Errorf("the copy of the first file has %q", kept)
	}

	startAdapter()
	r.wantWrites("")

	domain.Update(func(txn *mib.Txn) {
		txn.Put(&yang.TopologyFinding{
			Id: new("0000000000000001"), Kind: new("fault"), Severity: yang.SeverityCritical, Own: new(true),
			Subject: new("gpu0500"), Node: new("gpu0500"), Evidence: new("a GPU has failed"), Since: new(uint32(1e9)),
		})
	})
	r.until("gpu0500", r.drains)
	r.wantWrites("update NodeName=gpu0500 State=DRAIN Reason=rackvane: fault gpu0500: a GPU has failed\n")
}
