package shape

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/yang"
)

var groupName = yang.ColumnFor[*yang.TopologyGroup]("name")

// A forest is disjoint sets of nodes. One that it lacks is a set by itself.
type forest map[*fabric.Node]*fabric.Node

func (f forest) find(n *fabric.Node) *fabric.Node {
	for f[n] != nil {
		if above := f[f[n]]; above != nil {
			f[n] = above
		}
		n = f[n]
	}
	return n
}

// join makes one set of two. Its root is its first node of the highest tier.
func (f forest) join(a, b *fabric.Node) {
	a, b = f.find(a), f.find(b)
	switch order := cmp.Or(b.Tier-a.Tier, fabric.Compare(a, b)); {
	case order < 0:
		f[b] = a
	case order > 0:
		f[a] = b
	}
}

// inferGroups folds one network into a tree, one level for each tier.
func inferGroups(f *fabric.Fabric, network string) {
	sets := blocks(f)
	linksAt, highest := map[int][]*fabric.Link{}, 1
	for _, link := range f.Links {
		if !link.CarriesWork() || min(link.A.Tier, link.B.Tier) < fabric.Leaf {
			continue
		}
		level := max(link.A.Tier, link.B.Tier)
		if link.A.Tier == link.B.Tier {
			level++ // Equals meet just above themselves.
		}
		linksAt[level] = append(linksAt[level], link)
		highest = max(highest, level)
	}

	tops := map[*fabric.Node]*fabric.Group{} // By the root of its set.
	for _, n := range f.Nodes {
		if root := sets.find(n); root != n || n.Tier == fabric.Leaf {
			if tops[root] == nil {
				tops[root] = newGroup(f, network, 1, root)
				root.Group = tops[root]
			}
			n.Group = tops[root]
		}
	}
	for upper, links := range strays(f) {
		group := newGroup(f, network, 1, links[0].Far(upper))
		group.Name = new(groupName.Fit(upper.Label() + "-hosts"))
		for _, link := range links {
			link.Far(upper).Group = group
			sets.join(link.Far(upper), links[0].Far(upper))
		}

		tops[sets.find(links[0].Far(upper))] = group
		linksAt[upper.Tier], highest = append(linksAt[upper.Tier], links[0]), max(highest, upper.Tier)
	}

	for level := 2; level <= highest; level++ {
		raise(f, network, sets, tops, level, linksAt[level])
	}
}

// strays returns, by switch, the first cable of each InfiniBand host that is only on switches above the
// leaves. Those of one switch make a group of level 1, so that a scheduler's tree has a place for them.
func strays(f *fabric.Fabric) map[*fabric.Node][]*fabric.Link {
	bySwitch := map[*fabric.Node][]*fabric.Link{}
	for _, host := range f.Nodes {
		if host.Tier != fabric.Host || host.Group != nil {
			continue
		}

		var first *fabric.Link
		for upper, link := range host.Peers() {
			if link.IsSwept() && upper.Tier > fabric.Leaf && (first == nil || fabric.Compare(upper, first.Far(host)) < 0) {
				first = link
			}
		}
		if first != nil {
			bySwitch[first.Far(host)] = append(bySwitch[first.Far(host)], first)
		}
	}
	return bySwitch
}

// raise makes a group of each set that the links of one level enlarge.
func raise(f *fabric.Fabric, network string, sets forest, tops map[*fabric.Node]*fabric.Group, level int, links []*fabric.Link) {
	parts := map[*fabric.Node]bool{} // The roots of the sets that are joined.
	for _, link := range links {
		if a, b := sets.find(link.A), sets.find(link.B); a != b {
			parts[a], parts[b] = true, true
		}
	}

	for _, link := range links {
		sets.join(link.A, link.B)
	}

	made := map[*fabric.Node]*fabric.Group{}
	for part := range parts {
		root := sets.find(part)
		if made[root] == nil {
			made[root] = newGroup(f, network, level, root)
		}
		if child := tops[part]; child != nil {
			child.Parent, child.TopologyGroup.Parent = made[root], made[root].Id
			delete(tops, part)
		} else {
			part.Group = made[root]
		}
	}
	maps.Copy(tops, made)
}

func newGroup(f *fabric.Fabric, network string, level int, namesake *fabric.Node) *fabric.Group {
	id := text.Digest(strconv.Itoa(level), namesake.GetId())
	if network != fabric.Ethernet && (!namesake.IsSwitch() || namesake.Network != network) {
		id = text.Digest(id, network) // A host, or a spine that they share, may name a group in several networks.
	}

	group := &fabric.Group{TopologyGroup: &yang.TopologyGroup{
		Id: &id, Network: &network, Level: new(uint32(level)), Name: new(namesake.Label()),
	}}
	f.Groups = append(f.Groups, group)
	return group
}

// blocks joins the leaves that share most of their hosts, and each host to the
// block that has most of its cables, so that one miswired cable merges nothing.
// Hosts with no leaf join those that they are cabled to.
func blocks(f *fabric.Fabric) forest {
	leaves := map[*fabric.Node][]*fabric.Node{} // By host.
	shared := map[[2]*fabric.Node]int{}         // A leaf shares all its hosts with itself.
	for _, host := range f.Nodes {
		if host.Tier != fabric.Host {
			continue
		}
		own := leavesOf(host)
		leaves[host] = own
		for i, a := range own {
			for _, b := range own[i:] {
				shared[[2]*fabric.Node{a, b}]++
			}
		}
	}

	sets := forest{}
	for pair, hosts := range shared {
		if a, b := pair[0], pair[1]; areOneBlock(hosts, shared[[2]*fabric.Node{a, a}], shared[[2]*fabric.Node{b, b}]) {
			sets.join(a, b)
		}
	}

	for host, own := range leaves {
		if len(own) > 0 {
			sets.join(host, commonest(own, sets.find))
			continue
		}
		for peer := range peersIn(host, fabric.Host) {
			if len(leaves[peer]) == 0 {
				sets.join(host, peer)
			}
		}
	}
	return sets
}

// areOneBlock takes how many hosts two leaves share, and how many each has.
func areOneBlock(shared, a, b int) bool { return 2*shared > min(a, b) }

// leavesOf returns a host's, in their order.
func leavesOf(host *fabric.Node) (leaves []*fabric.Node) {
	for peer := range host.Peers() {
		if peer.Tier == fabric.Leaf {
			leaves = append(leaves, peer)
		}
	}
	slices.SortFunc(leaves, func(a, b *fabric.Node) int { return a.Index - b.Index })
	return slices.Compact(leaves)
}

// commonest returns the block that most of some leaves have, and of equals the first to have that many.
func commonest[B comparable](leaves []*fabric.Node, blockOf func(*fabric.Node) B) (best B) {
	counts := map[B]int{}
	for _, leaf := range leaves {
		block := blockOf(leaf)
		counts[block]++
		if counts[block] > counts[best] {
			best = block
		}
	}
	return best
}
