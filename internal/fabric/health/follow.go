package health

import (
	"cmp"
	"slices"

	"github.com/rackvane/rackvane/internal/fabric/names"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// OwnTables returns those of the server's own tree that Follow reads.
func (w *World) OwnTables() []*yang.Table {
	return append(w.tablesIn(ofOwnRow),
		yang.TableFor[*yang.TopologyNode](),
		yang.TableFor[*yang.TopologyLostNode](),
		yang.TableFor[*yang.TopologyPosition](),
		yang.TableFor[*yang.TopologyLink](),
		yang.TableFor[*yang.TopologyLostLink](),
		yang.TableFor[*yang.TopologyTarget](),
		yang.TableFor[*yang.TopologyBuiltTarget](),
		yang.TableFor[*yang.TopologyJoinedNode](),
		yang.TableFor[*yang.TopologyBuiltDevice](),
		yang.TableFor[*yang.TopologyMaintenance](),
	)
}

// ToldTables returns those of a target's tree that FollowTarget reads.
func (w *World) ToldTables() []*yang.Table {
	return append(w.toldRowTables(),
		yang.TableFor[*yang.ComputeLocal](),
		yang.TableFor[*yang.ComputePort](),
		yang.TableFor[*yang.PoolLocal](),
		yang.TableFor[*yang.TopologyHealth](),
	)
}

func (w *World) toldRowTables() []*yang.Table { return append(w.tablesIn(ofToldRow), relayedTables...) }

func (w *World) tablesIn(sort int) (tables []*yang.Table) {
	for in := range w.rules {
		if in.sort == sort {
			tables = append(tables, in.table)
		}
	}
	return tables
}

// Follow takes a change of the server's own tree.
func (w *World) Follow(d mib.Delta) {
	w.own = d.After

	for before, after := range mib.Changes[*yang.TopologyNode](d) {
		w.changeNode(cmp.Or(after, before).GetId(), func(n *Node) { n.live = after })
	}
	for before, after := range mib.Changes[*yang.TopologyLostNode](d) {
		w.changeNode(cmp.Or(after, before).GetId(), func(n *Node) { n.lost = after })
	}
	for before, after := range mib.Changes[*yang.TopologyPosition](d) {
		w.changeNode(cmp.Or(after, before).GetNode(), func(n *Node) { n.position = after })
	}
	w.followDevices(d)

	for before, after := range mib.Changes[*yang.TopologyLink](d) {
		w.changeCable(cmp.Or(after, before).GetId(), func(c *Cable) { c.live = after })
	}
	for before, after := range mib.Changes[*yang.TopologyLostLink](d) {
		w.changeCable(cmp.Or(after, before).GetId(), func(c *Cable) { c.lost = after })
	}

	for before, after := range mib.Changes[*yang.TopologyTarget](d) {
		w.changeTarget(cmp.Or(after, before).GetAddress(), func(t *Target) {
			if t.is(yang.TargetStateFailed) && after.GetState() == yang.TargetStateFresh {
				t.returned = timeOf(after.GetSince())
			}
			t.row = after
		})
	}
	for before, after := range mib.Changes[*yang.TopologyBuiltTarget](d) {
		w.changeTarget(cmp.Or(after, before).GetAddress(), func(t *Target) { t.built = after })
	}
	w.followJoined(d)

	for before, after := range mib.Changes[*yang.TopologyMaintenance](d) {
		w.mute(before, -1)
		w.mute(after, +1)
	}
	w.followRows(nil, d, ofOwnRow)
}

// followJoined lets go of the old addresses first, since another node may have taken one.
func (w *World) followJoined(d mib.Delta) {
	for before := range mib.Changes[*yang.TopologyJoinedNode](d) {
		if before != nil {
			w.changeTarget(before.GetAddress(), func(t *Target) { t.joined = nil })
		}
	}
	for _, after := range mib.Changes[*yang.TopologyJoinedNode](d) {
		if after != nil {
			w.changeTarget(after.GetAddress(), func(t *Target) { t.joined = after })
		}
	}
}

// FollowTarget takes a change of the tree of the target whose address the delta names.
func (w *World) FollowTarget(d mib.Delta) {
	t := w.target(d.Target)
	t.tree = d.After
	w.followRows(t, d, ofToldRow)
	w.followIdentity(t, d)

	for before, after := range mib.Changes[*yang.ComputePort](d) {
		w.followPort(t.node, before)
		w.followPort(t.node, after)
	}
	for before, after := range mib.Changes[*yang.TopologyHealth](d) {
		if before == nil || after == nil {
			w.due.add(t)
		}
	}
	w.pruneTarget(t)
}

func (w *World) followRows(t *Target, d mib.Delta, sort int) {
	for table := range d.Tables() {
		isRelayed := t != nil && slices.Contains(relayedTables, table)
		if !isRelayed && w.rules[scope{sort: sort, table: table}] == nil {
			continue
		}

		for before, after := range d.Rows(table) {
			w.due.add(rowAt{target: t, table: table, key: mib.KeyOf(cmp.Or(after, before))})
		}
	}
}

func (w *World) followPort(n *Node, port *yang.ComputePort) {
	if n == nil || port == nil {
		return
	}

	w.touch(n.end(port.GetName()).site())
	for _, c := range n.cables {
		if c.touches(n, port.GetName()) {
			w.due.add(c)
		}
	}
}

// followIdentity keeps the targets by the chassis ID that they give as their own.
func (w *World) followIdentity(t *Target, d mib.Delta) {
	was, is := identityOf(d.Before), identityOf(d.After)
	if was == is {
		return
	}

	w.byChassis[was.chassis] = slices.DeleteFunc(w.byChassis[was.chassis], func(other *Target) bool { return other == t })
	if len(w.byChassis[was.chassis]) == 0 {
		delete(w.byChassis, was.chassis)
	}
	if is.chassis != "" {
		w.byChassis[is.chassis] = append(w.byChassis[is.chassis], t)
	}

	w.due.add(t)
	for _, other := range slices.Concat(w.byChassis[was.chassis], w.byChassis[is.chassis]) {
		w.due.add(other)
	}
}

func (w *World) mute(row *yang.TopologyMaintenance, windows int) {
	if row == nil {
		return
	}

	site := Site{node: row.GetNode(), port: row.GetPort()}
	w.touch(site)
	w.muted[site] += windows
	if w.muted[site] == 0 {
		delete(w.muted, site)
	}
}

// traits are all that is read of a node by the rules of other subjects.
type traits struct {
	known, stale, host, management bool
	name, domain, rail             string
	source                         yang.NodeSource
	state                          yang.ComputeState
	devices                        uint32
	tier                           int
}

func (n *Node) traits() traits {
	return traits{
		known:      n.row != nil,
		stale:      n.live.GetStale(),
		host:       n.isHost(),
		management: n.position.GetManagement(),
		name:       n.row.GetName(),
		domain:     n.row.GetDomain(),
		rail:       n.position.GetRail(),
		source:     n.row.GetSource(),
		state:      n.row.GetState(),
		devices:    n.row.GetGraphicsMax() + n.row.GetDedicatedMax(),
		tier:       n.tier(),
	}
}

func (w *World) node(id string) *Node {
	if w.nodes[id] == nil {
		w.nodes[id] = &Node{id: id}
	}
	return w.nodes[id]
}

func (w *World) changeNode(id string, change func(*Node)) {
	n := w.node(id)
	was := n.traits()

	change(n)
	n.row = n.live
	if n.live == nil && n.lost != nil {
		n.row = remembered(n.lost)
	}

	w.due.add(n)
	if n.traits() != was {
		w.rename(n, was.name)
		w.disturb(n)
	}
	w.pruneNode(n)
}

func remembered(lost *yang.TopologyLostNode) *yang.TopologyNode {
	return &yang.TopologyNode{
		Id:                  lost.Id,
		Name:                lost.Name,
		Domain:              lost.Domain,
		Source:              lost.Source,
		EnabledCapabilities: lost.EnabledCapabilities,
		State:               lost.State,
		GeneralMax:          lost.GeneralMax,
		GraphicsMax:         lost.GraphicsMax,
		DedicatedMax:        lost.DedicatedMax,
	}
}

func (w *World) rename(n *Node, oldName string) {
	w.touch(nameSite(names.Stem(oldName)))
	w.touch(nameSite(names.Stem(n.row.GetName())))

	if n.row == nil {
		w.directory.Delete(n.id)
	} else {
		w.directory.Put(n.id, n.row.GetName(), n)
	}
}

// disturb makes due all that reads a node.
func (w *World) disturb(n *Node) {
	w.due.add(n)
	w.touch(nodeSite(n.id))

	for _, t := range n.targets {
		w.due.add(t)
	}
	for _, c := range n.cables {
		w.due.add(c)
		w.due.add(c.far(n))
		w.touch(nodeSite(c.far(n).id))
	}
}

func (w *World) pruneNode(n *Node) {
	if n.row == nil && n.position == nil && len(n.cables)+len(n.targets)+len(n.devices) == 0 {
		delete(w.nodes, n.id)
	}
}

func (w *World) changeCable(id string, change func(*Cable)) {
	c := w.cables[id]
	if c == nil {
		c = &Cable{id: id}
	} else {
		w.unplug(c)
	}
	was := c.nodes

	change(c)
	w.due.add(c)
	if c.exists() {
		w.plug(c)
	}

	for _, n := range was {
		if n != nil {
			w.pruneNode(n)
		}
	}
}

func (w *World) plug(c *Cable) {
	w.cables[c.id] = c
	c.nodes = [...]*Node{w.node(c.row().GetANode()), w.node(c.row().GetBNode())}
	for _, n := range slices.Compact(slices.Clone(c.nodes[:])) {
		n.cables = append(n.cables, c)
	}
	w.disturbEnds(c)
}

func (w *World) unplug(c *Cable) {
	delete(w.cables, c.id)
	for _, n := range c.nodes {
		n.cables = slices.DeleteFunc(n.cables, func(other *Cable) bool { return other == c })
	}
	w.disturbEnds(c)
}

func (w *World) disturbEnds(c *Cable) {
	near, far := c.sockets()
	for _, s := range []socket{near, far} {
		w.due.add(s.Node)
		w.touch(s.end().site())

		// A domain may have named the port otherwise.
		if w.Controller != "" && c.crossesDomains() {
			w.touch(nodeSite(s.id))
		}
	}
}

func compareTargets(a, b *Target) int { return cmp.Compare(a.address, b.address) }

func (w *World) target(address string) *Target {
	if w.targets[address] == nil {
		w.targets[address] = &Target{address: address}
	}
	return w.targets[address]
}

func (w *World) changeTarget(address string, change func(*Target)) {
	t := w.target(address)
	oldState, oldNode := t.row.GetState(), t.node

	change(t)
	w.unread.keepIf(t, t.is(yang.TargetStateConnecting))
	w.failed.keepIf(t, t.is(yang.TargetStateFailed))
	w.attach(t)

	w.due.add(t)
	w.touch(targetSite(address))
	if t.row.GetState() != oldState || t.node != oldNode {
		w.disturbTold(t)
	}
	w.pruneTarget(t)
}

// attach files a target under the node that answers there, or last did.
func (w *World) attach(t *Target) {
	id := ""
	if t.row != nil {
		id = cmp.Or(t.row.GetNode(), t.built.GetNode())
	}

	if old := t.node; old != nil && old.id != id {
		w.disturb(old)
		old.targets = slices.DeleteFunc(old.targets, func(other *Target) bool { return other == t })
		t.node = nil
		w.pruneNode(old)
	}
	if t.node == nil && id != "" {
		t.node = w.node(id)
		t.node.targets = append(t.node.targets, t)
		slices.SortFunc(t.node.targets, compareTargets)
	}
}

// disturbTold makes due all that rests on a target's word.
func (w *World) disturbTold(t *Target) {
	if t.node != nil {
		w.disturb(t.node)
	}
	for _, namesake := range w.byChassis[t.local().GetChassisId()] {
		w.due.add(namesake)
	}

	for _, table := range w.toldRowTables() {
		for key := range t.tree.Rows(table) {
			w.due.add(rowAt{target: t, table: table, key: key})
		}
	}
	for row := range mib.All[*yang.TopologyNode](t.tree) {
		if n := w.nodes[row.GetId()]; n != nil {
			w.due.add(n)
		}
	}
}

func (w *World) pruneTarget(t *Target) {
	if t.row == nil && t.built == nil && t.joined == nil && t.tree == nil {
		delete(w.targets, t.address)
	}
}
