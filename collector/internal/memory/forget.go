package memory

import (
	"slices"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/yang"
)

// Forget takes out a node, or the cables of a port. Of what still works, only what it
// has lost goes. It returns the addresses of the domains that tell of them.
func (m *Memory) Forget(p fabric.Part) (domains []string) {
	n := m.nodes[p.Node.GetId()]
	if n == nil {
		return nil
	}

	for _, link := range p.Links() {
		if c := m.cables[link.GetId()]; c != nil {
			domains = append(domains, m.forgetCable(c, n)...)
		}
	}
	if p.Port == "" {
		m.forgetNode(n)
	}

	domains = append(domains, n.row.GetVia())
	slices.Sort(domains)
	return slices.DeleteFunc(slices.Compact(domains), func(address string) bool { return m.targets[address] == nil })
}

// forgetCable takes out a cable that does not work, and returns the domains that miss it.
func (m *Memory) forgetCable(c *cable, n *node) (domains []string) {
	if m.works(c) {
		return nil
	}

	c.dismissed = true
	c.touch(m)
	for _, said := range c.told {
		domains = append(domains, said.by.address)
	}
	return append(domains, c.far(n).row.GetVia())
}

func (m *Memory) forgetNode(n *node) {
	for _, t := range m.speakers[n.id()] {
		if !t.answers() {
			m.forgetTarget(t)
		}
	}
	m.dismiss(n)

	// What it once had and was no longer counts either.
	if m.isAlive(n) {
		m.forgetDevices(n)
		m.revise(n, nodeAsBuilt(&yang.TopologyBuiltNode{Id: n.row.Id, Via: n.row.Via}, n.live))
	}
}

// dismiss takes a node out, unless or until it shows itself to be alive.
func (m *Memory) dismiss(n *node) {
	n.dismissed = true
	n.touchAround(m)
}

// release takes a node whose last target was removed. It stays only as what its neighbours
// hear, and if it was dead, only while they hold its last frame.
func (m *Memory) release(n *node, wasSilent bool) {
	for _, c := range n.cables {
		c.dismissed = c.dismissed || c.isLost()
	}

	row := *n.row
	row.Source = yang.NodeSourceNeighbor
	m.revise(n, &row)

	n.leaving = wasSilent
	m.dismiss(n)
}
