package cluster

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func TestRanksAreEvenAndMoveLittle(t *testing.T) {
	const targets = 10_000
	owner := func(target string, members int) (best string) {
		for i := range members {
			if member := fmt.Sprintf("10.0.0.%d:9340", i); best == "" || rank(member, target) > rank(best, target) {
				best = member
			}
		}
		return best
	}
	shares := map[string]int{}
	for i := range targets {
		target := fmt.Sprintf("10.1.%d.%d:9339", i/250, i%250)
		before, after := owner(target, 4), owner(target, 5)
		shares[after]++
		if before != after && after != "10.0.0.4:9340" {
			t.Fatalf("%s moves from %s to %s", target, before, after)
		}
	}
	for member, share := range shares {
		if share < targets/5*9/10 || share > targets/5*11/10 {
			t.Errorf("%s has %d targets of %d", member, share, targets)
		}
	}
}

// idle is a supervisor that reads nothing by itself.
type idle struct{ targets atomic.Int64 }

func (*idle) Check(rackvane.Target) error { return nil }
func (i *idle) SetTargets(all []rackvane.Target) error {
	i.targets.Store(int64(len(all)))
	return nil
}
func (*idle) Edit(context.Context, string, mib.Edit) error { return nil }

const target = "gpu01:9339"

// A scene is one target on a member that another outranks.
type scene struct {
	*testing.T
	*Share
	south  idle
	higher string
}

func inScene(t *testing.T, name string, play func(*scene)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			self, higher := "a:1", "b:1"
			if rank(self, target) > rank(higher, target) {
				self, higher = higher, self
			}
			s := &scene{T: t, higher: higher}
			s.Share = NewShare(&s.south, new(mib.Store), new(mib.Store), func(map[string]TargetSpec) {}, slog.Default())
			own := map[string]TargetSpec{target: {Target: rackvane.Target{Address: target}, Origin: yang.TargetOriginSettings}}
			if err := s.SetTargets(own, time.Hour); err != nil {
				t.Fatal(err)
			}
			s.begin(self)
			s.says(node("theirs", ""))
			s.introduced()
			fixture.Run(t, func(ctx context.Context) error { s.run(ctx); return nil })
			s.want(0, "theirs fresh", false)
			play(s)
		})
	})
}

func node(name, failure string) *mib.Snapshot {
	return fixture.Snapshot(&yang.ComputeLocal{Name: &name}).WithContact(mib.Contact{Fresh: failure == "", Since: time.Now(), Reason: failure})
}

func (s *scene) says(snapshot *mib.Snapshot) {
	s.setPeer(s.higher, &peer{offers: map[string]offer{target: {label: label{Origin: yang.TargetOriginSettings}, snapshot: snapshot}}})
}

func (s *scene) want(after time.Duration, shown string, reading bool) {
	s.Helper()
	time.Sleep(after + tick)
	synctest.Wait()
	view, got := s.domain.Snapshot(target), "nothing"
	if view != nil {
		got = mib.Get(view, &yang.ComputeLocal{}).GetName() + map[bool]string{true: " fresh", false: " stale"}[view.Contact().Fresh]
	}
	if got != shown || (s.south.targets.Load() == 1) != reading {
		s.Fatalf("shows %s and reads %d targets; want %s, %t", got, s.south.targets.Load(), shown, reading)
	}
}

func TestShare(t *testing.T) {
	inScene(t, "a move there and back changes no contact", func(s *scene) {
		contact := s.domain.Snapshot(target).Contact()
		s.setPeer(s.higher, nil)
		s.want(time.Second, "theirs fresh", true)
		s.read.Publish(target, node("ours", ""))
		s.want(0, "ours fresh", true)
		s.says(connecting)
		s.want(time.Minute, "ours fresh", true)
		s.says(node("theirs", ""))
		s.want(0, "theirs fresh", false)
		if got := s.domain.Snapshot(target).Contact(); got != contact {
			s.Errorf("the contact was %v, and is %v", contact, got)
		}
	})
	inScene(t, "a move takes no grant back in time", func(s *scene) {
		at := func(name string, generation uint64) *mib.Snapshot {
			txn := node(name, "").Begin()
			txn.Put(&yang.PoolEntity{Guid: new("e"), Generation: &generation})
			return txn.Snapshot()
		}
		s.says(at("theirs", 2))
		s.setPeer(s.higher, nil)
		s.read.Publish(target, at("ours", 1))
		s.want(time.Second, "theirs fresh", true)
		s.read.Publish(target, at("ours", 2))
		s.want(0, "ours fresh", true)
	})
	inScene(t, "a move that hangs is not hidden for long", func(s *scene) {
		s.setPeer(s.higher, nil)
		s.want(handoverGrace, "theirs stale", true)
	})
	inScene(t, "a failure shows at once, and the next in rank tries", func(s *scene) {
		s.says(node("theirs", "no answer"))
		s.want(0, "theirs stale", true)
		s.read.Publish(target, node("ours", ""))
		s.want(0, "ours fresh", true)
	})
	inScene(t, "one that defers to a third is not waited for", func(s *scene) {
		s.says(notRead)
		s.want(0, "theirs fresh", false)
		s.want(turnTimeout, "theirs fresh", true)
	})
	inScene(t, "another's target outlives it until it is forgotten", func(s *scene) {
		_ = s.SetTargets(nil, time.Minute)
		s.want(0, "theirs fresh", false)
		s.setPeer(s.higher, nil)
		s.want(handoverGrace, "theirs stale", false)
		s.want(time.Minute, "nothing", false)
	})
	inScene(t, "a target that all drop goes at once", func(s *scene) {
		_ = s.SetTargets(nil, time.Minute)
		s.hear(s.higher, target, nil)
		s.want(0, "nothing", false)
	})
}
