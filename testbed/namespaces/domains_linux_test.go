package namespaces

import (
	"syscall"
	"testing"

	"github.com/rackvane/rackvane/internal/testenv/netns"
	"github.com/rackvane/rackvane/yang"
)

func TestChangesReachTheController(t *testing.T) {
	t.Parallel()
	l := newLab(t, netns.Enter)
	if l == nil {
		return
	}
	leaf1, leaf2 := l.machine("leaf1").startAgent(gpus(0, 0)), l.machine("leaf2").startAgent(gpus(0, 0))
	gpu1, gpu3 := l.machine("gpu1").startAgent(gpus(800, 400)), l.machine("gpu3").startAgent(gpus(800, 800))
	// This one has no IP address, so it is known only through its neighbour.
	gpu2 := l.machine("gpu2")
	gpu2.Remove("mgmt")
	gpu2.startAgent(gpus(400, 100), settings{"gnmi": settings{}})
	cable(gpu1, "eth0", leaf1, "swp1")
	cable(gpu2, "eth0", leaf1, "swp2")
	cable(gpu3, "eth0", leaf2, "swp1")
	cable(leaf1, "swp9", leaf2, "swp9")
	controller := l.controller(
		l.collector("east", leaf1.overGNMI(), gpu1.overGNMI()),
		l.collector("west", leaf2.overGNMI(), gpu3.overGNMI()))

	await := func(free uint64, lines ...string) {
		t.Helper()
		controller.awaitTotals(func(totals *yang.TopologyTotals) bool { return totals.GetGraphicsFree() == free })
		controller.awaitTopology(append(lines, "leaf1 in east forwarding 0/0", "leaf2 in west forwarding 0/0", "leaf1:swp9 - leaf2:swp9")...)
	}
	const cable1, cable2, cable3 = "gpu1:eth0 - leaf1:swp1", "gpu2:eth0 - leaf1:swp2", "gpu3:eth0 - leaf2:swp1"
	await(1300, "gpu1 in east serving 400/800", "gpu2 in east serving 100/400", "gpu3 in west serving 800/800", cable1, cable2, cable3)

	t.Log("capacity changes, by gNMI and by LLDP alone")
	setRemaining(t, gpu1.agent.client(), 0)
	gpu2.agent.configure(gpus(400, 300))
	gpu2.agent.Signal(syscall.SIGHUP)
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
	gpu3.agent.Kill()
	await(300, node1, node2, node3+" stale", cable1, cable2, cable3)

	t.Log("it comes back, and another shuts down")
	gpu3.startAgent(gpus(800, 700))
	if err := gpu2.agent.Stop(); err != nil {
		t.Error(err)
	}
	await(700, node1, "gpu3 in west serving 700/800", cable1, cable3)
}
