package news

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/rackvane/rackvane/internal/fabric/health"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

const (
	// causeDelay lets a finding's cause show, or a blip pass. The cables of a dead leaf
	// are lost one by one, and each is a finding until the last has gone.
	causeDelay = 2 * time.Second
	// passingDelay is for the kinds that are part of every start.
	passingDelay = 5 * time.Minute
)

var findingTable = yang.TableFor[*yang.TopologyFinding]()

// alarms is what one subscriber has been told of the findings, and what it is yet to be.
// A notification cannot be taken back, so it follows the table with some patience.
type alarms struct {
	// told has the findings that were raised and not cleared, by ID.
	told map[string]*yang.TopologyFinding
	// waiting has those that are to be raised. None is due before due, which is zero if there are none.
	waiting map[string]waiter
	due     time.Time
	// lapsed has those that were told and have left the table, each with the ID of the
	// silent domain that hid it, if one did.
	lapsed map[string]string
	// starting has the findings that say that a server has not judged yet.
	starting map[string]*yang.TopologyFinding

	events []Event
}

type waiter struct {
	*yang.TopologyFinding
	due time.Time
}

func newAlarms() *alarms {
	return &alarms{
		told:     map[string]*yang.TopologyFinding{},
		waiting:  map[string]waiter{},
		lapsed:   map[string]string{},
		starting: map[string]*yang.TopologyFinding{},
	}
}

// takeAsTold makes the present findings no news, though their ends will be.
func (a *alarms) takeAsTold() {
	for id, w := range a.waiting {
		a.told[id] = w.TopologyFinding
	}
	clear(a.waiting)
}

func (a *alarms) follow(now time.Time, d mib.Delta) {
	changed := false
	for before, after := range mib.Changes[*yang.TopologyFinding](d) {
		changed = true
		if after == nil {
			a.leaves(d.After, before)
		} else {
			a.stands(now, after)
		}
	}

	if changed {
		a.clearLapsed(d.After)
	}
}

// stands takes a row that is new, or has changed.
func (a *alarms) stands(now time.Time, f *yang.TopologyFinding) {
	id := f.GetId()
	delete(a.lapsed, id)
	if f.GetKind() == health.Starting {
		a.starting[id] = f
	}

	switch told := a.told[id]; {
	case f.GetMuted():
		delete(a.waiting, id)
		a.clear(id)
	case told == nil:
		a.wait(now, f)
	case told.Severity != f.Severity:
		a.raise(f)
	default:
		a.told[id] = f
	}
}

func (a *alarms) wait(now time.Time, f *yang.TopologyFinding) {
	delay := causeDelay
	if kind := health.KindOf(f.GetKind()); kind != nil && kind.Passing {
		delay = passingDelay
	}

	due := cmp.Or(a.waiting[f.GetId()].due, now.Add(delay))
	a.waiting[f.GetId()] = waiter{TopologyFinding: f, due: due}
	a.wakeBy(due)
}

func (a *alarms) wakeBy(due time.Time) {
	if a.due.IsZero() || due.Before(a.due) {
		a.due = due
	}
}

// leaves takes a row that has ended, or has become an effect.
func (a *alarms) leaves(own *mib.Snapshot, f *yang.TopologyFinding) {
	id := f.GetId()
	delete(a.waiting, id)
	delete(a.starting, id)

	if a.told[id] != nil {
		a.lapsed[id] = silentDomainOf(own, mib.Get(own, &yang.TopologyEffect{Id: &id}))
	}
}

// silentDomainOf returns the ID of an effect's cause, if that is a controller's loss of
// the domain that found it.
func silentDomainOf(own *mib.Snapshot, effect *yang.TopologyEffect) string {
	cause := mib.Get(own, &yang.TopologyFinding{Id: new(effect.GetCause())})
	if cause.GetKind() != health.FailedTarget || cause.GetController() == effect.GetController() {
		return ""
	}
	return cause.GetId()
}

// clearLapsed clears the findings that are known to have ended. That is not known of one
// whose domain is silent, or has restarted and not judged yet.
func (a *alarms) clearLapsed(own *mib.Snapshot) {
	for _, id := range slices.Sorted(maps.Keys(a.lapsed)) {
		isSilent := mib.Get(own, &yang.TopologyFinding{Id: new(a.lapsed[id])}) != nil
		if !isSilent && !a.isUnjudged(a.told[id]) {
			delete(a.lapsed, id)
			a.clear(id)
		}
	}
}

// isUnjudged reports whether a finding's collector, or a controller above that, is starting.
func (a *alarms) isUnjudged(f *yang.TopologyFinding) bool {
	for _, server := range a.starting {
		if server.Controller != nil || (f.Controller == nil && server.GetDomain() == f.GetDomain()) {
			return true
		}
	}
	return false
}

func (a *alarms) raise(f *yang.TopologyFinding) {
	a.told[f.GetId()] = f
	a.tell(nil, f)
}

func (a *alarms) clear(id string) {
	if f := a.told[id]; f != nil {
		delete(a.told, id)
		a.tell(f, nil)
	}
}

func (a *alarms) tell(before, after yang.Row) {
	for n, row := range mib.RowEvents(findingTable, before, after) {
		a.events = append(a.events, Event{Notification: n, Row: row})
	}
}

// take returns the events that are due.
func (a *alarms) take(now time.Time) []Event {
	if !a.due.IsZero() && !now.Before(a.due) {
		a.raiseDue(now)
	}

	events := a.events
	a.events = nil
	return events
}

func (a *alarms) raiseDue(now time.Time) {
	a.due = time.Time{}
	for _, id := range slices.Sorted(maps.Keys(a.waiting)) {
		if w := a.waiting[id]; now.Before(w.due) {
			a.wakeBy(w.due)
		} else {
			delete(a.waiting, id)
			a.raise(w.TopologyFinding)
		}
	}
}
