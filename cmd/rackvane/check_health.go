package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/internal/domain/poolgap"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func checkHealthCommand() *cobra.Command {
	cmd := asPlugin(&cobra.Command{
		Use:   "health",
		Short: "Look for faults, stale targets, a stalled pool and NICs over their threshold",
		Long: `Look for faults, stale targets, a stalled pool and NICs over their threshold.

Exit status: 0 none; 1 a NIC is over its threshold, a node is stale, a cluster's member is
out of reach, or etcd has lost data; 2 a node is in fault, a target has failed, or a pool
cannot be read or written; 3 the server cannot be read.`,
		Args: cobra.NoArgs,
	})
	c, out := addClient(cmd), addOutput(cmd)
	cmd.RunE = orUnknown("HEALTH", out, func(cmd *cobra.Command, _ []string) error {
		snapshot, err := c.fetchTopology(cmd.Context(), withGaps(tablesOf(
			&yang.TopologyTotals{}, &yang.TopologyNode{}, &yang.TopologyTarget{}, &yang.QpCacheNic{}, &yang.ClusterLocal{}, &yang.ClusterMember{},
		)))
		if err != nil {
			return err
		}
		return viewHealth(snapshot).finish(out)
	})
	return cmd
}

type ailment struct {
	Kind    string `json:"kind"`
	Subject string `json:"subject"`
	Reason  string `json:"reason,omitempty"`
}

func viewHealth(s *mib.Snapshot) *checkView[ailment] {
	var faults, failed, stale, pressed []ailment
	nodes := fabric.ReadCables(s).Nodes
	for _, n := range nodes {
		if n.GetStale() {
			stale = append(stale, ailment{"stale", n.Label(), ""})
		} else if n.State == yang.ComputeStateFault {
			faults = append(faults, ailment{"fault", n.Label(), n.GetReason()})
		}
	}
	for target := range mib.All[*yang.TopologyTarget](s) {
		if target.State == yang.TargetStateFailed {
			failed = append(failed, ailment{"failed-target", strings.TrimSpace(target.GetName() + " " + target.GetAddress()), target.GetReason()})
		}
	}
	for nic := range mib.All[*yang.QpCacheNic](s) {
		if nic.GetAboveThreshold() && !nic.GetStale() {
			pressed = append(pressed, ailment{"over-threshold", nic.GetNodeName() + " " + nic.GetName(),
				fmt.Sprintf("%d exchanges a second (%s), threshold %d", nic.GetActivity(), nic.Source, nic.GetThreshold())})
		}
	}

	view := newCheck[ailment]("HEALTH", counted(len(nodes), "node"))
	view.count("nodes", len(nodes), fine)
	for _, kind := range []struct {
		label string
		found []ailment
		earns grade
	}{
		{"fault", faults, critical}, {"failed-target", failed, critical}, {"stale", stale, warning}, {"over-threshold", pressed, warning},
		{"pool-stalled", stalledPools(s), critical}, {"cluster", clusterAilments(s), warning},
	} {
		view.count(kind.label, len(kind.found), kind.earns)
		for _, a := range kind.found {
			view.find(a, strings.TrimSuffix(fmt.Sprintf("%s: %s: %s", a.Kind, a.Subject, a.Reason), ": "))
		}
	}
	return view
}

func stalledPools(s *mib.Snapshot) (stalled []ailment) {
	for _, gap := range poolgap.In(s) {
		if gap.Stalled() {
			stalled = append(stalled, ailment{Kind: "pool-stalled", Subject: cmp.Or(gap.Domain, "this domain"), Reason: gap.Reason})
		}
	}
	return stalled
}

func clusterAilments(s *mib.Snapshot) (found []ailment) {
	if loss := mib.Get(s, &yang.ClusterLocal{}).GetLoss(); loss != "" {
		found = append(found, ailment{Kind: "cluster", Subject: "data was lost", Reason: loss})
	}
	for member := range mib.All[*yang.ClusterMember](s) {
		if member.Reason != nil {
			found = append(found, ailment{Kind: "cluster", Subject: "member " + member.GetAddress(), Reason: member.GetReason()})
		}
	}
	return found
}
