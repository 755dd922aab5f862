package shape

import (
	"maps"
	"slices"

	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/domain/lldpid"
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

// unsettledSwitches returns those whose cables agentSwitches may read: they lie within two of a node
// that tells only of CPUs, and is cabled to another that tells of compute.
func unsettledSwitches(f *fabric.Fabric) map[*fabric.Node]bool {
	found := map[*fabric.Node]bool{}
	for _, n := range f.Nodes {
		meetsCompute := func(link *fabric.Link) bool { return tellsOfCompute(link.Far(n)) }
		if tellsOfCompute(n) && hardwareOf(n.TopologyNode) != accelerated && slices.ContainsFunc(n.Links, meetsCompute) {
			found[n] = true
		}
	}

	for range 2 {
		for _, n := range slices.Collect(maps.Keys(found)) {
			for _, link := range n.Links {
				found[link.Far(n)] = true
			}
		}
	}
	maps.DeleteFunc(found, func(n *fabric.Node, _ bool) bool { return !n.IsSwitch() })
	return found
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

// carriesHosts reports whether n is a leaf: several hosts are cabled to it, or one
// that is cabled to no plain switch, if n bridges or stands where a leaf would.
func carriesHosts(n *fabric.Node, hosts map[*fabric.Node]bool) bool {
	own := hostsOn(n, hosts)
	if len(own) != 1 {
		return len(own) > 1
	}

	for uplink := range own[0].Peers() {
		if !tellsOfCompute(uplink) {
			return false
		}
	}
	return n.GetEnabledCapabilities()&lldpid.Bridge != 0 || standsLikeALeaf(n, own[0], hosts)
}

// standsLikeALeaf tells a leaf with one host from a host with another behind it.
// The host's way up is a leaf. The leaf's has no hosts, and leads to further leaves.
func standsLikeALeaf(n, host *fabric.Node, hosts map[*fabric.Node]bool) bool {
	amongLeaves := false
	for uplink := range n.Peers() {
		if uplink == host {
			continue
		}
		if len(hostsOn(uplink, hosts)) > 0 {
			return false
		}

		for peer := range uplink.Peers() {
			amongLeaves = amongLeaves || peer != n && len(hostsOn(peer, hosts)) > 0
		}
	}
	return amongLeaves || !lldpid.IsStation(n.GetEnabledCapabilities())
}

// hostsOn returns up to two of the hosts that are cabled to n.
func hostsOn(n *fabric.Node, hosts map[*fabric.Node]bool) (found []*fabric.Node) {
	for peer := range n.Peers() {
		if hosts[peer] && !slices.Contains(found, peer) {
			found = append(found, peer)
		}
		if len(found) == 2 {
			break
		}
	}
	return found
}

// isSwitchBeside tells a spine from a host with several NICs, beside a switch
// that runs the agent. Where that switch offers nothing, neither would a spine.
// Otherwise n is a host if a known one has all of its peers, but for a host behind it.
func isSwitchBeside(n, beside *fabric.Node, hosts map[*fabric.Node]bool) bool {
	if hardwareOf(beside.TopologyNode) == cpusReserved {
		return hardwareOf(n.TopologyNode) == cpusReserved
	}
	own := peersIn(n, fabric.NoTier) // No node has a tier yet.
	maps.DeleteFunc(own, func(peer *fabric.Node, _ bool) bool { return hosts[peer] })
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

// isStation reports whether a node that sends no compute field says that it is no
// switch. Some switches say so too, but are the only way to several compute nodes.
func isStation(n *fabric.Node) bool {
	if !fabric.SaysStation(n.TopologyNode) {
		return false
	}

	var computing *fabric.Node
	for peer := range n.Peers() {
		if tellsOfCompute(peer) && onlyPeer(peer) != nil {
			if computing != nil && computing != peer {
				return false
			}
			computing = peer
		}
	}
	return true
}
