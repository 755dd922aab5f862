package namespaces

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/internal/testenv/netns"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/testbed/internal/lab"
	"github.com/rackvane/rackvane/yang"
)

// BenchmarkCapacityChangeToController runs 200 agents, each a process in its own
// namespace, in two domains. It times a change from before the gNMI Set on the
// node, which stores it durably, to a subscriber of the controller. Half of the
// GPU nodes are targets ("direct"); the others are heard by their leaf ("lldp").
func BenchmarkCapacityChangeToController(b *testing.B) {
	const leaves, nodesPerLeaf = 10, 19
	l := lab.New(b, netns.Enter)
	if l == nil {
		return
	}
	var nodes []*lab.Machine
	var targets [2][]lab.Settings
	for i := range leaves {
		leaf := l.Machine(fmt.Sprint("leaf", i)).StartAgent(lab.GPUs(0, 0))
		targets[i%2] = append(targets[i%2], leaf.OverGNMI())
		for port := range nodesPerLeaf {
			node := l.Machine(fmt.Sprint("gpu", len(nodes))).StartAgent(lab.GPUs(800, 800))
			lab.Cable(node, "eth0", leaf, fmt.Sprint("swp", port))
			if len(nodes)%2 == 0 {
				targets[i%2] = append(targets[i%2], node.OverGNMI())
			}
			nodes = append(nodes, node)
		}
	}
	controller := l.Controller(l.Collector("east", targets[0]...), l.Collector("west", targets[1]...))
	controller.AwaitTotals(func(totals *yang.TopologyTotals) bool {
		return totals.GetGraphicsFree() == uint64(800*len(nodes)) && int(totals.GetLinks()) == len(nodes)
	})
	await := followNodes(b, controller)
	clients := make([]*southbound.Client, len(nodes))
	for i, node := range nodes {
		clients[i] = node.Agent.Client()
		lab.SetRemaining(b, clients[i], 400) // connects
		await(node.MAC, 400)
	}
	time.Sleep(5 * time.Second) // for fast start to end, and transmit credits to return

	var took [2][]time.Duration
	for n := 0; b.Loop(); n++ {
		i, remaining := n%len(nodes), uint32(n/len(nodes)%2*800)
		start := time.Now()
		lab.SetRemaining(b, clients[i], remaining)
		await(nodes[i].MAC, remaining)
		took[i%2] = append(took[i%2], time.Since(start))
		// A port may send one frame a second for ever. Faster changes would measure that limit.
		time.Sleep(time.Until(start.Add(time.Second / time.Duration(len(nodes)))))
	}
	b.ReportMetric(0, "ns/op")
	for i, path := range []string{"direct", "lldp"} {
		slices.Sort(took[i])
		for _, percent := range []int{50, 99} {
			if n := len(took[i]); n > 0 {
				b.ReportMetric(took[i][(n*percent+99)/100-1].Seconds()*1e3, fmt.Sprintf("%s-p%d-ms", path, percent))
			}
		}
	}
}

// followNodes subscribes to a controller. The result waits until a node has so much remaining.
func followNodes(b *testing.B, controller *lab.Role) func(id string, remaining uint32) {
	var store mib.Store
	watcher, client := store.Watch(mib.Self), controller.Client()
	b.Cleanup(watcher.Close)
	fixture.Run(b, func(ctx context.Context) error {
		query := southbound.Query{Tables: []*yang.Table{yang.TableFor[*yang.TopologyNode]()}}
		if err := client.Follow(ctx, query, func(s *mib.Snapshot) { store.Publish(mib.Self, s) }); ctx.Err() == nil {
			return err
		}
		return nil
	})
	return func(id string, remaining uint32) {
		ctx, cancel := context.WithTimeout(b.Context(), time.Minute)
		defer cancel()
		for mib.Get(store.Snapshot(mib.Self), &yang.TopologyNode{Id: &id}).GetGraphicsRemaining() != remaining {
			if watcher.Next(ctx) == nil {
				b.Fatalf("%s never had %d remaining", id, remaining)
			}
		}
	}
}

// BenchmarkIdleAgent watches, for 30 s an iteration, an agent with the default
// timers that measures this machine, has two neighbours, listens for SNMP and is
// followed by a collector. Its CPU time includes that of its probes' programs.
func BenchmarkIdleAgent(b *testing.B) {
	l := lab.New(b, netns.Enter)
	if l == nil {
		return
	}
	node, leaf := l.Machine("node"), l.Machine("leaf")
	lab.Cable(node, "eth0", leaf, "swp1")
	lab.Cable(node, "eth1", leaf, "swp2")
	defaults := lab.Settings{"lldp": lab.Settings{"interfaces": []string{"!mgmt"}}}
	node.StartAgent(defaults, lab.Settings{"snmp": lab.Settings{"listen": node.IP + ":1161", "community": "lab"}})
	leaf.StartAgent(defaults, lab.GPUs(0, 0))
	l.Collector("lab", node.OverGNMI()).AwaitTotals(func(totals *yang.TopologyTotals) bool { return totals.GetLinks() == 2 })
	time.Sleep(5 * time.Second) // for fast start to end

	usage := func() (cpuSeconds float64, memory procfs.ProcStatus) {
		process, err := procfs.NewProc(node.Agent.PID())
		if err != nil {
			b.Fatal(err)
		}
		stat, statErr := process.Stat()
		memory, statusErr := process.NewStatus()
		if err := errors.Join(statErr, statusErr); err != nil {
			b.Fatal(err)
		}
		const ticksPerSecond = 100
		return stat.CPUTime() + float64(stat.CUTime+stat.CSTime)/ticksPerSecond, memory
	}
	before, _ := usage()
	for b.Loop() {
		time.Sleep(30 * time.Second)
	}
	after, memory := usage()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(100*(after-before)/b.Elapsed().Seconds(), "%-of-a-core")
	b.ReportMetric(float64(memory.VmRSS)/(1<<20), "RSS-MiB")
	b.ReportMetric(float64(memory.RssAnon)/(1<<20), "RssAnon-MiB")
	b.ReportMetric(float64(memory.VmHWM)/(1<<20), "peak-RSS-MiB") // far above RSS if the kernel has taken pages back
}
