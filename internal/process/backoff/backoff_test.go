package backoff

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestPausesDoubleUpToMaxAndStartAgain(t *testing.T) {
	b := Backoff{Min: time.Second, Max: 5 * time.Second}
	seen := map[time.Duration]bool{}
	for range 20 {
		for _, seconds := range []time.Duration{1, 2, 4, 5, 5} {
			limit, pause := seconds*time.Second, b.Next()
			if pause < limit/2 || pause > limit {
				t.Fatalf("got %v, want %v to %v", pause, limit/2, limit)
			}
			seen[pause] = true
		}
		b.Reset()
	}

	if len(seen) < 50 {
		t.Errorf("only %d of 100 pauses differ", len(seen))
	}
}

func TestWaitEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 90*time.Second)
		defer cancel()

		b, began := Backoff{Min: time.Minute, Max: time.Hour}, time.Now()
		if !b.Wait(ctx) {
			t.Error("the first pause outlasts the context")
		}
		if b.Wait(ctx) || time.Since(began) != 90*time.Second {
			t.Errorf("the second ends after %v", time.Since(began))
		}
	})
}
