// Package notify sends the model's notifications as SNMP traps and informs.
package notify

import (
	"context"
	"log/slog"
	"time"

	"golang.org/x/time/rate"

	"github.com/rackvane/rackvane/internal/wire/snmpwire"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/northbound/internal/objects"
	"github.com/rackvane/rackvane/yang"
)

// Limits for each destination.
const (
	maxRate    = 100 // notifications a second
	maxBurst   = 50
	maxWaiting = 1024
)

type event struct {
	notification *yang.Notification
	row          yang.Row
}

// A Queue holds one destination's notifications, so that a slow destination
// delays no other.
type Queue struct {
	enterprise mib.Enterprise
	log        *slog.Logger
	watcher    *mib.Watcher
	waiting    chan event
	pace       *rate.Limiter
	dropped    uint64
	warnings   rate.Sometimes
}

// NewQueue returns a Queue for what changes in the store from now until Close.
func NewQueue(store *mib.Store, enterprise mib.Enterprise, log *slog.Logger) *Queue {
	var tables []*yang.Table
	for _, module := range yang.Modules() {
		for _, n := range module.Notifications {
			tables = append(tables, n.Table)
		}
	}

	watcher := store.Watch(mib.Self, tables...)
	watcher.Take()
	return &Queue{
		watcher:    watcher,
		enterprise: enterprise,
		log:        log,
		waiting:    make(chan event, maxWaiting),
		pace:       rate.NewLimiter(maxRate, maxBurst),
		warnings:   rate.Sometimes{Interval: time.Minute},
	}
}

// put drops the oldest notification of a full queue: the newest tell the truth.
func (q *Queue) put(e event) {
	for {
		select {
		case q.waiting <- e:
			return
		default:
		}
		select {
		case <-q.waiting:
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
	select {
	case <-ctx.Done():
		return nil
	case e := <-q.waiting:
		return objects.Event(q.enterprise, e.notification, e.row)
	}
}

// Feed fills the queue until ctx ends.
func (q *Queue) Feed(ctx context.Context) {
	for ctx.Err() == nil {
		for _, delta := range q.watcher.Next(ctx) {
			for n, row := range delta.Events() {
				q.put(event{n, row})
			}
		}
	}
}

// Close makes the queue take no later change.
func (q *Queue) Close() { q.watcher.Close() }
