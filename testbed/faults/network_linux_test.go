package faults

import (
	"fmt"
	"maps"
	"testing"

	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/netns"
	"github.com/rackvane/rackvane/testbed/internal/lab"
	"github.com/rackvane/rackvane/yang"
)

// loneAgent runs an agent on loopback that has eight GPUs and no ports.
func loneAgent(l *lab.Lab, number int) (_ *lab.Role, target lab.Settings) {
	settings := lab.Settings{
		"name": fmt.Sprint("gpu", number), "chassis-id": fmt.Sprintf("02:00:00:00:01:%02x", number), "lldp": lab.Settings{"mode": "off"},
	}
	maps.Copy(settings, lab.GPUs(800, 800))
	agent := l.Serve("agent", settings)
	return agent, lab.Settings{"address": agent.Address}
}

func TestAPartitionMakesNodesStaleAndItsEndBringsWhatChanged(t *testing.T) {
	t.Parallel()
	program := testenv.Program(t, "nft")
	l := lab.New(t, netns.Enter)
	if l == nil {
		return
	}
	nft := func(commands string) {
		t.Helper()
		if err := l.Home.Start(program, commands).Wait(); err != nil {
			t.Fatalf("nft %s: %v", commands, err)
		}
	}
	near := l.Machine("near").StartAgent(lab.GPUs(800, 800))
	far1, far2 := l.Machine("far1").StartAgent(lab.GPUs(800, 400)), l.Machine("far2").StartAgent(lab.GPUs(800, 200))
	lab.Cable(near, "eth0", far1, "eth0")
	lab.Cable(far1, "eth1", far2, "eth0")
	collector := l.Collector("lab", near.OverGNMI(), far1.OverGNMI(), far2.OverGNMI())
	const nearCable, farCable = "far1:eth0 - near:eth0", "far1:eth1 - far2:eth0"
	collector.AwaitTopology("near in lab serving 800/800", "far1 in lab serving 400/800", "far2 in lab serving 200/800", nearCable, farCable)

	t.Log("packets to and from two agents vanish, and a cable between them is moved")
	nft(fmt.Sprintf(`table ip partition {
		chain in { type filter hook input priority 0; ip saddr { %[1]s, %[2]s } drop; }
		chain out { type filter hook output priority 0; ip daddr { %[1]s, %[2]s } drop; }
	}`, far1.IP, far2.IP))
	far1.Remove("eth1")
	lab.Cable(far1, "eth2", far2, "eth2")
	lab.SetRemaining(t, near.Agent.Client(), 100)
	collector.AwaitTotals(func(totals *yang.TopologyTotals) bool { return totals.GetGraphicsFree() == 100 })
	collector.AwaitTopology("near in lab serving 100/800", "far1 in lab serving 400/800 stale", "far2 in lab serving 200/800 stale", nearCable, farCable)

	t.Log("the partition ends")
	nft("delete table ip partition")
	collector.AwaitTopology("near in lab serving 100/800", "far1 in lab serving 400/800", "far2 in lab serving 200/800", nearCable, "far1:eth2 - far2:eth2")
}

func TestAllAgentsReconnectAtOnce(t *testing.T) {
	t.Parallel()
	l := lab.New(t, netns.Enter)
	if l == nil {
		return
	}
	const count = 40
	agents, targets := make([]*lab.Role, count), make([]lab.Settings, count)
	for i := range agents {
		agents[i], targets[i] = loneAgent(l, i)
	}
	collector := l.Collector("lab", targets...)
	await := func(stale uint32, free uint64) {
		t.Helper()
		collector.AwaitTotals(func(totals *yang.TopologyTotals) bool {
			return totals.GetNodes() == count && totals.GetStaleNodes() == stale && totals.GetGraphicsFree() == free
		})
	}
	await(0, count*800)

	t.Log("every agent dies, and returns with other figures")
	for _, agent := range agents {
		agent.Kill()
		agent.Configure(lab.GPUs(800, 300))
	}
	await(count, 0)
	for _, agent := range agents {
		agent.Restart()
	}
	await(0, count*300)

	t.Log("the collector dies, and returns to all of them")
	collector.Restart()
	await(0, count*300)
}
