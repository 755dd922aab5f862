package cluster_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func inMaintenance(want string) func(*mib.Snapshot) error {
	return func(s *mib.Snapshot) error {
		var got string
		for row := range mib.All[*yang.TopologyMaintenance](s) {
			got += row.GetNodeName() + " by " + row.GetUser()
		}
		if got != want {
			return fmt.Errorf("in maintenance: %q, want %q", got, want)
		}
		return nil
	}
}

func TestMaintenanceOutlivesTheMemberThatTookIt(t *testing.T) {
	t.Parallel()
	r := newRig(t, loopback(), 2).withEtcd(1)
	members := r.cluster(2)
	leader := r.settled(members...)
	follower := except(members, leader)[0]

	follower.ask("maintenance start n0 --for 1d")
	follower.end(syscall.SIGTERM)
	late := r.plan("late").launch()
	r.settled(leader, late)
	for _, member := range []*process{leader, late} {
		member.await(inMaintenance("n0 by admin"))
	}

	allocate := append(strings.Fields("pool allocate --id a --host n1 --kind ai"), late.clientFlags()...)
	_, err := r.command(allocate...)
	r.wantError(err, "lender n0 is in maintenance")

	late.ask("maintenance end n0")
	leader.await(inMaintenance(""))
	late.ask("pool allocate --id a --host n1 --kind ai")
}
