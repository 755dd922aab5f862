package answer

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/domain/poolgap"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// The kinds of finding.
const (
	Fault         = "fault"
	FailedTarget  = "failed-target"
	Stale         = "stale"
	OverThreshold = "over-threshold"
	PoolStalled   = "pool-stalled"
	Cluster       = "cluster"
)

// healthRules has the rule for each kind of finding, in the order in which they are listed.
var healthRules = []struct {
	kind  string
	earns api.Status
	find  func(evidence) []api.Finding
}{
	{kind: Fault, earns: api.StatusCritical, find: faultyNodes},
	{kind: FailedTarget, earns: api.StatusCritical, find: failedTargets},
	{kind: Stale, earns: api.StatusWarning, find: staleNodes},
	{kind: OverThreshold, earns: api.StatusWarning, find: overloadedNICs},
	{kind: PoolStalled, earns: api.StatusCritical, find: stalledPools},
	{kind: Cluster, earns: api.StatusWarning, find: clusterTroubles},
}

// HealthCounters returns the figures of CheckHealth, in order.
func HealthCounters() []Counter {
	counters := []Counter{{Label: "nodes", Earns: api.StatusOK}}
	for _, rule := range healthRules {
		counters = append(counters, Counter{Label: rule.kind, Earns: rule.earns})
	}
	return counters
}

// evidence is what the rules judge.
type evidence struct {
	own    *mib.Snapshot
	fabric *fabric.Fabric
	nics   []nic
}

func checkHealth(src source, _ api.CheckHealth) (*api.CheckHealthAnswer, error) {
	nicTable := tablesOf(&yang.QpCacheNic{})
	own, err := src.readTopology(nicTable, poolgap.Tables(),
		tablesOf(&yang.TopologyNode{}, &yang.TopologyTarget{}, &yang.ClusterLocal{}, &yang.ClusterMember{}))
	if err != nil {
		return nil, err
	}
	nics, err := src.readNICs(own, nicTable)
	if err != nil {
		return nil, err
	}
	e := evidence{own: own, fabric: fabric.Read(own), nics: nics}

	health := &api.CheckHealthAnswer{Counts: map[string]int{"nodes": len(e.fabric.Nodes)}, Findings: []api.Finding{}}
	for _, rule := range healthRules {
		found := rule.find(e)
		health.Counts[rule.kind] = len(found)
		for _, finding := range found {
			finding.Kind = rule.kind
			health.Findings = append(health.Findings, finding)
		}
	}
	health.Status = statusOf(HealthCounters(), health.Counts)
	return health, nil
}

// faultyNodes leaves out a stale node, whose fault may have been mended since.
func faultyNodes(e evidence) (found []api.Finding) {
	for _, n := range e.fabric.Nodes {
		if n.State == yang.ComputeStateFault && !n.GetStale() {
			found = append(found, api.Finding{Subject: n.Label(), Reason: n.GetReason(), Node: n.GetId()})
		}
	}
	return found
}

func staleNodes(e evidence) (found []api.Finding) {
	for _, n := range e.fabric.Nodes {
		if n.GetStale() {
			found = append(found, api.Finding{Subject: n.Label(), Node: n.GetId()})
		}
	}
	return found
}

func failedTargets(e evidence) (found []api.Finding) {
	for target := range mib.All[*yang.TopologyTarget](e.own) {
		if target.State == yang.TargetStateFailed {
			found = append(found, api.Finding{
				Subject: strings.TrimSpace(target.GetName() + " " + target.GetAddress()),
				Reason:  target.GetReason(),
				Node:    target.GetNode(),
			})
		}
	}
	return found
}

func overloadedNICs(e evidence) (found []api.Finding) {
	for _, nic := range e.nics {
		// A lost domain cannot mark its NICs, but the controller marks its nodes.
		n := e.fabric.Node(nic.GetNode())
		isStale := nic.GetStale() || (n != nil && n.GetStale())

		if nic.GetAboveThreshold() && !isStale {
			found = append(found, api.Finding{
				Subject: strings.TrimSpace(nic.GetNodeName() + " " + nic.GetName()),
				Reason:  fmt.Sprintf("%d exchanges a second (%s), threshold %d", nic.GetActivity(), nic.Source, nic.GetThreshold()),
				Node:    nic.GetNode(),
			})
		}
	}
	return found
}

func stalledPools(e evidence) (found []api.Finding) {
	for _, gap := range poolgap.In(e.own) {
		if gap.Stalled() {
			found = append(found, api.Finding{Subject: cmp.Or(gap.Domain, "this domain"), Reason: gap.Reason})
		}
	}
	return found
}

func clusterTroubles(e evidence) (found []api.Finding) {
	if loss := mib.Get(e.own, &yang.ClusterLocal{}).GetLoss(); loss != "" {
		found = append(found, api.Finding{Subject: "data was lost", Reason: loss})
	}

	for member := range mib.All[*yang.ClusterMember](e.own) {
		if member.Reason != nil {
			found = append(found, api.Finding{Subject: "member " + member.GetAddress(), Reason: member.GetReason()})
		}
	}
	return found
}
