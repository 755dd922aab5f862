package findings

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/internal/fabric/health"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

const address = "192.0.2.1:9339"

// A bench is a judge whose tables the test writes. Its one target is gpu1.
type bench struct {
	*testing.T
	served, targets mib.Store
}

func newBench(t *testing.T, server health.Server) *bench {
	b := &bench{T: t}
	b.served.Publish(mib.Self, fixture.Topology("gpu1:eth0 leaf1:1", "gpu2:eth0 leaf1:2"))
	b.put(&yang.TopologyTarget{Address: new(address), Name: new("gpu1"), Node: new("gpu1"), State: yang.TargetStateFresh})

	judge := NewJudge(server, &b.served, &b.targets)
	fixture.Run(t, judge.Run)
	judge.Inspected(nil)
	return b
}

func (b *bench) put(rows ...yang.Row) {
	b.served.Update(func(txn *mib.Txn) {
		for _, row := range rows {
			txn.Put(row)
		}
	})
}

func (b *bench) remove(rows ...yang.Row) {
	b.served.Update(func(txn *mib.Txn) {
		for _, row := range rows {
			txn.Delete(row)
		}
	})
}

// expect lets time pass, and requires the findings, each as "kind subject (effects)".
func (b *bench) expect(after time.Duration, want string) {
	b.Helper()
	time.Sleep(after)
	synctest.Wait()

	var got []string
	for f := range mib.All[*yang.TopologyFinding](b.served.Snapshot(mib.Self)) {
		got = append(got, strings.TrimSuffix(fmt.Sprintf("%s %s (%s)", f.GetKind(), f.GetSubject(), f.GetEffects()), " ()"))
	}
	slices.Sort(got)
	if strings.Join(got, "; ") != want {
		b.Fatalf("after %v: got %q, want %q", after, got, want)
	}
}

func entity(name string, state yang.EntityState, fault, reason string) yang.Row {
	e := &yang.PoolEntity{
		Guid: &name, Name: &name, DeviceGuid: new("d"), Device: new("acc0"), Node: new("gpu2"),
		State: state, Fault: yang.Optional(fault), Reason: yang.Optional(reason),
	}
	if state == yang.EntityStateActive || state == yang.EntityStateReleasing {
		e.Host, e.Request = new("gpu1"), new("job")
	}
	return e
}

func waiting(unmeetable bool) yang.Row {
	return &yang.PoolDemand{Key: new("k"), Id: new("job"), Host: new("gpu1"), State: yang.DemandStateWaiting, Unmeetable: &unmeetable}
}

func TestRowsThatTellOfTrouble(t *testing.T) {
	device := &yang.PoolDevice{Guid: new("d"), Node: new("gpu2"), Name: new("acc0"), Fault: new("gone")}
	nic := yang.QpCacheNic{Node: new("gpu1"), NodeName: new("gpu1"), Name: new("mlx5_0")}
	busy, blind := nic, nic
	busy.AboveThreshold, blind.Problem = new(true), new("no access")

	for _, c := range []struct {
		own, told []yang.Row
		wait      time.Duration
		want      string
	}{
		{own: []yang.Row{&busy}, want: "over-threshold gpu1 mlx5_0"},
		{own: []yang.Row{&blind}, wait: 5 * time.Second, want: "unwatched-nic gpu1 mlx5_0"},
		{own: []yang.Row{&yang.PoolLocal{Name: new("east"), Reason: new("etcd has an alarm")}}, want: "pool-stalled east"},
		{
			own:  []yang.Row{device, entity("0", yang.EntityStateUnavailable, "gone", ""), entity("1", yang.EntityStateUnavailable, "gone", "")},
			want: "failed-pool-device gpu2 acc0 (2 failed-entity)",
		},
		{own: []yang.Row{entity("0", yang.EntityStateUnavailable, "ECC", "")}, want: "failed-entity gpu2 acc0 0"},
		{
			own:  []yang.Row{entity("0", yang.EntityStateActive, "ECC", ""), entity("1", yang.EntityStateActive, "ECC", "")},
			wait: 2 * time.Second, want: "held-entity gpu1 job",
		},
		{own: []yang.Row{entity("0", yang.EntityStateReleasing, "", "device: busy")}, wait: 10 * time.Second, want: "stuck-grant gpu1 job"},
		{own: []yang.Row{entity("0", yang.EntityStateActive, "", grant.Drained)}, wait: time.Hour},
		{own: []yang.Row{entity("0", yang.EntityStateQuarantined, "", "its host is silent")}, want: "quarantine gpu2 acc0 0"},
		{own: []yang.Row{waiting(true)}, wait: 5 * time.Second, want: "starved-request gpu1 job"},
		{own: []yang.Row{waiting(false)}, wait: 30*time.Minute + 5*time.Second, want: "starved-request gpu1 job"},
		{own: []yang.Row{&yang.PoolWipe{Key: new("k"), Node: new("gpu2"), Device: new("ssd0")}}, want: "owed-wipe gpu2 ssd0"},
		{
			own:  []yang.Row{&yang.PoolPort{Agent: new("a"), Node: new("gpu1"), Name: new("eth0"), Reason: new("denied")}},
			want: "unaddressed-port gpu1:eth0",
		},
		{own: []yang.Row{&yang.ClusterLocal{Loss: new("it came back empty")}}, want: "etcd-data-lost etcd of east"},
		{own: []yang.Row{&yang.ClusterMember{Address: new("b:1"), Reason: new("refused")}}, want: "unreachable-member member b:1"},
		{own: []yang.Row{&yang.TopologyTargetFile{Path: new("targets.csv"), Reason: new("no header")}}, want: "unusable-targets-file east"},
		{own: []yang.Row{&yang.TopologyMemory{Reason: new("no space")}}, want: "unstored-memory east"},
		{own: []yang.Row{&yang.TopologyTotals{UnresolvedLinks: new(uint32(1))}}, wait: 10 * time.Second, want: "unresolved-link cross-links of east"},
		{own: []yang.Row{&yang.TopologyTarget{Address: new("b:1"), State: yang.TargetStateConnecting}}, want: "unread-target b:1"},
		{told: []yang.Row{&yang.ComputeLocal{LldpProblem: new("no CAP_NET_RAW")}}, wait: 5 * time.Second, want: "silent-lldp gpu1"},
		{told: []yang.Row{&yang.ComputeDevice{Name: new("card0"), Healthy: new(true), Warning: new("hot")}}, want: "degraded-device gpu1 card0"},
		{
			own: []yang.Row{
				&yang.TopologyBuiltDevice{Node: new("gpu1"), Id: new("a"), Class: yang.ComputeClassGraphics},
				&yang.TopologyBuiltDevice{Node: new("gpu1"), Id: new("b"), Class: yang.ComputeClassGraphics, LostSince: new(uint32(1))},
			},
			want: "lost-device gpu1",
		},
		{told: []yang.Row{&yang.ComputeMember{Address: new("c:1"), Stale: new(true)}}, wait: 15 * time.Second, want: "stale member c:1"},
	} {
		t.Run(c.want, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				b := newBench(t, health.Server{Domain: "east"})
				b.expect(0, "")

				b.put(c.own...)
				b.targets.Publish(address, fixture.Snapshot(c.told...))
				if c.wait > 0 {
					b.expect(c.wait-time.Second, "")
				}
				b.expect(time.Second, c.want)

				b.remove(c.own...)
				b.targets.Publish(address, nil)
				b.expect(0, "")
			})
		})
	}
}

