package shape

import (
	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/yang"
)

// hardware is what a node's capacity says of its being a host.
type hardware int

const (
	untold       hardware = iota
	noCompute             // It says that it only forwards.
	cpusOffered           // A host, or a switch that runs the agent.
	cpusReserved          // Likewise.
	accelerated           // A host. One in fault may have lost all its devices.
)

func hardwareOf(row *yang.TopologyNode) hardware {
	switch {
	case row.GetState() == 0:
		return untold
	case row.State == yang.ComputeStateForwarding:
		return noCompute
	case row.GetGraphicsMax() > 0 || row.GetDedicatedMax() > 0 || row.State == yang.ComputeStateFault:
		return accelerated
	case row.State == yang.ComputeStateReserved:
		return cpusReserved
	}
	return cpusOffered
}

func tellsOfCompute(n *fabric.Node) bool { return compute.TellsOfCompute(n.TopologyNode) }

// agentSwitches returns the switches that pass for compute nodes, because their
// agents tell of their CPUs. It finds those on which hosts hang, and goes on from them.
func (c Config) agentSwitches(f *fabric.Fabric) map[*fabric.Node]bool {
	hosts, doubtful := c.plainHosts(f)

	switches := map[*fabric.Node]bool{}
	var queue []*fabric.Node
	found := func(n *fabric.Node) {
		switches[n] = true
		queue = append(queue, n)
	}

	for n := range doubtful {
		if carriesHosts(n, hosts) {
			found(n)
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		for peer := range queue[0].Peers() {
			if doubtful[peer] && !switches[peer] && isSwitchBeside(peer, queue[0], hosts) {
				found(peer)
			}
		}
	}
	return switches
}

// plainHosts sorts the nodes that tell of compute into those that are surely hosts
// and those in doubt. One that stands for others is a host, since their capacity
// counts only as its own.
func (c Config) plainHosts(f *fabric.Fabric) (hosts, doubtful map[*fabric.Node]bool) {
	standsForOthers := map[string]bool{}
	for _, n := range f.Nodes {
		if n.MemberOf != nil {
			standsForOthers[*n.MemberOf] = true
		}
	}

	hosts, doubtful = map[*fabric.Node]bool{}, map[*fabric.Node]bool{}
	for _, n := range f.Nodes {
		if !tellsOfCompute(n) {
			continue
		}

		switch tier := c.stated(n).Tier; {
		case tier != nil:
			hosts[n] = *tier == fabric.Host
		case hardwareOf(n.TopologyNode) == accelerated, onlyPeer(n) != nil, standsForOthers[n.GetId()]:
			hosts[n] = true
		default:
			doubtful[n] = true
		}
	}
	return hosts, doubtful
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
		if !tellsOfCompute(uplink) {
			return false
		}
	}
	return true
}

// isSwitchBeside tells a spine from a host with several NICs, beside a switch
// that runs the agent. Where that switch offers nothing, neither would a spine.
// Otherwise n is a host if a known one has all of its peers.
func isSwitchBeside(n, beside *fabric.Node, hosts map[*fabric.Node]bool) bool {
	if hardwareOf(beside.TopologyNode) == cpusReserved {
		return hardwareOf(n.TopologyNode) == cpusReserved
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
