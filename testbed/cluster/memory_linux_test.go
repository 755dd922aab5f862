package cluster_test

import (
	"errors"
	"fmt"
	"syscall"
	"testing"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func remembering(nodes int) func(*mib.Snapshot) error {
	return func(s *mib.Snapshot) error {
		state := mib.Get(s, &yang.TopologyMemory{})
		if got := s.Len(yang.TableFor[*yang.TopologyBuiltNode]()); got != nodes || !state.GetSettled() {
			return fmt.Errorf("%d nodes are remembered, want %d; settled: %v", got, nodes, state.GetSettled())
		}
		return nil
	}
}

func TestANewMemberMissesWhatTheClusterHasLost(t *testing.T) {
	t.Parallel()
	r := newRig(t, loopback(), 3).withEtcd(1)
	first := r.cluster(1)[0]
	first.await(func(s *mib.Snapshot) error {
		if mib.Get(s, &yang.TopologyMemory{}).GetEdition() == 0 {
			return errors.New("nothing is in etcd")
		}
		return nil
	})

	r.agents[2].end(syscall.SIGKILL)
	second := r.plan("m1").launch()
	second.await(remembering(3))

	first.end(syscall.SIGKILL)
	third := r.plan("m2").launch()
	top := r.controller(third)
	for _, server := range []*process{third, top} {
		server.await(remembering(3))
		server.says("topology", 0, "n2")
	}

	t.Log("a controller passes forget on to one member, and the other forgets too")
	top.says("forget n2", 0, "Forgotten: n2.")
	for _, server := range []*process{second, third, top} {
		server.await(remembering(2))
	}
}
