// Package notify sends the model's notifications as SNMP traps and informs.
package notify

import (
	"context"
	"log/slog"
	"time"

	"golang.org/x/time/rate"

	"github.com/rackvane/rackvane/internal/wire/snmpwire"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/northbound/internal/news"
	"github.com/rackvane/rackvane/northbound/internal/objects"
)

// Limits for each destination.
const (
	maxRate    = 100 // notifications a second
	maxBurst   = 50
	maxWaiting = 1024
)

// A Queue holds one destination's notifications, so that a slow destination
// delays no other.
type Queue struct {
	enterprise mib.Enterprise
	log        *slog.Logger
	feed       *news.Feed
	// alarms wait apart and go first, so that no flood of changes delays or displaces one.
	alarms, changes chan news.Event

	pace     *rate.Limiter
	dropped  uint64
	warnings rate.Sometimes
}

// NewQueue returns a Queue for what changes in the store from now until Close.
func NewQueue(store *mib.Store, enterprise mib.Enterprise, log *slog.Logger) *Queue {
	return &Queue{
		feed:       news.NewFeed(store),
		enterprise: enterprise,
		log:        log,
		alarms:     make(chan news.Event, maxWaiting),
		changes:    make(chan news.Event, maxWaiting),
		pace:       rate.NewLimiter(maxRate, maxBurst),
		warnings:   rate.Sometimes{Interval: time.Minute},
	}
}

// put drops the oldest notification of a full queue: the newest tell the truth.
func (q *Queue) put(e news.Event) {
	waiting := q.changes
	if e.IsAlarm() {
		waiting = q.alarms
	}

	for {
		select {
		case waiting <- e:
			return
		default:
		}
		select {
		case <-waiting:
			q.dropped++
			q.warnings.Do(func() {
				q.log.Warn("dropping the oldest SNMP notifications, which come faster than they can be sent", "dropped", q.dropped)
			})
		default:
		}
	}
}

// Next waits for a notification and its turn, and returns its varbinds from
// snmpTrapOID on. It returns nil once ctx has ended.
func (q *Queue) Next(ctx context.Context) []snmpwire.Varbind {
	if q.pace.Wait(ctx) != nil {
		return nil
	}

	var e news.Event
	select {
	case e = <-q.alarms:
	default:
		select {
		case <-ctx.Done():
			return nil
		case e = <-q.alarms:
		case e = <-q.changes:
		}
	}
	return objects.Event(q.enterprise, e.Notification, e.Row)
}

// Feed fills the queue until ctx ends.
func (q *Queue) Feed(ctx context.Context) {
	for ctx.Err() == nil {
		for _, e := range q.feed.Next(ctx) {
			q.put(e)
		}
	}
}

// Close makes the queue take no later change.
func (q *Queue) Close() { q.feed.Close() }
