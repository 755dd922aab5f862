package health

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// The rules of this file judge a node's devices.

// faultyNode leaves out a stale node, whose fault may have been mended since.
func faultyNode(_ *World, n *Node) *Finding {
	if n.live.GetState() != yang.ComputeStateFault || n.live.GetStale() {
		return nil
	}

	f := aboutNode(n.end(""), "%s", cmp.Or(n.live.GetReason(), "it advertises that some of its compute has failed"))
	f.Covers = []Site{computeSite(n.id)}
	return f
}

func computeSite(id string) Site { return Site{node: id, other: "compute"} }

// faultSites returns the site of a node's fault, if that is what its pool tells of. The
// pool quotes the reason of a measured device, and of nothing else that it lends.
func (w *World) faultSites(node, poolFault string) []Site {
	for _, n := range w.directory.Matches(node) {
		for _, t := range n.targets {
			for device := range mib.All[*yang.ComputeDevice](t.tree) {
				if device.GetReason() != "" && strings.Contains(poolFault, device.GetReason()) {
					return []Site{computeSite(n.id)}
				}
			}
		}
	}
	return nil
}

func aboutNIC(nic *yang.QpCacheNic, evidence string) *Finding {
	return &Finding{
		key:      nic.GetNode() + "\x00" + nic.GetName(),
		Subject:  strings.TrimSpace(nic.GetNodeName() + " " + nic.GetName()),
		Evidence: evidence,
		Near:     End{Node: nic.GetNode(), Name: nic.GetNodeName()},
	}
}

func overloadedNIC(_ *World, nic *yang.QpCacheNic) *Finding {
	if !nic.GetAboveThreshold() || nic.GetStale() {
		return nil
	}

	evidence := fmt.Sprintf("%d exchanges a second (%s), threshold %d", nic.GetActivity(), nic.Source, nic.GetThreshold())
	if nic.GetActivity() <= nic.GetThreshold() {
		evidence += "; it was over that, and is still within the hysteresis"
	}
	return aboutNIC(nic, evidence)
}

func unwatchedNIC(_ *World, nic *yang.QpCacheNic) *Finding {
	if nic.GetProblem() == "" || nic.GetStale() {
		return nil
	}
	return aboutNIC(nic, nic.GetProblem())
}
