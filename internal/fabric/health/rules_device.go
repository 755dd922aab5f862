package health

import (
	"cmp"
	"time"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// LostDevice is the kind of finding that forgetting a node ends, though the node stays.
const LostDevice = "lost-device"

// probePatience lets an agent that has just started hear from a slow driver.
const probePatience = 12 * time.Second

var (
	lostDeviceKind = &Kind{
		Name:     LostDevice,
		Severity: yang.SeverityCritical,
		When:     "A node lists fewer GPUs or accelerators than it has had.",
		Remedy:   "Power-cycle the node, and reseat or replace the device. If it was removed on purpose, run 'rackvane forget' on the node.",
		Own:      true,
		HiddenBy: []string{FailedTarget, "lost-host"},
		rules:    []rule{eachNode(lostDevices)},
	}
	degradedDeviceKind = &Kind{
		Name:     "degraded-device",
		Severity: yang.SeverityWarning,
		When:     "A GPU works, but is slowed or in doubt.",
		Remedy:   "Its node is placed last. Check the GPU's cooling, power and seating.",
		Own:      true,
		rules:    []rule{eachToldRow(degradedDevice)},
	}
)

func (w *World) followDevices(d mib.Delta) {
	for before, after := range mib.Changes[*yang.TopologyBuiltDevice](d) {
		w.changeNode(cmp.Or(after, before).GetNode(), func(n *Node) {
			if after == nil {
				delete(n.devices, before.GetId())
				return
			}

			if n.devices == nil {
				n.devices = map[string]*yang.TopologyBuiltDevice{}
			}
			n.devices[after.GetId()] = after
		})
	}
}

func lostDevices(_ *World, n *Node) *Finding {
	var (
		lost     []string
		since    uint32
		had, has = map[yang.ComputeClass]int{}, map[yang.ComputeClass]int{}
	)
	for _, row := range n.devices {
		had[row.Class]++
		if row.LostSince == nil {
			has[row.Class]++
		} else {
			lost, since = append(lost, row.GetName()), min(cmp.Or(since, *row.LostSince), *row.LostSince)
		}
	}
	if len(lost) == 0 {
		return nil
	}

	class, noun := yang.ComputeClassGraphics, "GPUs"
	if has[class] == had[class] {
		class, noun = yang.ComputeClassDedicated, "accelerators"
	}

	f := aboutNode(n.end(""), "it lists %d of its %d %s; missing: %s", has[class], had[class], noun, listed(lost))
	f.Since = timeOf(since)
	if has[class] == 0 {
		f.NotBefore = f.Since.Add(probePatience)
	}
	return f
}

// degradedDevice leaves a device that has also failed to its node's fault.
func degradedDevice(_ *World, t *Target, device *yang.ComputeDevice) *Finding {
	if device.GetWarning() == "" || !device.GetHealthy() || t.node == nil {
		return nil
	}

	node := t.end("")
	return &Finding{
		key:      node.Node + "\x00" + device.GetName(),
		Subject:  node.String() + " " + device.GetName(),
		Evidence: device.GetWarning(),
		Near:     node,
	}
}
