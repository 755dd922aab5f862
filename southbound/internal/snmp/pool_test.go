package snmp

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestPoolBoundsSlowPollsAndKeepsThemFromPromptOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const workers = 2
		p := newPool(workers)
		var polls sync.WaitGroup
		var mu sync.Mutex
		var busy, most int
		count := func(n int) { mu.Lock(); busy += n; most = max(most, busy); mu.Unlock() }
		var poll func(knownSlow bool, requests int, each time.Duration)
		poll = func(knownSlow bool, requests int, each time.Duration) {
			w, _ := p.acquire(t.Context(), knownSlow)
			defer w.release()
			for range requests {
				if w.proceed() != nil {
					poll(true, requests, each)
					return
				}
				count(1)
				time.Sleep(each)
				count(-1)
			}
		}
		for i := range 100 { // Two are not yet known to be slow.
			polls.Go(func() { poll(i >= workers, 50, turn/4) })
		}
		synctest.Wait()

		for _, wantWait := range []time.Duration{turn, 0} {
			began := time.Now()
			poll(false, 1, 0)
			if waited := time.Since(began); waited != wantWait {
				t.Errorf("a prompt device waited %v, want %v", waited, wantWait)
			}
		}
		polls.Wait()
		// The one more is the prompt poll, beside a request that outlasted its turn.
		if limit := (1+slowFactor)*workers + 1; most > limit || len(p.prompt)+len(p.slow) > 0 {
			t.Errorf("%d requests at once, want at most %d; %d workers never came back", most, limit, len(p.prompt)+len(p.slow))
		}
	})
}
