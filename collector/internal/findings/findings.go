// Package findings keeps /topology/finding. The rules of package health say what is
// wrong; this runs them as the tables change, lets each finding wait its time, has
// causes hide their effects, and publishes the result.
package findings

import (
	"context"
	"time"

	"github.com/rackvane/rackvane/collector/internal/derive"
	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/fabric/health"
	"github.com/rackvane/rackvane/mib"
)

// A Judge keeps the findings of a store's own tree.
type Judge struct {
	served *mib.Store
	loop   *derive.Loop
	own    *mib.Watcher
	told   *mib.Watcher

	world  *health.World
	ledger *ledger
	tally  tally
}

// NewJudge returns a judge, and publishes that the server is starting. targets has
// each target's tree under its address.
func NewJudge(server health.Server, served, targets *mib.Store) *Judge {
	j := newJudge(server, served, targets)
	j.loop.Do(func() {})
	return j
}

func newJudge(server health.Server, served, targets *mib.Store) *Judge {
	j := &Judge{served: served, ledger: newLedger()}
	j.world = health.NewWorld(server, j.ledger)
	j.loop = derive.New(j.step)
	j.own = j.loop.Watch(served, mib.Self, j.world.OwnTables()...)
	j.told = j.loop.Watch(targets, mib.Others, j.world.ToldTables()...)

	// A busy node is no finding.
	j.own.Overlook(compute.Load()...)
	j.told.Overlook(compute.Load()...)
	return j
}

// Inspected takes the findings of an inspection, and publishes what follows from them.
func (j *Judge) Inspected(findings []*health.Finding) {
	j.loop.Do(func() { j.world.Inspected(findings) })
}

// Run follows the tables until ctx ends.
func (j *Judge) Run(ctx context.Context) error { return j.loop.Run(ctx) }

func (j *Judge) step(now time.Time) (due time.Time) {
	// In this order, no target is fresh before its tree is here.
	for _, d := range j.own.Take() {
		j.world.Follow(d)
	}
	for _, d := range j.told.Take() {
		j.world.FollowTarget(d)
	}

	for subject, findings := range j.world.Judge() {
		j.ledger.claim(now, subject, findings)
	}

	if changed := j.ledger.settle(now); len(changed) > 0 {
		j.served.Update(func(txn *mib.Txn) { j.tally.publish(txn, changed) })
	}
	return j.ledger.due()
}