func TestAFailedGPUInThePoolIsOneFinding(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, health.Server{Domain: "east"})
		unavailable := func(name, fault string) yang.Row {
			return &yang.PoolEntity{Guid: &name, Name: &name, Node: new("gpu1"), State: yang.EntityStateUnavailable, Fault: &fault}
		}

		b.put(unavailable("card0", "ECC"), unavailable("disk0", "worn out"))
		b.expect(0, "failed-entity gpu1 card0; failed-entity gpu1 disk0")

		b.targets.Publish(address, fixture.Snapshot(&yang.ComputeDevice{Name: new("card0"), Healthy: new(false), Reason: new("ECC")}))
		b.put(&yang.TopologyNode{Id: new("gpu1"), Name: new("gpu1"), State: yang.ComputeStateFault})
		b.expect(0, "failed-entity gpu1 disk0; fault gpu1 (1 failed-entity)")

		b.put(&yang.PoolDevice{Guid: new("d"), Node: new("gpu1"), Name: new("gpus"), Fault: new("it cannot be measured: ECC")})
		b.expect(0, "failed-entity gpu1 disk0; fault gpu1 (1 failed-pool-device, 1 failed-entity)")
	})
}

func TestAServerWithNoTargetIsNotHealthy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, health.Server{Domain: "east"})
		b.remove(&yang.TopologyTarget{Address: new(address)})
		b.expect(0, "nothing-to-read east")
	})
}

func TestClonesShareAChassisIDAndOneAgentReadTwiceDoesNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, health.Server{Domain: "east"})
		b.put(&yang.TopologyTarget{Address: new("b:1"), State: yang.TargetStateFresh})
		tell := func(address, name string) {
			b.targets.Publish(address, fixture.Snapshot(&yang.ComputeLocal{ChassisId: new("id"), Name: &name, State: yang.ComputeStateServing}))
		}

		tell(address, "gpu1")
		tell("b:1", "gpu9")
		b.expect(0, "shared-chassis-id id")
		tell("b:1", "gpu1")
		b.expect(0, "")
	})
}

func TestASilentDomainHidesWhatItLastFound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, health.Server{Controller: "C"})
		domain := yang.TopologyTarget{Address: new(address), Name: new("east"), State: yang.TargetStateFresh}
		b.put(new(domain))
		b.targets.Publish(address, fixture.Snapshot(
			&yang.TopologyHealth{Warning: new(uint32(1))},
			&yang.TopologyFinding{Id: new("f"), Kind: new("of-a-later-release"), Subject: new("gpu1")},
		))
		b.expect(0, "of-a-later-release gpu1")

		domain.State = yang.TargetStateFailed
		b.put(new(domain))
		b.expect(0, "failed-target east "+address+" (1 of-a-later-release)")
	})
}

func TestALenderThatFailsNamesItsBorrowers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, health.Server{Domain: "east"})
		b.put(
			&yang.TopologyTarget{Address: new("b:1"), Node: new("gpu2"), State: yang.TargetStateFailed},
			entity("0", yang.EntityStateActive, "gone", ""),
		)
		b.expect(2*time.Second, "failed-target gpu2 b:1 (1 held-entity of gpu1 job)")
	})
}
