package answer

import (
	"time"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/health"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// fitnessTables are those that a fitnessJudge reads.
var fitnessTables = union(findingTables, tablesOf(&yang.TopologyNode{}, &yang.TopologyMaintenance{}, &yang.TopologyTarget{}))

// A fitnessJudge says which nodes should get no new work, and of which that is not known.
type fitnessJudge struct {
	s *mib.Snapshot
	// gravest has each node's first critical finding of its own.
	gravest map[string]api.Finding
	// doubted are the nodes with such a finding that is muted, or explained by another.
	doubted map[string]bool
	// blind are the domains that are not judged; "" stands for all.
	blind map[string]bool
}

func newFitnessJudge(s *mib.Snapshot) *fitnessJudge {
	j := &fitnessJudge{s: s, gravest: map[string]api.Finding{}, doubted: map[string]bool{}, blind: map[string]bool{}}
	j.blind[""] = mib.Get(s, &yang.TopologyHealth{}) == nil

	// A controller's targets are its domains. Even the maintenance of a silent one may have ended.
	for target := range mib.All[*yang.TopologyTarget](s) {
		if target.State != yang.TargetStateFresh && target.Name != nil && target.Node == nil {
			j.blind[target.GetName()] = true
		}
	}

	for row := range mib.All[*yang.TopologyFinding](s) {
		j.note(findingOf(row), !row.GetMuted())
	}
	for row := range mib.All[*yang.TopologyEffect](s) {
		j.note(sharedLeavesOf(row), false)
	}
	return j
}

func (j *fitnessJudge) note(f api.Finding, shows bool) {
	if kind := health.KindOf(f.Kind); kind != nil && kind.Blinds {
		j.blind[f.Domain] = true
	}
	if !f.Own || f.Severity != api.StatusCritical {
		return
	}

	for _, id := range []string{f.Node, f.Peer} {
		switch first, has := j.gravest[id]; {
		case !shows:
			j.doubted[id] = true
		case !has || compareFindings(f, first) < 0:
			j.gravest[id] = f
		}
	}
}

// fitness returns a trouble with api.Unfit alone.
func (j *fitnessJudge) fitness(id string) (api.Fitness, *api.Trouble) {
	n := mib.Get(j.s, &yang.TopologyNode{Id: &id})
	if id == "" || j.blind[""] || j.blind[n.GetDomain()] {
		return api.FitnessUnknown, nil
	}

	// Maintenance is a person's word, and holds for a node that has been switched off.
	if w := fabric.InMaintenance(j.s, id, ""); w != nil {
		return api.Unfit, maintenanceTrouble(w)
	}

	f, has := j.gravest[id]
	switch {
	case n.GetStale():
		return api.FitnessUnknown, nil
	case has:
		return api.Unfit, findingTrouble(f)
	case n == nil || j.doubted[id]:
		return api.FitnessUnknown, nil
	}
	return api.Fit, nil
}

func maintenanceTrouble(w *yang.TopologyMaintenance) *api.Trouble {
	t := &api.Trouble{ID: api.TroubleMaintenance, Kind: api.TroubleMaintenance, Since: time.Unix(int64(w.GetSince()), 0).UTC(), Text: api.TroubleMaintenance}
	if w.Reason != nil {
		t.Text += ": " + w.GetReason()
	}
	return t
}

func findingTrouble(f api.Finding) *api.Trouble {
	return &api.Trouble{ID: f.ID, Kind: f.Kind, Since: f.Since, Text: f.Kind + " " + f.Subject + ": " + f.Reason}
}
