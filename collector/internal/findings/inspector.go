package findings

import (
	"context"
	"time"

	"github.com/rackvane/rackvane/collector/internal/derive"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/health"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// An Inspector runs the rules that read the whole fabric as built, whenever that has
// changed. It has a loop of its own, so that no other finding waits for them.
type Inspector struct {
	server  health.Server
	targets *mib.Store
	served  *mib.Store
	catchUp func()
	report  func([]*health.Finding)

	loop    *derive.Loop
	watcher *mib.Watcher
	pace    derive.Pace

	plan              *health.Plan
	unread, failed    int
	started, outdated bool
}

// NewInspector returns an inspector that gives its findings to report. catchUp must
// return once the fabric as built, and its shape, show all that has been read.
func NewInspector(server health.Server, served, targets *mib.Store, catchUp func(), report func([]*health.Finding)) *Inspector {
	i := &Inspector{server: server, served: served, targets: targets, catchUp: catchUp, report: report}
	i.loop = derive.New(i.step)
	i.watcher = i.loop.Watch(served, mib.Self, append(health.InspectedTables(), yang.TableFor[*yang.TopologySurvey]())...)
	return i
}

// SetPlan puts a cabling plan in force, or with nil none.
func (i *Inspector) SetPlan(plan *health.Plan) {
	i.loop.Do(func() {
		i.outdated = i.outdated || plan != nil || i.plan != nil
		i.plan = plan
	})
}

// Run follows the fabric until ctx ends.
func (i *Inspector) Run(ctx context.Context) error { return i.loop.Run(ctx) }

func (i *Inspector) step(now time.Time) (due time.Time) {
	i.follow()

	if !i.started {
		if i.mayStart() {
			i.catchUp()
			i.inspect()
		}
		return derive.Never
	}

	if i.outdated && i.pace.Rested(now) {
		i.inspect()
		i.pace.Worked(now)
	}
	if i.outdated {
		return i.pace.Due()
	}
	return derive.Never
}

// mayStart reports whether every target has been tried. The survey would wait for
// minutes for one that has failed.
func (i *Inspector) mayStart() bool {
	survey := mib.Get(i.served.Snapshot(mib.Self), &yang.TopologySurvey{})
	return i.unread == 0 && (survey.GetComplete() || i.failed > 0 || survey.GetDepth() > 0)
}

func (i *Inspector) follow() {
	for _, d := range i.watcher.Take() {
		i.outdated = i.outdated || health.CallsForInspection(d)

		for before, after := range mib.Changes[*yang.TopologyTarget](d) {
			i.countTarget(before, -1)
			i.countTarget(after, +1)
		}
	}
}

func (i *Inspector) countTarget(row *yang.TopologyTarget, n int) {
	switch row.GetState() {
	case yang.TargetStateConnecting:
		i.unread += n
	case yang.TargetStateFailed:
		i.failed += n
	}
}

func (i *Inspector) inspect() {
	i.follow()
	own := i.served.Snapshot(mib.Self)

	inspection := health.Inspection{Server: i.server, Own: own, Tree: i.targets.Snapshot, Plan: i.plan, First: !i.started}
	if i.server.Controller == "" || i.plan != nil {
		inspection.Fabric = fabric.Built(own)
	}

	i.started, i.outdated = true, false
	i.report(inspection.Run())
}
