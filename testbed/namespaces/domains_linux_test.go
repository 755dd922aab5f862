package namespaces

import (
	"syscall"
	"testing"

	"github.com/rackvane/rackvane/internal/testenv/netns"
	"github.com/rackvane/rackvane/testbed/internal/lab"
	"github.com/rackvane/rackvane/yang"
)

func TestChangesReachTheController(t *testing.T) {
	t.Parallel()
	l := lab.New(t, netns.Enter)
	if l == nil {
		return
	}
	leaf1, leaf2 := l.Machine("leaf1").StartAgent(lab.GPUs(0, 0)), l.Machine("leaf2").StartAgent(lab.GPUs(0, 0))
	gpu1, gpu3 := l.Machine("gpu1").StartAgent(lab.GPUs(800, 400)), l.Machine("gpu3").StartAgent(lab.GPUs(800, 800))
	// This one has no IP address, so it is known only through its neighbour.
	gpu2 := l.Machine("gpu2")
	gpu2.Remove("mgmt")
	gpu2.StartAgent(lab.GPUs(400, 100), lab.Settings{"gnmi": lab.Settings{}})
	lab.Cable(gpu1, "eth0", leaf1, "swp1")
	lab.Cable(gpu2, "eth0", leaf1, "swp2")
	lab.Cable(gpu3, "eth0", leaf2, "swp1")
	lab.Cable(leaf1, "swp9", leaf2, "swp9")
	controller := l.Controller(
		l.Collector("east", leaf1.OverGNMI(), gpu1.OverGNMI()),
		l.Collector("west", leaf2.OverGNMI(), gpu3.OverGNMI()))

	await := func(free uint64, lines ...string) {
		t.Helper()
		controller.AwaitTotals(func(totals *yang.TopologyTotals) bool { return totals.GetGraphicsFree() == free })
		controller.AwaitTopology(append(lines, "leaf1 in east forwarding 0/0", "leaf2 in west forwarding 0/0", "leaf1:swp9 - leaf2:swp9")...)
	}
	const cable1, cable2, cable3 = "gpu1:eth0 - leaf1:swp1", "gpu2:eth0 - leaf1:swp2", "gpu3:eth0 - leaf2:swp1"
	await(1300, "gpu1 in east serving 400/800", "gpu2 in east serving 100/400", "gpu3 in west serving 800/800", cable1, cable2, cable3)

	t.Log("capacity changes, by gNMI and by LLDP alone")
	lab.SetRemaining(t, gpu1.Agent.Client(), 0)
	gpu2.Agent.Configure(lab.GPUs(400, 300))
	gpu2.Agent.Signal(syscall.SIGHUP)
	const node1, node2, node3 = "gpu1 in east serving 0/800", "gpu2 in east serving 300/400", "gpu3 in west serving 800/800"
	await(1100, node1, node2, node3, cable1, cable2, cable3)

	t.Log("two cables are pulled, and plugged again")
	leaf1.SetUp("swp1", false)
	gpu2.SetUp("eth0", false)
	await(800, node1, node3, cable3)
	leaf1.SetUp("swp1", true)
	gpu2.SetUp("eth0", true)
	await(1100, node1, node2, node3, cable1, cable2, cable3)

	t.Log("an agent is killed, and its neighbour still holds its last frame")
	gpu3.Agent.Kill()
	await(300, node1, node2, node3+" stale", cable1, cable2, cable3)

	t.Log("it comes back, and another shuts down")
	gpu3.StartAgent(lab.GPUs(800, 700))
	if err := gpu2.Agent.Stop(); err != nil {
		t.Error(err)
	}
	await(700, node1, "gpu3 in west serving 700/800", cable1, cable3)
}
