// Package news decides which of a store's events a subscriber is told of, and when.
// SNMP's notifications and NETCONF's both come from here.
package news

import (
	"context"
	"slices"
	"time"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// An Event is a notification, and the row whose leaves it carries.
type Event struct {
	Notification *yang.Notification
	Row          yang.Row
}

// IsAlarm reports whether the event is of a finding. The others tell how the map changes.
func (e Event) IsAlarm() bool { return e.Notification.Table == findingTable }

// A Feed gives one subscriber the events of a role's own tree. It queues nothing: a
// slow subscriber gets the events of a longer step. It is for one goroutine.
type Feed struct {
	watcher *mib.Watcher
	alarms  *alarms
	// started is true for good once the server has judged its fabric.
	started bool
}

// NewFeed returns a feed of what changes from now until Close. What is there already is
// no event, but for the findings of a server that is still starting: nobody has heard those.
func NewFeed(store *mib.Store) *Feed {
	f := &Feed{watcher: store.Watch(mib.Self, watchedTables()...), alarms: newAlarms()}
	for _, d := range f.watcher.Take() {
		f.follow(time.Now(), d)
	}

	if f.started {
		f.alarms.takeAsTold()
	}
	return f
}

func watchedTables() (tables []*yang.Table) {
	for _, module := range yang.Modules() {
		for _, n := range module.Notifications {
			if !slices.Contains(tables, n.Table) {
				tables = append(tables, n.Table)
			}
		}
	}
	return tables
}

// Close makes the feed take no later change.
func (f *Feed) Close() { f.watcher.Close() }

// Next waits for events. It returns nil once ctx has ended.
func (f *Feed) Next(ctx context.Context) []Event {
	for ctx.Err() == nil {
		var due <-chan time.Time
		if !f.alarms.due.IsZero() {
			due = time.After(time.Until(f.alarms.due))
		}

		select {
		case <-ctx.Done():
			return nil
		case <-f.watcher.Ready():
		case <-due:
		}

		if events := f.step(time.Now()); len(events) > 0 {
			return events
		}
	}
	return nil
}

func (f *Feed) step(now time.Time) (events []Event) {
	for _, d := range f.watcher.Take() {
		for n, row := range d.Events() {
			e := Event{Notification: n, Row: row}
			if !e.IsAlarm() && (f.started || !isReadAgain(d.Before, e)) {
				events = append(events, e)
			}
		}
		f.follow(now, d)
	}
	return append(f.alarms.take(now), events...)
}

func (f *Feed) follow(now time.Time, d mib.Delta) {
	f.alarms.follow(now, d)

	judges := mib.Get(d.After, &yang.TopologyHealth{}) != nil
	f.started = f.started || (judges && len(f.alarms.starting) == 0)
}

// isReadAgain reports whether an event of a server's start only tells of what it
// remembers from its last run.
func isReadAgain(own *mib.Snapshot, e Event) bool {
	if !mib.Get(own, &yang.TopologyMemory{}).GetSurveyed() {
		return false
	}

	switch row := e.Row.(type) {
	case *yang.TopologyNode:
		return mib.Get(own, &yang.TopologyBuiltNode{Id: row.Id}) != nil
	case *yang.TopologyLink:
		return mib.Get(own, &yang.TopologyBuiltLink{Id: row.Id}) != nil
	case *yang.TopologyTarget:
		return row.State == yang.TargetStateFresh
	case *yang.PoolDevice:
		return e.Notification.When != yang.Removed && row.Fault == nil
	}
	return false
}
