// Package backoff spaces out the attempts at something that keeps failing.
package backoff

import (
	"context"
	"math/rand/v2"
	"time"
)

// A Backoff gives pauses whose limit doubles from Min to Max. Each is a random
// time between half its limit and all of it, so that what failed together does
// not return together. It is for one goroutine.
type Backoff struct {
	Min, Max time.Duration

	limit time.Duration // Zero stands for Min.
}

// Limit returns the longest that the next pause can be.
func (b *Backoff) Limit() time.Duration { return max(b.limit, b.Min) }

// Next returns the pause after one more failure.
func (b *Backoff) Next() time.Duration {
	limit := b.Limit()
	b.limit = min(2*limit, b.Max)
	return limit - rand.N(limit/2+1)
}

// Reset starts again from Min, as after a success.
func (b *Backoff) Reset() { b.limit = 0 }

// Wait sleeps for the next pause, and reports whether ctx still lasts.
func (b *Backoff) Wait(ctx context.Context) bool {
	select {
	case <-ctx.Done():
	case <-time.After(b.Next()):
	}
	return ctx.Err() == nil
}
