package health

import (
	"iter"
	"slices"
	"time"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/cabling"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// cablingPatience lets all the ports of a new node come up.
const cablingPatience = 10 * time.Second

// A Plan is the cabling that the operator intends.
type Plan struct {
	Cables []cabling.Cable
	// PlannedNodes counts a cable as unplanned only between nodes that the plan names.
	PlannedNodes bool
}

// An Inspection is one pass of the rules that hold a part of the fabric against all
// the others. They read the fabric as built, so an outage calls for none.
type Inspection struct {
	Server
	*roll
	rules map[scope][]boundRule
	found map[area][]*Finding

	// fabric may be an excerpt, with what the rules read for the areas that are due.
	fabric *fabric.Fabric
	norms  *norms
	tree   func(address string) *mib.Snapshot
	plan   *cabling.Tracker // Nil if there is none.
	// first is true for the one that ends the start.
	first bool

	// isWary is true once a rule has asked whether it would know of a cable.
	isWary bool
}

// judge adds to what is found in an area that which the rules of one sort find.
func (in *Inspection) judge(at area, sort int, subject any) {
	in.isWary = false
	for _, r := range in.rules[scope{sort: sort}] {
		for _, f := range r.inspect(in, subject) {
			in.found[at] = append(in.found[at], f.of(r))
		}
	}
	if in.isWary && in.found[at] == nil {
		in.found[at] = []*Finding{}
	}
}

// judgePlan takes the outcome of a check against the plan.
func (in *Inspection) judgePlan(update cabling.Update) {
	in.fabric = update.Fabric
	for _, subject := range update.Outdated {
		delete(in.found, area{planned: subject})
	}

	for subject, difference := range update.Differences {
		in.judge(area{planned: subject}, ofPlan, difference)
	}
	for subject, absence := range update.Absences {
		in.judge(area{planned: subject}, ofPlan, absence)
	}
}

// judgePeers holds the nodes of some areas against their peers.
func (in *Inspection) judgePeers(f *fabric.Fabric, due set[area]) {
	in.fabric = f
	isDue := func(at area) bool {
		_, is := due[at]
		return is
	}

	for _, network := range networksOf(in.fabric) {
		ports := railPortsOf(network)
		for _, group := range network.Groups {
			if at := (area{group: group.GetId()}); isDue(at) {
				in.judge(at, ofBlock, block{Group: group, squads: in.squadsOf(network, group), ports: ports})
			}
		}
	}

	for _, n := range in.fabric.Nodes {
		at := area{node: n.GetId()}
		if n.Tier < fabric.Leaf || !isDue(at) || in.norms.models(at.node) == nil {
			continue
		}
		if short, isShort := in.shortfallOf(n); isShort {
			in.judge(at, ofShortfall, short)
		}
	}
}

func endOf(n *fabric.Node, port string) End {
	return End{Node: n.GetId(), Name: n.GetName(), Port: port}
}

// isRead reports whether a node tells of its own cables, so that what it does not tell is absent.
func (in *Inspection) isRead(n *fabric.Node) bool {
	return n.Source == yang.NodeSourceSweep || n.Source == yang.NodeSourceSelf && !slices.ContainsFunc(in.addresses[n.GetId()], func(address string) bool {
		return mib.Get(in.tree(address), &yang.ComputeLocal{}).GetLldpMode() == "off"
	})
}

// speedOf returns that of a link as either end tells it, or zero.
func (in *Inspection) speedOf(link *fabric.Link) uint32 {
	if link.GetSpeed() > 0 {
		return link.GetSpeed()
	}

	for _, n := range []*fabric.Node{link.A, link.B} {
		for _, address := range in.addresses[n.GetId()] {
			if speed := portNamed(in.tree(address), link.Port(n)).GetSpeed(); speed > 0 {
				return speed
			}
		}
	}
	return 0
}

// typicalSpeed returns the fastest of a few of some links, or zero if none tells.
func (in *Inspection) typicalSpeed(links []*fabric.Link) (fastest uint32) {
	const sample = 4
	for _, link := range links[:min(len(links), sample)] {
		fastest = max(fastest, in.speedOf(link))
	}
	return fastest
}

// portsOf yields the ports that a node tells of.
func (in *Inspection) portsOf(n *fabric.Node) iter.Seq[*yang.ComputePort] {
	return func(yield func(*yang.ComputePort) bool) {
		for _, address := range in.addresses[n.GetId()] {
			for port := range mib.All[*yang.ComputePort](in.tree(address)) {
				if !yield(port) {
					return
				}
			}
		}
	}
}

// unheardPorts returns those of a node that have carrier, and no known cable.
func (in *Inspection) unheardPorts(n *fabric.Node) (ports []*yang.ComputePort) {
	n = in.fabric.Node(n.GetId()) // With its cables in all networks.
	for port := range in.portsOf(n) {
		isCabled := func(link *fabric.Link) bool { return link.Port(n) == port.GetName() }
		if port.GetUp() && isPhysical(port) && !slices.ContainsFunc(n.Links, isCabled) {
			ports = append(ports, port)
		}
	}
	return ports
}

// awaitCables gives the finding that a cable is absent the time in which it might
// still turn up at one of some nodes.
func (in *Inspection) awaitCables(f *Finding, nodes ...*fabric.Node) *Finding {
	if !in.first {
		f.Wait = cablingPatience
	}

	for _, n := range nodes {
		for _, port := range in.unheardPorts(n) {
			// A switch has listened since its port came up. An agent may have only just begun.
			if n.State != 0 {
				f.Wait = lldpPatience
			} else if heard := timeOf(port.GetLastChange()).Add(lldpPatience + in.Poll); heard.After(f.NotBefore) {
				f.NotBefore = heard
			}
		}
	}

	if f.Wait > 0 && in.polled > 0 {
		f.Wait += in.Poll
	}
	return f
}

// isComparable reports whether a node's cables are to be held against those of its
// peers. The plan outranks them, and what is heard at its ports must leave no doubt.
func (in *Inspection) isComparable(n *fabric.Node) bool {
	isPlanned := in.plan != nil && in.plan.Names(n.GetId())
	return !isPlanned && len(n.Undecided) == 0
}

// networksOf returns each network as a fabric of its own. Only within one are nodes peers.
func networksOf(f *fabric.Fabric) (parts []*fabric.Fabric) {
	if len(f.Networks) < 2 {
		return []*fabric.Fabric{f}
	}

	for _, row := range f.Networks {
		parts = append(parts, f.On(row.GetName()))
	}
	return parts
}

// linksTo returns a node's links that carry work to a tier that fits.
func linksTo(n *fabric.Node, fits func(tier int) bool) (links []*fabric.Link) {
	for peer, link := range n.Peers() {
		if peer.Tier != fabric.NoTier && fits(peer.Tier) {
			links = append(links, link)
		}
	}
	return links
}

func uplinksOf(n *fabric.Node) []*fabric.Link {
	return linksTo(n, func(tier int) bool { return tier > n.Tier })
}

func downlinksOf(n *fabric.Node) []*fabric.Link {
	return linksTo(n, func(tier int) bool { return tier < n.Tier })
}

// grouped returns some things by a key of theirs, each group in the order given.
func grouped[T any, K comparable](things []T, keyOf func(T) K) map[K][]T {
	groups := map[K][]T{}
	for _, thing := range things {
		groups[keyOf(thing)] = append(groups[keyOf(thing)], thing)
	}
	return groups
}

// median returns the one of some things that has the middle count. Of two it is the greater.
func median[T any](things []T, count func(T) int) T {
	sorted := slices.SortedStableFunc(slices.Values(things), func(a, b T) int { return count(a) - count(b) })
	return sorted[len(sorted)/2]
}
