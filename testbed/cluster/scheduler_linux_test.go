package cluster_test

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func TestWhatASchedulerHoldsOutlivesTheMemberThatHeardIt(t *testing.T) {
	t.Parallel()
	r := newRig(t, loopback(), 1).withEtcd(1)
	members := r.cluster(2)
	leader := r.settled(members...)
	follower := except(members, leader)[0]

	// More rows than etcd takes in one transaction.
	ops := []mib.Op{mib.Overwrite.Op(&yang.TopologySchedulerReport{Name: new("slurm"), ValidFor: new(uint32(1))})}
	for i := range 300 {
		name := fmt.Sprint("n", i)
		ops = append(ops, mib.Overwrite.Op(&yang.TopologySchedulerClaim{Id: new(text.Digest(name)), Scheduler: new("slurm"), Name: &name, Drained: new(true)}))
	}
	follower.must(ops...)
	follower.end(syscall.SIGTERM)

	leader.await(func(s *mib.Snapshot) error {
		var stale, matched int
		for row := range mib.All[*yang.TopologyAssignment](s) {
			if row.GetStale() {
				stale++
			}
			if row.Node != nil {
				matched++
			}
		}

		if stale != 300 || matched != 1 {
			return fmt.Errorf("%d rows are stale, and %d have their node", stale, matched)
		}
		return nil
	})
}
