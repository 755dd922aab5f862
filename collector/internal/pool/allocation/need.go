package allocation

import (
	"slices"

	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/yang"
)

// ownID returns the ID of the demand for a need that a host states itself.
func (a *agent) ownID(need grant.Need) string { return need.ID + "@" + a.GUID[:min(8, len(a.GUID))] }

// followNeeds makes the host's own demands those that its agent lists.
func (e *Engine) followNeeds(a *agent) {
	for _, d := range a.demands {
		stated := slices.ContainsFunc(a.Needs, func(n grant.Need) bool { return a.ownID(n) == d.ID })
		if d.Origin == yang.DemandOriginHost && !stated && !e.full() {
			e.disown(d, "the host no longer asks for it")
		}
	}

	for _, need := range a.Needs {
		if a.Host && need.Check() == nil && !e.full() {
			need.ID, need.Queue = a.ownID(need), true
			e.followNeed(a, need)
		}
	}

	if !a.heard && !e.full() {
		a.heard = true
		for _, d := range a.demands {
			e.touchAll(d)
		}
	}
}

func (e *Engine) followNeed(a *agent, need grant.Need) {
	d := e.demands[need.ID]
	switch {
	case d == nil:
		e.admit(a, need, yang.DemandOriginHost)
	case d.host != a || d.Released:
	case d.Need == need && d.Origin == yang.DemandOriginHost:
		e.setDisowned(d, "")
	case d.Kind == need.Kind && (d.Origin == yang.DemandOriginAdopted || (d.MinSize == need.MinSize && d.Model == need.Model)):
		e.setDisowned(d, "")
		e.restate(d, need, yang.DemandOriginHost)
	default:
		e.disown(d, "the host now asks for other entities") // The new demand follows once this is gone.
	}
}

// disown ends a demand that has left its host's settings. A file is nobody's
// word to wipe, so one that holds data only stops growing.
func (e *Engine) disown(d *demand, why string) {
	if grant.HoldsData(d.Kind) && d.live > 0 {
		e.setDisowned(d, why)
	} else {
		e.withdraw(d, why)
	}
}

func (e *Engine) setDisowned(d *demand, why string) {
	if d.disowned != why {
		d.disowned = why
		e.requeue(d)
		e.touchAll(d)
	}
}
