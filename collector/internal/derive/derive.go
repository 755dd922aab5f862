// Package derive is the one loop that keeps a collector's derived tables current.
//
// A part, such as the topology or the history, is a Step: it takes what its
// watchers hold, and writes its own tables. Its Loop decides when that runs, and
// never runs two at once, so a part needs no goroutine, timer or lock of its own.
package derive

import (
	"context"
	"sync"
	"time"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A Step brings a part's tables up to date. It returns when it is next due even
// if nothing changes, or Never. It may be called with nothing to do.
type Step func(now time.Time) (due time.Time)

// Never is the due time of a step that only a change makes due.
var Never time.Time

// Earliest returns the first of some due times.
func Earliest(times ...time.Time) time.Time {
	first := Never
	for _, t := range times {
		if !t.IsZero() && (first.IsZero() || t.Before(first)) {
			first = t
		}
	}
	return first
}

// A Loop runs one part. Changes that come during a step share the next.
type Loop struct {
	step  Step
	woken chan struct{}

	mu       sync.Mutex // Held for a step, and so guards the part's state.
	watchers []*mib.Watcher
	alarm    *time.Timer // Nil until a step first names a time.
}

// New returns the loop of a step.
func New(step Step) *Loop {
	return &Loop{step: step, woken: make(chan struct{}, 1)}
}

// Watch returns a watcher whose changes make the step due, and which ends with
// Run. It is for the part's constructor, or for its step.
func (l *Loop) Watch(store *mib.Store, target string, tables ...*yang.Table) *mib.Watcher {
	watcher := store.WatchOn(l.woken, target, tables...)
	l.watchers = append(l.watchers, watcher)
	return watcher
}

// Wake makes the step due, and does not wait for it.
func (l *Loop) Wake() {
	select {
	case l.woken <- struct{}{}:
	default:
	}
}

// Do lets another goroutine read or change the part's state, and then runs a
// step. When it returns, the part's tables show the change. It needs no Run.
func (l *Loop) Do(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()

	change()
	l.schedule(l.step(time.Now()))
}

// schedule sets the alarm, or stops it.
func (l *Loop) schedule(due time.Time) {
	switch {
	case !due.IsZero() && l.alarm == nil:
		l.alarm = time.AfterFunc(time.Until(due), l.Wake)
	case !due.IsZero():
		l.alarm.Reset(time.Until(due))
	case l.alarm != nil:
		l.alarm.Stop()
	}
}

// Run runs the step whenever it is due, until ctx ends.
func (l *Loop) Run(ctx context.Context) error {
	defer l.close()

	for {
		select {
		case <-ctx.Done():
			return nil
		case <-l.woken:
			l.Do(func() {})
		}
	}
}

func (l *Loop) close() {
	l.mu.Lock()
	defer l.mu.Unlock()

	l.schedule(Never)
	for _, watcher := range l.watchers {
		watcher.Close()
	}
}
