package notify

import (
	"context"
	"log/slog"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func TestFloodIsPacedAndKeepsTheNewest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const flood = 3 * maxWaiting
		store := new(mib.Store)
		queue := NewQueue(store, 0, slog.New(slog.DiscardHandler))
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		go queue.Feed(ctx)
		store.Update(func(txn *mib.Txn) {
			for i := range uint32(flood) {
				txn.Put(&yang.ComputeRemote{LocalPortIndex: new(uint32(1)), Index: &i, LocalPort: new("eth0")})
			}
		})
		synctest.Wait()

		began := time.Now()
		for want := uint32(flood - maxWaiting); want < flood; want++ {
			if name := queue.Next(ctx)[1].Name; name[len(name)-1] != want {
				t.Fatalf("got %v, want neighbour %d", name, want)
			}
		}
		if got, want := time.Since(began).Round(time.Millisecond), (maxWaiting-maxBurst)*time.Second/maxRate; got != want {
			t.Errorf("sending took %v, want %v", got, want)
		}
		if extra := queue.Next(ctx); extra != nil {
			t.Errorf("one too many: %v", extra)
		}
	})
}

func TestAnAlarmPassesAFlood(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := new(mib.Store)
		queue := NewQueue(store, 0, slog.New(slog.DiscardHandler))
		go queue.Feed(t.Context())

		flood := func(first uint32) {
			store.Update(func(txn *mib.Txn) {
				for i := range uint32(maxWaiting) {
					txn.Put(&yang.ComputeRemote{LocalPortIndex: new(uint32(1)), Index: new(first + i), LocalPort: new("eth0")})
				}
			})
			time.Sleep(time.Minute)
		}
		store.Update(func(txn *mib.Txn) { txn.Put(&yang.TopologyFinding{Id: new("f"), Kind: new("lost-switch")}) })
		flood(0)
		flood(maxWaiting)

		kind := mib.Enterprise(0).Column(yang.ColumnFor[*yang.TopologyFinding]("kind"))
		if name := queue.Next(t.Context())[1].Name; !slices.Equal(name[:len(kind)], kind) {
			t.Errorf("the first notification has %v, want the finding's kind", name)
		}
	})
}
