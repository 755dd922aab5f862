package derive

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func TestOnlyAWatchedTableOfAnyStoreMakesAStep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			own, targets mib.Store
			watchers     []*mib.Watcher
			steps, nodes int
		)
		loop := New(func(time.Time) time.Time {
			steps++
			for _, watcher := range watchers {
				for _, delta := range watcher.Take() {
					for range mib.Changes[*yang.TopologyNode](delta) {
						nodes++
					}
				}
			}
			return Never
		})
		table := yang.TableFor[*yang.TopologyNode]()
		watchers = append(watchers, loop.Watch(&own, mib.Self, table), loop.Watch(&targets, mib.Others, table))
		stop := fixture.Run(t, loop.Run)

		put := func(row yang.Row) {
			own.Update(func(txn *mib.Txn) { txn.Put(row) })
			synctest.Wait()
		}
		put(&yang.TopologyNode{Id: new("a")})
		put(&yang.TopologyLink{Id: new("unwatched")})
		targets.Publish("b:1", fixture.Snapshot(&yang.TopologyNode{Id: new("b")}))
		synctest.Wait()

		stop()
		put(&yang.TopologyNode{Id: new("late")})
		if steps != 2 || nodes != 2 {
			t.Errorf("%d steps took %d nodes, want 2 and 2", steps, nodes)
		}
	})
}

func TestTheLatestDueTimeCounts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		var due time.Time
		var stepped []time.Duration
		loop := New(func(now time.Time) time.Time {
			stepped = append(stepped, now.Sub(began))
			if !now.Before(due) {
				due = Never
			}
			return due
		})
		stop := fixture.Run(t, loop.Run)

		loop.Do(func() { due = began.Add(time.Second) })
		loop.Do(func() { due = Earliest(Never, began.Add(time.Hour), began.Add(time.Minute)) })
		time.Sleep(2 * time.Hour)

		stop()
		if want := []time.Duration{0, 0, time.Minute}; !slices.Equal(stepped, want) {
			t.Errorf("stepped at %v, want %v", stepped, want)
		}
	})
}
