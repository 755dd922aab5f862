package memory

import (
	"cmp"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// Adopt takes a change of what is stored: all of it at the start, and later what another
// member of the cluster has written. What is on the map here outranks it.
func (m *Memory) Adopt(d mib.Delta) {
	if mib.Get(d.After, &yang.TopologyMemory{}).GetSurveyed() {
		m.surveyed = true
		m.kept.Put(&yang.TopologyMemory{Surveyed: new(true)})
	}

	for before, after := range mib.Changes[*yang.TopologyBuiltTarget](d) {
		m.adoptTarget(cmp.Or(after, before).GetAddress(), after)
	}
	for before, after := range mib.Changes[*yang.TopologyBuiltNode](d) {
		m.adoptNode(cmp.Or(after, before).GetId(), after)
	}
	for before, after := range mib.Changes[*yang.TopologyBuiltLink](d) {
		m.adoptLink(cmp.Or(after, before).GetId(), after)
	}

	m.adoptDevices(d)

	for _, row := range mib.Changes[*yang.TopologyLostNode](d) {
		if n := m.nodes[row.GetId()]; n != nil && n.live == nil {
			n.lost = lostNode(n.row, row.Since)
			n.touch(m)
		}
	}
	for _, row := range mib.Changes[*yang.TopologyLostLink](d) {
		if c := m.cables[row.GetId()]; c != nil && !m.works(c) {
			c.lostSince, c.noCarrier = row.Since, row.GetNoCarrier()
			c.touch(m)
		}
	}
}

func (m *Memory) adoptTarget(address string, row *yang.TopologyBuiltTarget) {
	if row == nil {
		if t := m.targets[address]; t != nil && t.live == nil {
			m.removeTarget(t)
		}
		return
	}

	t := m.target(address)
	if t.row == nil || !t.answers() {
		t.wasSilent = t.wasSilent || row.SilentSince != nil && row.Node != nil && *row.SilentSince <= uint32(m.started.Unix())
		m.restate(t, row)
		if row.GetForgotten() && !t.answers() {
			m.forgetTarget(t)
		}
	}
	t.touch(m)
}

func (m *Memory) adoptNode(id string, row *yang.TopologyBuiltNode) {
	switch n := m.nodes[id]; {
	case row == nil && n != nil:
		m.dismiss(n)
	case row == nil:
	case n == nil:
		m.addNode(row)
	case n.live == nil:
		m.revise(n, row)
	default:
		m.revise(n, nodeAsBuilt(row, n.live))
	}
}

func (m *Memory) adoptLink(id string, row *yang.TopologyBuiltLink) {
	if row == nil {
		if c := m.cables[id]; c != nil && !m.works(c) {
			c.dismissed = true
			c.touch(m)
		}
		return
	}

	if heard := m.cableOf(row); heard != nil {
		m.adoptCable(heard)
	}
}

// adoptCable takes in a cable that another remembers, and returns it as it is known here.
func (m *Memory) adoptCable(heard *cable) *cable {
	candidates := []*cable{m.cables[*heard.id]}
	for _, e := range heard.ends {
		candidates = e.node.appendCablesAt(candidates, e.port)
	}

	for _, c := range candidates {
		if c == nil {
			continue
		}
		if ends, same := heard.alignedWith(c); same && (*c.id == *heard.id || fabric.IsCertain(heard.confidence) || c.live != nil) {
			m.enrich(c, ends, heard.confidence)
			return c
		}
	}

	if c := candidates[0]; c != nil {
		return c
	}
	m.addCable(heard)
	return heard
}

// Storage is how a memory's storing stands.
type Storage struct {
	// Failure says why it cannot be stored, or is empty.
	Failure string
	// Edition is that of etcd, as far as it is adopted here, or 0.
	Edition uint64
	// Awaited is true while a member that has started waits for what etcd holds.
	Awaited bool
}

// SetStorage takes what the Keeper has to tell.
func (m *Memory) SetStorage(s Storage) {
	m.storage = s
	for t := range m.strangers {
		t.touch(m)
	}
}

// AwaitsStorage reports whether more may come than the file and the targets have told.
func (m *Memory) AwaitsStorage() bool { return m.storage.Awaited }
