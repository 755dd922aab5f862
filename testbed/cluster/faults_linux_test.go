package cluster_test

import (
	"errors"
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func epochOf(p *process) uint64 { return mib.Get(p.latest(), &yang.PoolLocal{}).GetEpoch() }

func TestMembersComeAndGoWithoutAFlicker(t *testing.T) {
	t.Parallel()
	r := newRig(t, loopback(), 8).withEtcd(1)
	members := r.cluster(3)
	controller := r.controller(members...)
	defer controller.neverFlickers()()

	var ids []string
	for round, end := range []syscall.Signal{syscall.SIGKILL, syscall.SIGKILL, syscall.SIGTERM} {
		victim := r.settled(members...)
		if round == 0 {
			victim = except(members, victim)[0]
		}
		survivors := except(members, victim)
		stop := survivors[1].neverFlickers()
		victim.end(end)
		r.current(append(survivors, controller)...)
		ids = append(ids, fmt.Sprint("r", round))
		controller.must(request(ids[round], 1))
		victim.start()
		r.settled(members...)
		for _, p := range append(members, controller) {
			p.await(holding(ids...))
		}
		stop()
	}

	controller.check.Clear()
	r.agents[5].end(syscall.SIGKILL) // What truly is stale is so everywhere.
	for _, p := range append(members, controller) {
		p.await(func(s *mib.Snapshot) error {
			if err := r.whole(s); err == nil || err.Error() != "n5 is stale" {
				return fmt.Errorf("got %w", err)
			}
			return nil
		})
	}
	r.agents[5].start()
	r.current(append(members, controller)...)
}

func TestAStoppedLeaderIsFencedWhenItResumes(t *testing.T) {
	t.Parallel()
	r := newRig(t, loopback(), 4).withEtcd(1)
	members := r.cluster(3)
	old := r.settled(members...)
	others, epoch := except(members, old), epochOf(old)
	old.must(request("a", 1))
	old.await(holding("a"))

	old.signal(syscall.SIGSTOP)
	late := make(chan error, 1) // By all that the old leader knows, two entities are free.
	go func() { late <- old.edit(request("late", 2)) }()
	others[1].must(request("b", 1), request("c", 1))
	r.settled(others...)
	others[1].await(holding("a", "b", "c"))
	r.current(others...)
	old.signal(syscall.SIGCONT)

	if err := <-late; err == nil {
		t.Error("the old leader granted what was taken")
	}
	if r.settled(members...) == old {
		t.Error("the old leader leads again")
	}
	old.await(holding("a", "b", "c"))
	entity := slices.Collect(mib.All[*yang.PoolEntity](old.latest()))[0]
	order := mib.Overwrite.Op(grant.Order{Key: grant.Key{Side: grant.Device, Entity: entity.GetGuid()}, Generation: 9, Host: entity.GetHostGuid(), Release: true}.Row())
	if err := r.agents[0].admin.Edit(t.Context(), mib.Edit{Epoch: epoch, Ops: []mib.Op{order}}); !errors.Is(err, mib.ErrFenced) {
		t.Errorf("an order under the old epoch: %v", err)
	}
}

func TestPartitions(t *testing.T) {
	if !inNamespaces(t) {
		return
	}
	r := newRig(t, hub, 6).withEtcd(1)
	members := r.cluster(3)

	// From etcd: the leader steps down and refuses writes, and all go on reading.
	cut := r.settled(members...)
	others := except(members, cut)
	heal := cut.partition(r.etcd[0].URL)
	r.settled(others...)
	others[0].must(request("a", 1))
	cut.await(refusing("quorum"))
	if err := cut.edit(request("x", 1)); !errors.Is(err, mib.ErrUnavailable) {
		t.Errorf("a write without etcd: %v", err)
	}
	r.current(members...)
	heal()

	// From the other members: each side reads everything itself.
	leader := r.settled(members...)
	cut = except(members, leader)[0]
	heal = cut.partition(hostsOf(except(members, cut))...)
	r.current(members...)
	leader.must(request("b", 1))
	heal()
	cut.await(holding("a", "b"))

	// From the agents: the others read them, and carry the leader's orders.
	cut = r.settled(members...)
	heal = cut.partition(r.agentAddresses()...)
	r.current(members...)
	cut.must(request("c", 1))
	cut.await(holding("a", "b", "c"))

	// From the members too: a leader that reaches only etcd gives way.
	others = except(members, cut)
	cut.partition(hostsOf(others)...)
	others[0].must(release("a"))
	others[1].await(holding("b", "c"))
	heal()
}

// BenchmarkFailover measures, with default settings, the time from the loss of the
// leader until a survivor shows new figures from every agent, and until a new
// grant is active. A stopped process stands for a machine that loses power.
func BenchmarkFailover(b *testing.B) {
	for _, fault := range []struct {
		name   string
		signal syscall.Signal
	}{{"killed", syscall.SIGKILL}, {"silent", syscall.SIGSTOP}} {
		b.Run(fault.name, func(b *testing.B) {
			r := newRig(b, loopback(), 12).withEtcd(1)
			members := r.cluster(3)
			var fresh, allocating []time.Duration
			for b.Loop() {
				leader := r.settled(members...)
				survivor, lost := except(members, leader)[1], time.Now()
				leader.signal(fault.signal)
				r.current(survivor)
				fresh = append(fresh, time.Since(lost))
				survivor.must(request("a", 1))
				survivor.await(holding("a"))
				allocating = append(allocating, time.Since(lost))

				survivor.must(release("a"))
				survivor.await(holding())
				leader.end(syscall.SIGKILL)
				leader.start()
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(slices.Max(fresh).Seconds(), "worst-s-to-fresh")
			b.ReportMetric(slices.Max(allocating).Seconds(), "worst-s-to-allocate")
		})
	}
}
