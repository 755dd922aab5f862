package shape

import (
	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/yang"
)

// A build is what a node's capacity says of its being a host.
type build int

const (
	noCompute    build = iota
	cpusOffered        // A host, or a switch that runs the agent.
	cpusReserved       // Likewise.
	accelerated        // A host. One in fault may have lost all its devices.
)

func buildOf(row *yang.TopologyNode) build {
	switch {
	case !compute.IsComputeNode(row):
		return noCompute
	case row.GetGraphicsMax() > 0 || row.GetDedicatedMax() > 0 || row.State == yang.ComputeStateFault:
		return accelerated
	case row.State == yang.ComputeStateReserved:
		return cpusReserved
	}
	return cpusOffered
}

// agentSwitches returns the switches that pass for compute nodes, because their
// agents tell of their CPUs. It finds those on which hosts hang, and goes on from them.
func (c Config) agentSwitches(f *fabric.Fabric) map[*fabric.Node]bool {
	doubtful, hosts := map[*fabric.Node]bool{}, map[*fabric.Node]bool{}
	for _, n := range f.Nodes {
		if !n.Computes() {
			continue
		}
		if tier := c.stated(n).Tier; tier != nil {
			hosts[n] = *tier == fabric.Host
		} else if buildOf(n.TopologyNode) == accelerated || onlyPeer(n) != nil {
			hosts[n] = true
		} else {
			doubtful[n] = true
		}
	}
	switches := map[*fabric.Node]bool{}
	var queue []*fabric.Node
	for n := range doubtful {
		if carriesHosts(n, hosts) {
			switches[n], queue = true, append(queue, n)
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		for peer := range queue[0].Peers() {
			if doubtful[peer] && !switches[peer] && isFellowSwitch(peer, queue[0], hosts) {
				switches[peer], queue = true, append(queue, peer)
			}
		}
	}
	return switches
}

// carriesHosts reports whether several hosts are cabled to n, or one that is
// cabled to no plain switch.
func carriesHosts(n *fabric.Node, hosts map[*fabric.Node]bool) bool {
	var only *fabric.Node
	for peer := range n.Peers() {
		if !hosts[peer] {
			continue
		}
		if only != nil && peer != only {
			return true
		}
		only = peer
	}
	if only == nil {
		return false
	}
	for uplink := range only.Peers() {
		if !uplink.Computes() {
			return false
		}
	}
	return true
}

// isFellowSwitch tells a spine from a host with several NICs, beside a switch
// that runs the agent. Where that switch offers nothing, neither would a spine.
// Otherwise n is a host if a known one has all of its peers.
func isFellowSwitch(n, beside *fabric.Node, hosts map[*fabric.Node]bool) bool {
	if buildOf(beside.TopologyNode) == cpusReserved {
		return buildOf(n.TopologyNode) == cpusReserved
	}
	own := peersIn(n, fabric.NoTier) // No node has a tier yet.
	for host := range beside.Peers() {
		if hosts[host] && isCabledToAll(host, own) {
			return false
		}
	}
	return true
}

func isCabledToAll(n *fabric.Node, peers map[*fabric.Node]bool) bool {
	shared := 0
	for peer := range peersIn(n, fabric.NoTier) {
		if peers[peer] {
			shared++
		}
	}
	return shared == len(peers)
}
