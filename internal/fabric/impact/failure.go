package impact

import (
	"slices"

	"github.com/rackvane/rackvane/internal/fabric"
)

// A failure is some nodes and links of a fabric, and who reaches whom with and without them.
type failure struct {
	fabric        *fabric.Fabric
	nodes         map[*fabric.Node]bool
	links         map[*fabric.Link]bool // With those of the nodes.
	touched       []bool                // By Index, whether a node has one of the links.
	before, after *reach
}

func newFailure(f *fabric.Fabric, nodes []*fabric.Node, links []*fabric.Link) *failure {
	x := &failure{fabric: f, nodes: map[*fabric.Node]bool{}, links: map[*fabric.Link]bool{}}
	for _, n := range nodes {
		x.nodes[n] = true
		for _, link := range n.LivePeers() {
			x.links[link] = true
		}
	}
	for _, link := range links {
		if link.CarriesWork() && link.IsLive() {
			x.links[link] = true
		}
	}

	x.touched = make([]bool, len(f.Nodes))
	for link := range x.links {
		x.touched[link.A.Index], x.touched[link.B.Index] = true, true
	}

	x.before = liveReach(f)
	x.after = x.before.leftBy(x)
	return x
}

func (x *failure) spares(link *fabric.Link) bool {
	return link.IsLive() && (!x.touched[link.A.Index] || !x.links[link])
}

// mayCompute is Node.MayCompute by the links that are live.
func mayCompute(n *fabric.Node) bool { return n.Computes() || n.IsLiveSweptHost() }

// cutOff has by Index the hosts that are stranded from any segment that the failure touches.
func (x *failure) cutOff() []bool {
	touched := map[segment]bool{}
	for link := range x.links {
		touched[x.before.segmentOf(link)] = true
	}

	cutOff := make([]bool, len(x.fabric.Nodes))
	for s := range touched {
		for _, n := range x.after.stranded(x.before.hosts()[s]) {
			cutOff[n.Index] = true
		}
	}
	return cutOff
}

// weakened has by Index the ends of the failed links, and all that lies down the tiers from
// an end for which its link is a way up, as one within a tier is too.
func (x *failure) weakened() []bool {
	found, descended := slices.Clone(x.touched), make([]bool, len(x.fabric.Nodes))

	lowest := fabric.Host
	for _, n := range x.fabric.Nodes {
		lowest = min(lowest, n.Tier)
	}

	var descend func(*fabric.Node)
	descend = func(n *fabric.Node) {
		found[n.Index] = true
		if descended[n.Index] || n.Tier == lowest {
			return
		}

		descended[n.Index] = true
		for peer := range n.LivePeers() {
			if peer.Tier < n.Tier {
				descend(peer)
			}
		}
	}

	for link := range x.links {
		for _, end := range []*fabric.Node{link.A, link.B} {
			if !x.nodes[end] && end.Tier <= link.Far(end).Tier {
				descend(end)
			}
		}
	}
	return found
}
