package memory

import (
	"cmp"
	"slices"
	"time"

	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/domain/lldpid"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/names"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A node is one of the fabric as built.
type node struct {
	row     *yang.TopologyBuiltNode
	live    *yang.TopologyNode // Nil while it is off the map.
	lost    *yang.TopologyLostNode
	cables  []*cable
	plugs   plugs
	status  status
	devices fitted

	// dismissed is true from its being forgotten until something shows it to be alive.
	dismissed bool
	// leaving is true if it goes with the last frame that a neighbour holds of it.
	leaving bool
	isDue   bool

	// On a controller, the domains' word that it is lost, and since when none has told of it.
	told   []word
	untold time.Time
}

func (n *node) id() string { return n.row.GetId() }

func (n *node) touch(m *Memory) { m.dueNodes.Add(n) }

func (n *node) touchAround(m *Memory) {
	n.touch(m)
	n.touchCables(m)
}

func (n *node) touchCables(m *Memory) {
	for _, c := range n.cables {
		c.touch(m)
	}
}

func (n *node) tellsOfCompute() bool {
	return compute.TellsOfCompute(&yang.TopologyNode{State: n.row.State})
}

// followNodes takes those that have left first, so that one that has only changed its ID is recognized.
func (m *Memory) followNodes(d mib.Delta) {
	var onMap []*yang.TopologyNode
	for before, after := range mib.Changes[*yang.TopologyNode](d) {
		if after != nil {
			onMap = append(onMap, after)
		} else if n := m.nodes[before.GetId()]; n != nil {
			n.live = nil
			n.touchAround(m)
		}
	}

	// Those that keep their IDs are nobody's forebears.
	var newcomers []*yang.TopologyNode
	for _, after := range onMap {
		if n := m.nodes[after.GetId()]; n != nil && !m.makeRoom(n, after) {
			m.see(n, after)
		} else {
			newcomers = append(newcomers, after)
		}
	}

	for _, live := range newcomers {
		n := cmp.Or(m.recognize(live), m.replacedBy(live))
		if n == nil {
			n = m.addNode(&yang.TopologyBuiltNode{Id: live.Id})
		} else {
			m.rename(n, live.GetId())
		}
		m.see(n, live)
	}
}

func (m *Memory) see(n *node, live *yang.TopologyNode) {
	if n.live == nil || n.live.GetStale() != live.GetStale() || n.live.Source != live.Source {
		n.touchAround(m)
	}
	n.live = live

	row := nodeAsBuilt(n.row, live)
	if m.controller && (row.Source == live.Source || row.Via == nil) {
		row = toldBy(row, m.chart.TellerOf(live.GetId()))
	}
	m.revise(n, row)
}

func (m *Memory) addNode(row *yang.TopologyBuiltNode) *node {
	n := &node{row: row}
	n.dismissed = slices.ContainsFunc(m.speakers[n.id()], func(t *target) bool { return t.row.GetForgotten() })
	m.fileNode(n, true)
	n.touch(m)
	return n
}

// revise gives a node a new row, with the same ID.
func (m *Memory) revise(n *node, row *yang.TopologyBuiltNode) {
	if yang.TableOf(row).Equal(n.row, row) {
		return
	}

	m.fileNode(n, false)
	n.row = row
	m.fileNode(n, true)
	n.touchAround(m)
}

// fileNode puts a node in the indexes, or takes it out.
func (m *Memory) fileNode(n *node, wanted bool) {
	if wanted {
		m.nodes[n.id()] = n
	} else {
		delete(m.nodes, n.id())
	}

	if isOwnName(n.row.GetName()) {
		m.named.keep(names.Fold(n.row.GetName()), n, wanted)
	}
	m.members.keep(n.row.GetMemberOf(), n, wanted)
	for _, id := range fabric.SplitTexts(n.row.GetOtherIds()) {
		m.aliases.keep(id, n, wanted)
	}
}

// dropNode takes out a node that is not on the map, with its cables.
func (m *Memory) dropNode(n *node) {
	for _, c := range slices.Clone(n.cables) {
		m.dropCable(c)
	}
	for _, member := range m.members[n.id()] {
		member.touch(m)
	}
	for _, t := range m.speakers[n.id()] {
		t.touch(m)
	}

	m.fileNode(n, false)
	m.unpublishNode(n)
	m.track(n, false, false)
	m.displaced.keep(n, false)
	m.overheard.keep(n, false)
	m.timetable.remove(n)
}

func (m *Memory) unpublishNode(n *node) {
	m.unpublishDevices(n)
	m.publish(n.row, hidden)
	m.publish(&yang.TopologyLostNode{Id: n.row.Id}, hidden)
}

func (m *Memory) judgeNode(n *node) {
	m.timetable.remove(n)
	if m.nodes[n.id()] != n {
		return
	}

	if slices.ContainsFunc(m.speakers[n.id()], (*target).answers) {
		n.leaving = false
	}
	n.dismissed = n.dismissed && !m.isAlive(n)
	m.reviseStatus(n)

	wasLost := n.lost != nil
	switch m.verdictOnNode(n) {
	case gone:
		m.dropNode(n)
		return
	case lost:
		n.lost = lostNode(n.row, cmp.Or(m.lostSince(n), m.stamp()))
	case present:
		n.lost, n.untold = nil, time.Time{}
	case unknown:
	}
	if n.lost != nil && m.hasExpired(n, n.lost.GetSince()) {
		m.dropNode(n)
		return
	}

	if wasLost != (n.lost != nil) {
		n.touchCables(m)
	}
	m.publishNode(n)
}

// isNew reports whether a node is on the map, and has yet to be given its status.
func (n *node) isNew() bool { return n.live != nil && n.status == hidden && !n.dismissed }

func (m *Memory) reviseStatus(n *node) {
	if s := m.statusOf(n); s != n.status {
		n.status = s
		n.touchCables(m)
	}
}

func (m *Memory) publishNode(n *node) {
	m.track(n, n.live == nil, n.lost != nil)
	m.displaced.keep(n, n.live == nil && len(n.cables) == 0 && n.row.Source == yang.NodeSourceNeighbor)
	m.overheard.keep(n, m.controller && n.live.GetSource() == yang.NodeSourceNeighbor && n.row.Source != yang.NodeSourceNeighbor)
	if m.overheard[n] {
		m.chart.Reconsider(n.id())
	}

	m.publish(n.row, n.status)
	m.judgeDevices(n)
	if n.lost != nil {
		m.publish(n.lost, n.status)
	} else {
		m.publish(&yang.TopologyLostNode{Id: n.row.Id}, hidden)
	}
}

// A verdict is what the evidence says of a node or a cable.
type verdict int

const (
	unknown verdict = iota // It stays as it was.
	present
	lost
	gone // It is no longer expected.
)

func (m *Memory) verdictOnNode(n *node) verdict {
	switch {
	case n.live != nil:
		return present
	case n.status == hidden:
		return gone
	case len(n.told) > 0:
		n.untold = time.Time{}
		return lost
	case m.controller:
		return m.domainsVerdict(n, &n.untold, n)
	case n.status == visiting:
		return gone
	}

	targets := m.speakers[cmp.Or(n.row.GetMemberOf(), n.id())]
	switch {
	case slices.ContainsFunc(targets, (*target).isUntried):
		return unknown
	case len(targets) > 0:
		return lost
	case slices.ContainsFunc(n.cables, func(c *cable) bool { return c.isHeard() && !c.isLost() }):
		return unknown
	case len(n.cables) > 0:
		return lost
	case len(m.displaced) >= maxUnaccounted && !m.displaced[n]:
		return gone
	case n.row.Source == yang.NodeSourceNeighbor && n.tellsOfCompute() && len(m.named[names.Fold(n.row.GetName())]) <= 1:
		return lost // Others have taken its ports, and a scheduler still knows it.
	}
	return gone
}

// lostSince returns when a node was lost, or nil if that is now.
func (m *Memory) lostSince(n *node) *uint32 {
	if n.lost != nil {
		return n.lost.Since
	}
	if len(n.told) > 0 {
		return new(n.told[0].onNode().GetSince())
	}
	if targets := m.speakers[n.id()]; len(targets) > 0 {
		return targets[0].row.SilentSince
	}
	return nil
}

// isAlive reports whether more speaks for a node than frames that its neighbours may only be holding.
func (m *Memory) isAlive(n *node) bool {
	if n.live == nil || n.live.GetStale() {
		return false
	}
	return n.live.Source != yang.NodeSourceNeighbor || slices.ContainsFunc(n.cables, m.works)
}

func (m *Memory) statusOf(n *node) status {
	switch {
	case n.dismissed:
		return hidden
	case n.leaving || n.isVisitor():
		return visiting
	}
	return remembered
}

// isVisitor reports whether a node is no compute node, no switch and no target, as a laptop is not.
func (n *node) isVisitor() bool {
	capabilities := n.row.GetEnabledCapabilities()
	switch {
	case n.row.Source != yang.NodeSourceNeighbor || n.row.State != 0 || n.isSwept():
		return false
	case lldpid.IsStation(capabilities) || capabilities&lldpid.Telephone != 0:
		return true
	case lldpid.Forwards(capabilities):
		return false
	case len(n.cables) == 0 || fabric.IsController(fabric.NodeAsBuilt(n.row)):
		return true
	}

	// One that says nothing is a switch if it joins two nodes, or if a host hangs on it.
	peer := n.cables[0].far(n)
	return !slices.ContainsFunc(n.cables, func(c *cable) bool { return c.far(n) != peer }) && !peer.isHost()
}

// isHost tells a compute node from a switch that runs the agent, and so tells of its CPUs.
func (n *node) isHost() bool {
	if n.row.GetGraphicsMax()+n.row.GetDedicatedMax() > 0 {
		return true
	}
	return n.tellsOfCompute() && !slices.ContainsFunc(n.cables, func(c *cable) bool { return c.far(n).tellsOfCompute() })
}
