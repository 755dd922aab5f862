package memory

import (
	"cmp"
	"maps"
	"slices"

	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// fitted holds a node's GPUs and accelerators by their IDs.
type fitted map[string]*yang.TopologyBuiltDevice

// hearDevices has a node judged again if its list of devices may have changed.
func (m *Memory) hearDevices(t *target, d mib.Delta) {
	changed := false
	for before, after := range mib.Changes[*yang.ComputeDevice](d) {
		changed = changed || before == nil || after == nil || before.GetModel() != after.GetModel()
	}
	for before, after := range mib.Changes[*yang.ComputeLocal](d) {
		changed = changed || before.GetState() != after.GetState() ||
			before.GetGraphicsMax() != after.GetGraphicsMax() || before.GetDedicatedMax() != after.GetDedicatedMax()
	}

	if !changed {
		return
	}
	if n := m.nodes[t.row.GetNode()]; n != nil {
		n.touch(m)
	}
}

// judgeDevices holds what a node's agent lists against what it has listed.
func (m *Memory) judgeDevices(n *node) {
	for _, t := range m.speakers[n.id()] {
		if local := mib.Get(t.report, &yang.ComputeLocal{}); t.answers() && local.GetState() != 0 {
			m.compareDevices(n, t.report, yang.ComputeClassGraphics, local.GetGraphicsMax() > 0)
			m.compareDevices(n, t.report, yang.ComputeClassDedicated, local.GetDedicatedMax() > 0)
			break
		}
	}

	for id, row := range n.devices {
		if row.GetNode() != n.id() {
			n.devices[id] = new(*row)
			n.devices[id].Node = n.row.Id
		}
		m.publish(n.devices[id], n.status)
	}
}

func (m *Memory) compareDevices(n *node, report *mib.Snapshot, class yang.ComputeClass, hasCapacity bool) {
	listed, newcomers := set[string]{}, 0
	for device := range mib.All[*yang.ComputeDevice](report) {
		if device.Class != class {
			continue
		}

		id := text.Digest(device.GetName())
		listed[id] = true
		known := cmp.Or(n.devices[id], &yang.TopologyBuiltDevice{})
		if known.Id == nil {
			newcomers++
		}
		if known.Id == nil || known.LostSince != nil || device.Model != nil && device.GetModel() != known.GetModel() {
			n.fit(&yang.TopologyBuiltDevice{Node: n.row.Id, Id: yang.TextLeaf(id), Name: device.Name, Class: class, Model: cmp.Or(device.Model, known.Model)})
		}
	}

	isStated := len(listed) == 0 && hasCapacity
	probeFailed := len(listed) == 0 && mib.Get(report, &yang.ComputeLocal{}).State == yang.ComputeStateFault
	for _, id := range slices.Sorted(maps.Keys(n.devices)) {
		switch row := n.devices[id]; {
		case row.Class != class || listed[id]:
		case isStated:
			m.dropDevice(n, id)
		case newcomers > 0: // It has another address now, or another has replaced it.
			newcomers--
			m.dropDevice(n, id)
		case row.LostSince == nil && !probeFailed:
			n.devices[id] = new(*row)
			n.devices[id].LostSince = m.stamp()
		}
	}
}

func (n *node) fit(row *yang.TopologyBuiltDevice) {
	if n.devices == nil {
		n.devices = fitted{}
	}
	n.devices[row.GetId()] = row
}

func (m *Memory) dropDevice(n *node, id string) {
	m.publish(n.devices[id], hidden)
	delete(n.devices, id)
}

func (m *Memory) forgetDevices(n *node) {
	for id, row := range n.devices {
		if row.LostSince != nil {
			m.dropDevice(n, id)
		}
	}
}

func (m *Memory) unpublishDevices(n *node) {
	for _, row := range n.devices {
		m.publish(row, hidden)
	}
}

// inheritDevices has a node expect what it had under another ID.
func (m *Memory) inheritDevices(heir, n *node) {
	if len(n.devices) > len(heir.devices) {
		m.unpublishDevices(heir)
		heir.devices = maps.Clone(n.devices)
		heir.touch(m)
	}
}

func (m *Memory) adoptDevices(d mib.Delta) {
	for before, after := range mib.Changes[*yang.TopologyBuiltDevice](d) {
		n := m.nodes[cmp.Or(after, before).GetNode()]
		if n == nil {
			continue
		}

		if after != nil {
			n.fit(after)
		} else if n.devices[before.GetId()] != nil {
			m.dropDevice(n, before.GetId())
		}
		n.touch(m)
	}
}
