package answer

import (
	"cmp"
	"slices"
	"time"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/fabric/health"
	"github.com/rackvane/rackvane/internal/fabric/names"
	"github.com/rackvane/rackvane/internal/tally"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// The counts of CheckHealth that are not of a kind or a severity.
const (
	countNodes = "nodes"
	countMuted = "muted"
)

// HealthCounters returns the figures of CheckHealth that are worth a graph, in order.
func HealthCounters() []Counter {
	return []Counter{
		{Label: countNodes, Earns: api.StatusOK},
		{Label: health.Fault, Earns: api.StatusCritical},
		{Label: health.FailedTarget, Earns: api.StatusCritical},
		{Label: health.Stale, Earns: api.StatusWarning},
		{Label: health.OverThreshold, Earns: api.StatusWarning},
		{Label: string(api.StatusCritical), Earns: api.StatusCritical},
		{Label: string(api.StatusWarning), Earns: api.StatusWarning},
		{Label: countMuted, Earns: api.StatusOK},
	}
}

// findingTables are those that findingsAt reads.
var findingTables = tablesOf(&yang.TopologyHealth{}, &yang.TopologyFinding{}, &yang.TopologyEffect{})

func checkHealth(src source, q api.CheckHealth) (*api.CheckHealthAnswer, error) {
	tables := tablesOf(&yang.TopologyHealth{}, &yang.TopologyFinding{})
	if q.Node != "" {
		tables = union(findingTables, tablesOf(&yang.TopologyNode{}, &yang.TopologyLostNode{}))
	}

	s, err := src.readTopology(tables, tablesOf(&yang.TopologyNetwork{}))
	if err != nil {
		return nil, err
	}
	if mib.Get(s, &yang.TopologyHealth{}) == nil {
		return nil, Errorf(api.ErrWrongServer, "the server is of a release that has no findings; upgrade it")
	}

	checked, err := healthIn(s, q)
	if err != nil {
		return nil, err
	}
	if checked.Uncounted, err = src.uncounted(s); err != nil {
		return nil, err
	}
	return checked, nil
}

func healthIn(s *mib.Snapshot, q api.CheckHealth) (*api.CheckHealthAnswer, error) {
	if q.Node == "" {
		totals := mib.Get(s, &yang.TopologyTotals{})
		findings := each(slices.Collect(mib.All[*yang.TopologyFinding](s)), findingOf)
		return healthOf(int(totals.GetNodes()), int(totals.GetStaleNodes()), findings), nil
	}

	nodes, err := nodesAsBuilt(s).FindAll(q.Node)
	if err != nil {
		return nil, nameError(err)
	}

	stale := tally.Of(nodes, func(n knownNode) bool { return mib.Get(s, &yang.TopologyNode{Id: new(n.GetId())}).GetStale() })
	return healthOf(len(nodes), stale, findingsAt(s, nodes...)), nil
}

// A knownNode is one that is on the map, or is lost.
type knownNode interface {
	GetId() string
	GetDomain() string
}

func nodesAsBuilt(s *mib.Snapshot) *names.Index[knownNode] {
	index := new(names.Index[knownNode])
	for row := range mib.All[*yang.TopologyLostNode](s) {
		index.Put(row.GetId(), row.GetName(), row)
	}
	for row := range mib.All[*yang.TopologyNode](s) {
		index.Put(row.GetId(), row.GetName(), row)
	}
	return index
}

// findingsAt returns, the gravest first, the findings that name some nodes, the effects
// there of those that do not, and those that leave their domains unjudged.
func findingsAt[N knownNode](s *mib.Snapshot, nodes ...N) (found []api.Finding) {
	ids, domains := map[string]bool{}, map[string]bool{"": true}
	for _, n := range nodes {
		ids[n.GetId()], domains[n.GetDomain()] = true, true
	}
	concerns := func(row health.Row) bool {
		kind := health.KindOf(row.GetKind())
		return ids[row.GetNode()] || ids[row.GetPeer()] || (kind != nil && kind.Blinds && domains[row.GetDomain()])
	}

	for row := range mib.All[*yang.TopologyFinding](s) {
		if concerns(row) {
			found = append(found, findingOf(row))
		}
	}

	for row := range mib.All[*yang.TopologyEffect](s) {
		if !concerns(row) {
			continue
		}

		// A cause that is muted does not speak for an effect that is not.
		cause := mib.Get(s, &yang.TopologyFinding{Id: row.Cause})
		if cause == nil || !concerns(cause) || (cause.GetMuted() && !row.GetMuted()) {
			found = append(found, effectOf(row, cause))
		}
	}

	slices.SortFunc(found, compareFindings)
	return found
}

func healthOf(nodes, stale int, findings []api.Finding) *api.CheckHealthAnswer {
	checked := &api.CheckHealthAnswer{Status: api.StatusOK, Counts: map[string]int{}, Findings: []api.Finding{}, Muted: []api.Finding{}}
	for _, counter := range HealthCounters() {
		checked.Counts[counter.Label] = 0
	}
	for _, kind := range health.Catalogue {
		checked.Counts[kind.Name] = 0
	}
	checked.Counts[countNodes] = nodes

	slices.SortFunc(findings, compareFindings)
	for _, f := range findings {
		if f.Muted {
			checked.Muted = append(checked.Muted, f)
			checked.Counts[countMuted]++
			continue
		}

		checked.Findings = append(checked.Findings, f)
		checked.Counts[f.Kind]++
		checked.Counts[string(f.Severity)]++
	}
	checked.Counts[health.Stale] = max(checked.Counts[health.Stale], stale) // Another finding may hide a node's own.

	if len(checked.Findings) > 0 {
		checked.Status = checked.Findings[0].Severity
	}
	return checked
}

// compareFindings puts the gravest first.
func compareFindings(a, b api.Finding) int {
	switch a.Severity {
	case b.Severity:
	case api.StatusCritical:
		return -1
	default:
		return 1
	}
	return cmp.Or(health.CompareKinds(a.Kind, b.Kind), text.CompareNatural(a.Subject, b.Subject), cmp.Compare(a.ID, b.ID))
}

func findingOf(row *yang.TopologyFinding) api.Finding {
	f := sharedLeavesOf(row)
	f.Hides, f.Effects = row.GetHides(), row.GetEffects()
	return f
}

// effectOf takes a nil cause for one that is itself hidden.
func effectOf(row *yang.TopologyEffect, cause *yang.TopologyFinding) api.Finding {
	f := sharedLeavesOf(row)
	f.Cause = &api.Cause{ID: row.GetCause(), Kind: cause.GetKind(), Subject: cause.GetSubject()}
	return f
}

func sharedLeavesOf(row health.Row) api.Finding {
	severity := api.StatusWarning
	if row.GetSeverity() == yang.SeverityCritical {
		severity = api.StatusCritical
	}

	return api.Finding{
		ID:       row.GetId(),
		Kind:     row.GetKind(),
		Severity: severity,
		Subject:  row.GetSubject(),
		Reason:   row.GetEvidence(),
		Remedy:   row.GetRemedy(),
		Since:    time.Unix(int64(row.GetSince()), 0).UTC(),
		Domain:   row.GetDomain(),
		Node:     row.GetNode(),
		NodeName: row.GetNodeName(),
		Port:     row.GetPort(),
		Peer:     row.GetPeer(),
		PeerName: row.GetPeerName(),
		PeerPort: row.GetPeerPort(),
		Link:     row.GetLink(),
		Own:      row.GetOwn(),
		Muted:    row.GetMuted(),
	}
}
