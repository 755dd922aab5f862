package findings

import (
	"context"
	"time"

	"github.com/rackvane/rackvane/collector/internal/derive"
	"github.com/rackvane/rackvane/internal/fabric/health"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// An Inspector runs the rules that hold the fabric as built against itself and the plan, whenever
// that has changed. It has a loop of its own, so that no other finding waits for them.
type Inspector struct {
	served  *mib.Store
	catchUp func()
	report  func([]*health.Finding)

	loop    *derive.Loop
	watcher *mib.Watcher
	pace    derive.Pace

	rounds         *health.Rounds
	unread, failed int
	started        bool
}

// NewInspector returns an inspector that gives its findings to report. catchUp must
// return once the fabric as built, and its shape, show all that has been read.
func NewInspector(server health.Server, served, targets *mib.Store, catchUp func(), report func([]*health.Finding)) *Inspector {
	i := &Inspector{served: served, rounds: health.NewRounds(server, targets.Snapshot), catchUp: catchUp, report: report}
	i.loop = derive.New(i.step)
	i.watcher = i.loop.Watch(served, mib.Self, append(health.InspectedTables(), yang.TableFor[*yang.TopologySurvey]())...)
	return i
}

// SetPlan puts a cabling plan in force, or with nil none.
func (i *Inspector) SetPlan(plan *health.Plan) {
	i.loop.Do(func() { i.rounds.SetPlan(plan) })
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

	if i.rounds.Due() && i.pace.Rested(now) {
		i.inspect()
		i.pace.Worked(now)
	}
	if i.rounds.Due() {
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
		i.rounds.Follow(d)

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
	i.started = true
	i.report(i.rounds.Inspect())
}
