package shape

import (
	"maps"
	"slices"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A host comes, goes or is cabled anew without a pass, if it is an ordinary one on leaves that
// have others, and if nothing that the inference reads off those leaves tips over.

// takeHost is take for one host and its cables.
func (m *model) takeHost(txn *mib.Txn, id string, r recabling) bool {
	host, row := m.nodes[id], mib.Get(r.topology, &yang.TopologyBuiltNode{Id: &id})
	if host == nil && row == nil || host != nil && !m.isOrdinary(host) || memberOf(host) != row.GetMemberOf() {
		return false
	}

	if host == nil {
		host = &fabric.Node{TopologyNode: asHost(row), Tier: fabric.Host}
		m.nodes[id] = host
	} else {
		m.division.count(host, -1)
	}

	near, isKnown := m.vicinityOf(host, r.added)
	if !isKnown {
		return false
	}
	before := near.portray()

	m.breakage.unseat(host)
	if !m.recable(txn, host, row, r) || !maps.Equal(before, near.portray()) || !m.keepsRails(near.touched) {
		return false
	}

	if row == nil {
		delete(m.nodes, id)
	}
	return m.settleHost(txn, host, r.topology)
}

func memberOf(host *fabric.Node) string {
	if host == nil {
		return ""
	}
	return host.GetMemberOf()
}

func asHost(row *yang.TopologyBuiltNode) *yang.TopologyNode {
	node := fabric.NodeAsBuilt(row)
	node.Role = yang.NodeRoleHost
	return node
}

// recable reports whether the host is still ordinary or, with no row, is gone with all its cables.
func (m *model) recable(txn *mib.Txn, host *fabric.Node, row *yang.TopologyBuiltNode, r recabling) bool {
	if row != nil {
		host.TopologyNode = asHost(row)
	}

	for _, removed := range r.removed {
		link := m.links[removed.GetId()]
		if link == nil || link.A != host && link.B != host {
			return false // Its ID has passed to a cable of another node.
		}
		m.disconnect(removed.GetId(), link)
	}
	for _, added := range r.added {
		link := m.linkOf(txn, added, r.topology)
		if link == nil || link.A == link.B {
			return false
		}
		m.connect(added.GetId(), link)
	}

	if row == nil {
		return len(host.Links) == 0
	}
	return m.isOrdinary(host)
}

// isOrdinary reports whether a node is surely a host, and no switch owes it its tier or its network.
func (m *model) isOrdinary(n *fabric.Node) bool {
	stated := m.config.stated(n).Tier
	isSeed := stated != nil || tellsOfCompute(n)

	switch {
	case n.Tier != fabric.Host || n.Source == yang.NodeSourceSweep || stated != nil && *stated != fabric.Host:
		return false
	case isSeed:
	case m.config.nodeRule(n) != "":
		return false
	case !fabric.SaysStation(n.TopologyNode) && (onlyPeer(n) == nil || hardwareOf(n.TopologyNode) == noCompute):
		return false
	}

	return !slices.ContainsFunc(n.Links, func(link *fabric.Link) bool {
		peer := link.Far(n)
		switch {
		case link.IsSwept() || !m.isPlainSwitch(peer):
			return true
		case link.Management:
			return !hasCableBeside(peer, n)
		}
		return !m.isLeafWithout(peer, n, isSeed)
	})
}

// isLeafWithout reports whether two other hosts make a switch a leaf. Against one that
// tiers are counted from, only its likes weigh.
func (m *model) isLeafWithout(leaf, host *fabric.Node, isSeed bool) bool {
	var first *fabric.Node
	for peer := range leaf.Peers() {
		if peer == host || peer == first || peer.Tier != fabric.Host || isSeed && !tellsOfCompute(peer) && m.config.stated(peer).Tier == nil {
			continue
		}
		if first != nil {
			return leaf.Tier == fabric.Leaf
		}
		first = peer
	}
	return false
}

func (m *model) keepsRails(leaves []*fabric.Node) bool {
	return !slices.ContainsFunc(leaves, func(leaf *fabric.Node) bool {
		return leaf.Tier == fabric.Leaf && leaf.Rail != railOfLeaf(leaf, m.config)
	})
}

// settleHost writes what follows from a host's cables or from its being gone, unless the networks tip over.
func (m *model) settleHost(txn *mib.Txn, host *fabric.Node, topology *mib.Snapshot) bool {
	isThere := m.nodes[host.GetId()] != nil
	own := new(class)
	if isThere {
		own = m.division.count(host, +1)
	}

	networks, isAlike := m.division.review(m.config)
	if !isAlike {
		return false
	}
	mib.Replace(txn, networks)

	for _, row := range furtherGroups(host) {
		txn.Delete(row)
	}
	host.Network = own.network
	joinGroups(host)
	for _, row := range furtherGroups(host) {
		txn.Put(row)
	}

	if isThere {
		txn.Put(position(host))
	} else {
		txn.Delete(position(host))
	}

	m.accounts.move(txn, host, topology)
	m.breakage.judge(txn, []*fabric.Node{host})
	return true
}

// joinGroups puts a host in the group that has most of its leaves, in each of their networks.
func joinGroups(host *fabric.Node) {
	byNetwork := map[string][]*fabric.Node{}
	for _, leaf := range leavesOf(host) {
		byNetwork[leaf.Network] = append(byNetwork[leaf.Network], leaf)
	}

	host.Group, host.FurtherGroups = nil, nil
	for network, leaves := range byNetwork {
		group := commonest(leaves, func(leaf *fabric.Node) *fabric.Group { return leaf.Group })
		if network == host.Network {
			host.Group = group
		} else {
			host.FurtherGroups = append(host.FurtherGroups, group)
		}
	}
}
