package health

import (
	"fmt"
	"strings"

	"github.com/rackvane/rackvane/yang"
)

// The rules of this file judge a node's devices.

// faultyNode leaves out a stale node, whose fault may have been mended since.
func faultyNode(_ *World, n *Node) *Finding {
	if n.live.GetState() != yang.ComputeStateFault || n.live.GetStale() {
		return nil
	}

	if n.live.GetReason() == "" {
		return aboutNode(n.end(""), "it advertises that some of its compute has failed")
	}
	return aboutNode(n.end(""), "%s", n.live.GetReason())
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
	return aboutNIC(nic, fmt.Sprintf("%d exchanges a second (%s), threshold %d", nic.GetActivity(), nic.Source, nic.GetThreshold()))
}

func unwatchedNIC(_ *World, nic *yang.QpCacheNic) *Finding {
	if nic.GetProblem() == "" || nic.GetStale() {
		return nil
	}
	return aboutNIC(nic, nic.GetProblem())
}
