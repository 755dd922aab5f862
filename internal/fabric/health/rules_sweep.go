package health

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// The rules of this file read what only the sweep of an InfiniBand subnet tells.

var (
	partialSweepKind = &Kind{
		Name:     "partial-sweep",
		Severity: yang.SeverityWarning,
		Bearing:  Obscures,
		When:     "A sweep of an InfiniBand subnet has missed something, or a line of it is unreadable. Nothing is deleted meanwhile.",
		Remedy:   "Restart or unplug what does not answer. If a line is at fault, save the output of ibnetdiscover again.",
		rules:    []rule{eachToldRow(partialSweep)},
	}
	unreadCountersKind = &Kind{
		Name:     "unread-counters",
		Severity: yang.SeverityWarning,
		Bearing:  Obscures,
		When:     "An InfiniBand subnet's error counters cannot be read, though the settings ask for them or they once could.",
		Remedy:   "Run the target's errors-command by hand, as the collector's user.",
		rules:    []rule{eachToldRow(unreadCounters)},
	}
)

func partialSweep(w *World, t *Target, sweep *yang.TopologySweep) *Finding {
	if !sweep.GetPartial() {
		return nil
	}

	f := w.about(t.address, t.label(), "the sweep is partial; "+sweep.GetReason())
	f.Covers = []Site{targetSite(t.address)}
	return f
}

func unreadCounters(w *World, t *Target, sweep *yang.TopologySweep) *Finding {
	if sweep.CountersProblem == nil || sweep.Counted == nil {
		return nil
	}
	return w.about(t.address, t.label(), sweep.GetCountersProblem())
}

// sweepersOf returns the targets that have failed to find a node's InfiniBand cables again.
func (w *World) sweepersOf(n *Node) (targets []*Target) {
	for _, c := range n.cables {
		t := w.targets[c.row().GetNetwork()]
		if t != nil && c.live.GetStale() && mib.Get(t.tree, &yang.TopologySweep{}) != nil {
			targets = append(targets, t)
		}
	}
	return targets
}

// awaitSweep lets a subnet's target explain the finding of a cable that was lost before
// the start, as long as nothing tells of its nodes.
func (c *Cable) awaitSweep(f *Finding) *Finding {
	if c.lost.GetMedium() == yang.LinkMediumInfiniband && c.nodes[0].row == nil && c.nodes[1].row == nil {
		f.Within = append(f.Within, targetSite(c.lost.GetNetwork()))
	}
	return f
}

// onSweptPort is onPort for a port of a subnet. An adapter's is found from its switch,
// since it has been folded into a host.
func (w *World) onSweptPort(t *Target, port *yang.TopologySweptPort, evidence string) (f *Finding) {
	own, peer := w.sweptCable(port.GetNode(), port.GetNumber()), w.sweptCable(port.GetPeer(), port.GetPeerNumber())
	switch {
	case own != nil:
		counter, _ := own.from(w.nodes[port.GetNode()])
		f = own.finding("%s %s", counter.end(), evidence)
	case peer != nil:
		_, counter := peer.from(w.nodes[port.GetPeer()])
		f = peer.finding("%s %s", counter.end(), evidence)
	default:
		subject := fmt.Sprintf("%s:%d", port.GetNode(), port.GetNumber())
		f = w.about(subject, subject, subject+" "+evidence)
	}

	// It is judged again when either end comes on the map.
	f.Within = append(f.Within, nodeSite(port.GetNode()), nodeSite(port.GetPeer()), targetSite(t.address))
	return f
}

func (w *World) sweptCable(guid string, number uint32) *Cable {
	if w.nodes[guid] == nil {
		return nil
	}
	return w.nodes[guid].cableAt(strconv.Itoa(int(number)))
}

func sweptFlapping(w *World, t *Target, port *yang.TopologySweptPort) *Finding {
	if port.GetCarrierChanges() < flapChanges {
		return nil
	}
	return w.onSweptPort(t, port, fmt.Sprintf("flaps: it has lost carrier %d times in %s", port.GetCarrierChanges()/2, windowText))
}

func sweptErrorsRising(w *World, t *Target, port *yang.TopologySweptPort) *Finding {
	if port.GetErrors() < risingErrors {
		return nil
	}
	return w.onSweptPort(t, port, fmt.Sprintf("has counted %d errors in %s (%s)", port.GetErrors(), windowText, port.GetCounters()))
}

func sweptSaturation(w *World, t *Target, port *yang.TopologySweptPort) *Finding {
	if port.GetSaturated() == "" {
		return nil
	}
	return w.onSweptPort(t, port, "counts no more of "+strings.ReplaceAll(port.GetSaturated(), " ", ", "))
}

// widthText tells a link's lanes, where a sweep does.
func (c *Cable) widthText() string {
	if c.live.GetLanes() == 0 {
		return ""
	}
	return fmt.Sprintf(" (%dx)", c.live.GetLanes())
}

// railPorts has, for each leaf that has a rail, the name of the port that its hosts bring to it.
type railPorts map[*fabric.Node]string

// railPortsOf gives that of an Ethernet leaf its rail's name. On InfiniBand, racks may differ in that.
func railPortsOf(f *fabric.Fabric) railPorts {
	ports := railPorts{}
	for _, leaf := range f.Nodes {
		if leaf.Rail == "" {
			continue
		}

		ports[leaf] = leaf.Rail
		if !leaf.IsSweptSwitch() {
			continue
		}

		named := slices.DeleteFunc(downlinksOf(leaf), func(link *fabric.Link) bool { return link.Far(leaf).GetName() == "" })
		for port, links := range grouped(named, func(link *fabric.Link) string { return link.Port(link.Far(leaf)) }) {
			if 2*len(links) > len(named) {
				ports[leaf] = port
			}
		}
	}
	return ports
}
