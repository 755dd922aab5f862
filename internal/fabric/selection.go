package fabric

import (
	"cmp"
	"slices"
)

// On is Select for a graph that is shared or borrowed. So is its result.
func (f *Fabric) On(network string) *Fabric {
	if len(f.Networks) < 2 {
		return f
	}

	f.mu.Lock()
	defer f.mu.Unlock()

	if f.parts[network] == nil {
		f.parts[network] = newSelection(f, network)
	}
	return f.parts[network].Fabric
}

// Select returns all hosts, with the switches, links and groups of the NetworksMeant. In it
// a host is on one network at most. What is on none, or for management, goes with Ethernet.
// A fabric of one network is its own part.
func (f *Fabric) Select(network string) *Fabric {
	if len(f.Networks) < 2 {
		return f
	}
	return newSelection(f, network).Fabric
}

// A selection is a part of a fabric, with the rule for what belongs in it. The nodes and
// links that its methods take are those of the whole.
type selection struct {
	*Fabric
	network string
	meant   []string
}

func newSelection(whole *Fabric, network string) *selection {
	part := &selection{Fabric: newFabric(), network: network, meant: whole.NetworksMeant(network)}
	part.Networks = whole.Networks
	part.copyGroups(whole.Groups)

	for _, n := range whole.Nodes {
		if !part.hasNode(n) {
			continue
		}

		copied := part.copyOf(n)
		part.add(copied)
		for _, group := range part.groupsOf(n) {
			group.Nodes = append(group.Nodes, copied)
		}
	}

	for _, link := range whole.Links {
		if part.hasLink(link) {
			part.connect(new(*link))
		}
	}
	return part
}

func (part *selection) has(network string) bool {
	return slices.Contains(part.meant, cmp.Or(network, Ethernet))
}

// takes reports whether what a node has in a network counts.
func (part *selection) takes(n *Node, network string) bool {
	return part.has(network) && (part.network != "" || n.IsSwitch() || n.Network == network)
}

func (part *selection) hasNode(n *Node) bool {
	isOnIt := func(link *Link) bool { return link.CarriesWork() && part.has(link.NetworkName()) }
	return !n.IsSwitch() || part.has(n.Network) || slices.ContainsFunc(n.Links, isOnIt)
}

func (part *selection) hasLink(link *Link) bool {
	if link.Management {
		return part.has(Ethernet)
	}

	network := link.NetworkName()
	return part.takes(link.A, network) && part.takes(link.B, network)
}

// copyGroups takes those of its networks, without their nodes.
func (part *selection) copyGroups(groups []*Group) {
	for _, group := range groups {
		if part.has(group.GetNetwork()) {
			copied := &Group{TopologyGroup: group.TopologyGroup}
			part.Groups, part.groups[group.GetId()] = append(part.Groups, copied), copied
		}
	}

	for _, group := range groups {
		if child, parent := part.groups[group.GetId()], part.groups[group.GetParent()]; child != nil && parent != nil && group.Parent != nil {
			child.Parent, parent.Children = parent, append(parent.Children, child)
		}
	}
}

// groupsOf returns the part's own.
func (part *selection) groupsOf(n *Node) (groups []*Group) {
	for _, group := range n.Groups() {
		if copied := part.groups[group.GetId()]; copied != nil && part.takes(n, group.GetNetwork()) {
			groups = append(groups, copied)
		}
	}
	return groups
}

// copyOf returns a node without links, and with the last of its groups.
func (part *selection) copyOf(n *Node) *Node {
	copied := new(*n)
	copied.Links, copied.Group, copied.FurtherGroups = nil, nil, nil
	for _, group := range part.groupsOf(n) {
		copied.Group = group
	}
	return copied
}

// follow takes a revision that the whole has had. It reports false, and is of no more use, if
// a node of that is in several groups, or its links bring a switch into the part or out of it.
func (part *selection) follow(whole *Fabric, out, in revision) bool {
	isInSeveral := func(n *Node) bool { return len(part.groupsOf(n)) > 1 }
	if slices.ContainsFunc(slices.Concat(out.nodes, in.nodes), isInSeveral) {
		return false
	}

	var copies revision
	for _, n := range in.nodes {
		if part.hasNode(n) {
			copies.addNode(part.copyOf(n))
		}
	}
	for _, link := range in.links {
		if link.isConnected() && part.hasLink(link) {
			copies.addLink(new(*link))
		}
	}
	part.revise(out, copies)

	hasMoved := func(id string) bool {
		n := whole.Node(id)
		return n != nil && part.hasNode(n) != (part.Node(id) != nil)
	}
	return !slices.ContainsFunc(slices.Concat(out.links, in.links), func(link *Link) bool {
		return hasMoved(link.GetANode()) || hasMoved(link.GetBNode())
	})
}
