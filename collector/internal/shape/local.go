package shape

import (
	"cmp"
	"maps"
	"slices"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A recabling is the part of a change that could alter the shape. A cable that has changed
// is both removed and added.
type recabling struct {
	topology       *mib.Snapshot // With the change.
	nodes          []string
	removed, added []*yang.TopologyBuiltLink
}

func recablingOf(d mib.Delta) recabling {
	r := recabling{topology: d.After}
	for before, after := range mib.Changes[*yang.TopologyBuiltLink](d) {
		if before != nil && after != nil && endsOf(before) == endsOf(after) && before.GetSpeed() == after.GetSpeed() {
			continue
		}
		if before != nil {
			r.removed = append(r.removed, before)
		}
		if after != nil {
			r.added = append(r.added, after)
		}
	}

	for before, after := range mib.Changes[*yang.TopologyBuiltNode](d) {
		if before == nil || after == nil || traitsOf(before) != traitsOf(after) {
			r.nodes = append(r.nodes, cmp.Or(after, before).GetId())
		}
	}
	return r
}

func (r recabling) size() int { return len(r.nodes) + len(r.removed) + len(r.added) }

// traits are all that inference reads of a node.
type traits struct {
	name, domain, memberOf string
	hardware               hardware
	capabilities           uint32
	hasGPUs, isSwept       bool
}

func traitsOf(row *yang.TopologyBuiltNode) traits {
	n := &fabric.Node{TopologyNode: fabric.NodeAsBuilt(row)}
	return traits{
		name: row.GetName(), domain: row.GetDomain(), memberOf: row.GetMemberOf(), hardware: hardwareOf(n.TopologyNode),
		capabilities: row.GetEnabledCapabilities(), hasGPUs: hasGPUs(n), isSwept: row.Source == yang.NodeSourceSweep,
	}
}

func endsOf(row *yang.TopologyBuiltLink) [5]string {
	subnet := ""
	if row.Medium == yang.LinkMediumInfiniband {
		subnet = row.GetNetwork()
	}
	return [...]string{row.GetANode(), row.GetAPort(), row.GetBNode(), row.GetBPort(), subnet}
}

// take writes to txn what a pass would after a change, if that leaves the switches' shape alone.
// Otherwise it reports false: txn is of no use, and the model takes no further change.
func (m *model) take(txn *mib.Txn, r recabling) bool {
	// A pass costs about as much as this for one node in so many.
	const few, nodesToAChange = 64, 50
	if m.hasLooseCables || r.size() > few+len(m.nodes)/nodesToAChange {
		return false
	}

	// The switches' own are under no ID.
	byHost := map[string]*recabling{"": {topology: r.topology}}
	of := func(id string) *recabling {
		byHost[id] = cmp.Or(byHost[id], &recabling{topology: r.topology})
		return byHost[id]
	}
	for _, id := range r.nodes {
		of(id)
	}
	for _, row := range r.removed {
		own := of(m.hostOf(row))
		own.removed = append(own.removed, row)
		txn.Delete(&yang.TopologyManagementLink{Id: row.Id})
	}
	for _, row := range r.added {
		own := of(m.hostOf(row))
		own.added = append(own.added, row)
	}

	for _, id := range slices.Sorted(maps.Keys(byHost)) {
		if id == "" && !m.takeTrunks(txn, *byHost[id]) || id != "" && !m.takeHost(txn, id, *byHost[id]) {
			return false
		}
	}
	return true
}

// hostOf returns the ID of a cable's end that is not known for a switch, or "".
func (m *model) hostOf(row *yang.TopologyBuiltLink) string {
	for _, id := range []string{row.GetANode(), row.GetBNode()} {
		if n := m.nodes[id]; n == nil || !n.IsSwitch() {
			return id
		}
	}
	return ""
}

// linkOf returns a cable that is not yet connected, and puts it in txn if it is for management.
// It is nil if a node is missing. No end may be a switch that runs the agent.
func (m *model) linkOf(txn *mib.Txn, row *yang.TopologyBuiltLink, topology *mib.Snapshot) *fabric.Link {
	link := &fabric.Link{TopologyLink: fabric.LinkAsBuilt(row), A: m.nodes[row.GetANode()], B: m.nodes[row.GetBNode()]}
	if link.A == nil || link.B == nil {
		return nil
	}

	link.Lost = mib.Get(topology, &yang.TopologyLostLink{Id: row.Id})
	if rule := m.config.managementRule(link); rule != "" {
		link.Management = true
		txn.Put(&yang.TopologyManagementLink{Id: row.Id, Rule: &rule})
	}
	return link
}

func (g graph) connect(id string, link *fabric.Link) {
	g.links[id] = link
	link.A.Links, link.B.Links = append(link.A.Links, link), append(link.B.Links, link)
}

func (g graph) disconnect(id string, link *fabric.Link) {
	if g.links[id] == link {
		delete(g.links, id)
	}

	isIt := func(other *fabric.Link) bool { return other == link }
	link.A.Links, link.B.Links = slices.DeleteFunc(link.A.Links, isIt), slices.DeleteFunc(link.B.Links, isIt)
}

// isPlainSwitch reports whether a node is a switch whatever hangs on it, and makes no other one.
func (m *model) isPlainSwitch(n *fabric.Node) bool {
	return n.IsSwitch() && !tellsOfCompute(n) && !fabric.SaysStation(n.TopologyNode) && !m.unsettled[n] && n.Source != yang.NodeSourceSweep
}

// hasCableBeside reports whether a switch has one that leads elsewhere than to a node. One
// more or less for management then does not decide whether it is of that network.
func hasCableBeside(n, peer *fabric.Node) bool {
	return slices.ContainsFunc(n.Links, func(link *fabric.Link) bool { return link.Far(n) != peer })
}
