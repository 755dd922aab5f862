package answer

import (
	"testing"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/yang"
)

func TestOnlyFreshTroubleOfItsOwnMakesANodeUnfit(t *testing.T) {
	id, east := new("gpu1"), new("east")
	stale := &yang.TopologyNode{Id: id, Domain: east, Stale: new(true)}
	window := &yang.TopologyMaintenance{Id: new(fabric.MaintenanceID(*id, "")), Node: id}
	finding := func(severity yang.Severity, own, muted bool) yang.Row {
		return &yang.TopologyFinding{Id: new("0000000000000001"), Kind: new("fault"), Node: id, Severity: severity, Own: &own, Muted: &muted}
	}
	fault := finding(yang.SeverityCritical, true, false)

	for name, c := range map[string]struct {
		rows []yang.Row
		want api.Fitness
	}{
		"a fault":         {rows: []yang.Row{fault}, want: api.Unfit},
		"a warning":       {rows: []yang.Row{finding(yang.SeverityWarning, true, false)}, want: api.Fit},
		"not its own":     {rows: []yang.Row{finding(yang.SeverityCritical, false, false)}, want: api.Fit},
		"muted":           {rows: []yang.Row{finding(yang.SeverityCritical, true, true)}, want: api.FitnessUnknown},
		"stale":           {rows: []yang.Row{fault, stale}, want: api.FitnessUnknown},
		"off for repair":  {rows: []yang.Row{window, stale}, want: api.Unfit},
		"a silent domain": {rows: []yang.Row{window, stale, &yang.TopologyTarget{Address: east, Name: east, State: yang.TargetStateFailed}}, want: api.FitnessUnknown},
		"a start":         {rows: []yang.Row{fault, &yang.TopologyFinding{Id: new("0000000000000002"), Kind: new("starting"), Domain: east}}, want: api.FitnessUnknown},
		"another's effect": {
			rows: []yang.Row{&yang.TopologyEffect{Id: new("0000000000000003"), Node: id, Severity: yang.SeverityCritical, Own: new(true)}}, want: api.FitnessUnknown,
		},
	} {
		s := fixture.Snapshot(append([]yang.Row{&yang.TopologyHealth{Critical: new(uint32)}, &yang.TopologyNode{Id: id, Domain: east}}, c.rows...)...)
		if got, _ := newFitnessJudge(s).fitness(*id); got != c.want {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
	}
}
