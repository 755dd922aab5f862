package memory

import (
	"cmp"
	"slices"

	"github.com/rackvane/rackvane/collector/internal/topology/devices"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/names"
	"github.com/rackvane/rackvane/yang"
)

// The map names a node or a link by what it knows now, so an outage can change an ID.
// So can a repair. This file finds what is the same under another.

func isOwnName(name string) bool { return devices.IsName(name) && !names.IsDefault(name) }

func namesDiffer(a, b string) bool { return isOwnName(a) && isOwnName(b) && !names.Same(a, b) }

// recognize returns the node that has a row's ID, or else one off the map that has been heard under it.
func (m *Memory) recognize(live *yang.TopologyNode) *node {
	if n := m.nodes[live.GetId()]; n != nil {
		return n
	}

	candidates := slices.Clone(m.aliases[live.GetId()])
	for _, id := range fabric.SplitTexts(live.GetOtherIds()) {
		candidates = append(candidates, m.nodes[id])
	}
	return only(candidates, func(n *node) bool {
		return n != nil && n.live == nil && !namesDiffer(n.row.GetName(), live.GetName())
	})
}

// replacedBy returns the node off the map whose name a newcomer has.
func (m *Memory) replacedBy(live *yang.TopologyNode) *node {
	return only(m.named[names.Fold(live.GetName())], func(n *node) bool {
		return n.live == nil && n.row.GetDomain() == live.GetDomain() && !slices.ContainsFunc(m.speakers[n.id()], func(t *target) bool {
			return t.isUntried() && t.live.GetNode() == ""
		})
	})
}

// only returns the one node that fits, or nil.
func only(nodes []*node, fits func(*node) bool) (found *node) {
	for _, n := range nodes {
		if !fits(n) || n == found {
			continue
		}
		if found != nil {
			return nil
		}
		found = n
	}
	return found
}

// makeRoom frees a chassis ID that two machines share, if the other one now has it to itself.
func (m *Memory) makeRoom(n *node, live *yang.TopologyNode) (freed bool) {
	id, name := live.GetId(), n.row.GetName()
	isTwin := func(twin *node) bool { return twin.live == nil && names.Same(twin.row.GetName(), live.GetName()) }
	if !slices.ContainsFunc(m.aliases[id], isTwin) || !namesDiffer(name, live.GetName()) {
		return false
	}

	n.live = nil
	m.rename(n, yang.ColumnFor[*yang.TopologyBuiltNode]("id").Fit(id+"@"+name))
	return true
}

// findHeir joins a node that is off the map to the one on it that is heard under its ID.
func (m *Memory) findHeir(n *node) {
	for _, id := range fabric.SplitTexts(n.row.GetOtherIds()) {
		m.join(m.nodes[id], n)
		m.join(n, m.nodes[id])
	}
	for _, heir := range m.aliases[n.id()] {
		m.join(n, heir)
	}
}

func (m *Memory) join(n, heir *node) {
	if n == nil || heir == nil || n.live != nil || heir.live == nil || m.nodes[n.id()] != n ||
		namesDiffer(n.row.GetName(), heir.row.GetName()) {
		return
	}

	row := *nodeAsBuilt(n.row, fabric.NodeAsBuilt(heir.row))
	row.OtherIds, row.Via = union(heir.id(), row.OtherIds, n.row.Id), cmp.Or(row.Via, heir.row.Via)
	m.revise(heir, &row)
	m.inheritDevices(heir, n)

	m.redirect(n, heir.id())
	m.tellOfNode(heir, n.told...)
	for _, c := range slices.Clone(n.cables) {
		m.moveCable(c, n, heir)
	}
	m.dropNode(n)
}

// rename gives a node another ID.
func (m *Memory) rename(n *node, id string) {
	if other := m.nodes[id]; other != nil {
		m.dropNode(other)
	}

	m.redirect(n, id)
	m.fileNode(n, false)
	m.unpublishNode(n)

	row := *n.row
	row.Id, row.OtherIds = &id, union(id, row.OtherIds, row.Id)
	n.row = &row
	if n.lost != nil {
		n.lost = lostNode(n.row, n.lost.Since)
	}
	m.fileNode(n, true)
	n.touchAround(m)
}

