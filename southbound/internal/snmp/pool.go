package snmp

import (
	"context"
	"errors"
	"sync/atomic"
	"time"
)

const (
	// turn is how long one poll may keep a worker from the devices that are prompt.
	turn = 500 * time.Millisecond
	// slowFactor is the size of the slow lane, in multiples of the prompt one.
	slowFactor = 4
)

// A pool bounds the walks in progress, and so their buffers and sockets. It has
// two lanes, so that however many devices are slow they wait only for each other.
// Dead ones never get this far: see probe.
type pool struct{ prompt, slow lane }

func newPool(workers int) *pool {
	return &pool{prompt: make(lane, workers), slow: make(lane, slowFactor*workers)}
}

// A lane admits as many as its capacity, in the order in which they came.
type lane chan struct{}

func (l lane) enter(ctx context.Context) error {
	select {
	case l <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l lane) leave() { <-l }

// errCrowded ends a poll whose turn is over while the slow lane is full. It must
// begin again there: to wait with half a walk would keep that in memory.
var errCrowded = errors.New("the slow lane is full")

// A worker is one poll's place in the pool. It is for one goroutine.
type worker struct {
	pool       *pool
	eviction   *time.Timer // Ends the turn in the prompt lane, even in mid-request.
	evicted    atomic.Bool
	inSlowLane bool
}

// acquire waits for a worker, which the caller must release.
func (p *pool) acquire(ctx context.Context, slow bool) (*worker, error) {
	w := &worker{pool: p, inSlowLane: slow}
	if slow {
		return w, p.slow.enter(ctx)
	}
	if err := p.prompt.enter(ctx); err != nil {
		return nil, err
	}

	w.eviction = time.AfterFunc(turn, func() {
		w.evicted.Store(true)
		p.prompt.leave()
	})
	return w, nil
}

// proceed is called before each request. Once the turn is over, it moves the poll
// to the slow lane, or returns errCrowded.
func (w *worker) proceed() error {
	if w.inSlowLane || !w.evicted.Load() {
		return nil
	}
	select {
	case w.pool.slow <- struct{}{}:
		w.inSlowLane = true
		return nil
	default:
		return errCrowded
	}
}

func (w *worker) release() {
	switch {
	case w.inSlowLane:
		w.pool.slow.leave()
	case w.eviction != nil && w.eviction.Stop():
		w.pool.prompt.leave()
	}
}