// redirect has the targets and the members of a node name it by another ID. A target
// that names a node itself is left to do so.
func (m *Memory) redirect(n *node, id string) {
	for _, t := range m.speakers[n.id()] {
		if t.live.GetNode() == "" {
			row := *t.row
			row.Node = &id
			m.restate(t, &row)
			t.touch(m)
		}
	}

	for _, member := range m.members[n.id()] {
		row := *member.row
		row.MemberOf = &id
		m.revise(member, &row)
	}
}

// noteReplacement lets a node go whose target or port a namesake has taken.
func (m *Memory) noteReplacement(former, heir *node) {
	if former != nil && heir != nil && former != heir && names.Same(former.row.GetName(), heir.row.GetName()) {
		former.leaving = true
		former.touch(m)
	}
}

// findSuccessor takes out a cable that is off the map, if one that is on it has one of its
// ports. Then it has been moved, or is that very cable with a port spelled in another way.
func (m *Memory) findSuccessor(c *cable) {
	for _, other := range m.rivals(c) {
		m.succeed(c, other)
		m.succeed(other, c)
	}
}

func (m *Memory) succeed(old, c *cable) {
	if old.live != nil || c.live == nil || old.dropped {
		return
	}

	if ends, same := old.alignedWith(c); same {
		m.inherit(c, old, ends)
		return
	}

	was, is, found := old.sharedPort(c)
	if !found || !old.owns(old.ends[was]) || !c.owns(c.ends[is]) || !m.works(c) || c.provisional && m.isContested(c) {
		return
	}
	if min(m.statusOf(c.ends[0].node), m.statusOf(c.ends[1].node)) == remembered {
		m.noteReplacement(old.ends[1-was].node, c.ends[1-is].node)
		m.dropCable(old)
	}
}

// inherit gives a cable all that was known of it under its former ID.
func (m *Memory) inherit(c, old *cable, ends [2]end) {
	m.dropCable(old)
	m.enrich(c, ends, old.confidence)
	m.tellOfCable(c, old.told...)
	c.provisional = c.provisional && old.provisional
	c.lostSince, c.arrived = cmp.Or(old.lostSince, c.lostSince), old.arrived
}

// enrich adds to a cable what was known of it before, or elsewhere.
func (m *Memory) enrich(c *cable, ends [2]end, confidence yang.LinkConfidence) {
	c.file(false)
	for i := range c.ends {
		c.ends[i] = ends[i].with(c.ends[i])
	}
	c.confidence = c.surest(confidence, c.confidence)
	c.file(true)
	c.touch(m)
}

// alignedWith returns a cable's ends in the order of another's, if the two are one cable:
// they join the same nodes, one port is the same, and the other is not known to differ.
func (c *cable) alignedWith(other *cable) (ends [2]end, same bool) {
	for _, ends := range [][2]end{c.ends, {c.ends[1], c.ends[0]}} {
		if ends[0].node != other.ends[0].node || ends[1].node != other.ends[1].node {
			continue
		}

		for i, e := range ends {
			far, theirs := ends[1-i], other.ends[1-i]
			vague := far.doubt != 0 || theirs.doubt != 0
			if e.isPort(other.ends[i]) && (far.isPort(theirs) || vague && e.doubt == 0 && other.ends[i].doubt == 0) {
				return ends, true
			}
		}
	}
	return ends, false
}

// owns reports whether no second cable can be at one of a cable's ends. An address in
// place of a name may be that of all of a switch's ports.
func (c *cable) owns(e end) bool {
	switch {
	case e.port == "" || e.doubt == yang.PortDoubtAggregate || c.confidence == yang.LinkConfidenceShared:
		return false
	case e.doubt == yang.PortDoubtUnnamed:
		return e.node.isHost() && fabric.IsCertain(c.confidence)
	}
	return true
}
