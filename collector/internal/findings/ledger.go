package findings

import (
	"cmp"
	"container/heap"
	"iter"
	"slices"
	"time"

	"github.com/rackvane/rackvane/collector/internal/derive"
	"github.com/rackvane/rackvane/internal/fabric/health"
)

// linger is how long a finding that has ended stays while its effects do. The cables
// of a switch that is back come up one by one, and are no news meanwhile.
const linger = 5 * time.Second

// An entry is one finding, however many subjects have found it.
type entry struct {
	// The best of the claims or, while it lingers, the last.
	*health.Finding
	claims map[health.Subject]*health.Finding

	seen  time.Time // When it was first claimed.
	ended time.Time // When it last ceased to be.
	// waited is true once it has lasted long enough, and stands while it shows as a finding or an effect.
	waited, stands bool

	// cause is the finding that hides it, which nothing hides. effects has those that it hides, by kind.
	cause   *entry
	effects index[string]

	alarm time.Time
	index int // In the ledger's alarms, if alarm is set.
}

// A ledger decides which findings show, and which hide which. It costs what changes.
type ledger struct {
	entries   map[string]*entry
	bySubject map[health.Subject][]*entry
	// within has the entries by their sites, and covering by those that they cover.
	within, covering index[health.Site]
	alarms           alarms

	unsettled entrySet
	changed   entrySet // Those whose rows may have.
}

type entrySet map[*entry]struct{}

func (s entrySet) subjects(yield func(string) bool) {
	for e := range s {
		if !yield(e.Subject) {
			return
		}
	}
}

// An index has no empty set.
type index[K comparable] map[K]entrySet

func (x index[K]) add(e *entry, keys ...K) {
	for _, key := range keys {
		if x[key] == nil {
			x[key] = entrySet{}
		}
		x[key][e] = struct{}{}
	}
}

func (x index[K]) remove(e *entry, keys ...K) {
	for _, key := range keys {
		delete(x[key], e)
		if len(x[key]) == 0 {
			delete(x, key)
		}
	}
}

func newLedger() *ledger {
	return &ledger{
		entries:   map[string]*entry{},
		bySubject: map[health.Subject][]*entry{},
		within:    index[health.Site]{},
		covering:  index[health.Site]{},
		unsettled: entrySet{},
		changed:   entrySet{},
	}
}

// AnyWithin implements health.Standing.
func (l *ledger) AnyWithin(site health.Site) bool { return len(l.within[site]) > 0 }

// Concerning implements health.Standing.
func (l *ledger) Concerning(site health.Site) iter.Seq[health.Subject] {
	return func(yield func(health.Subject) bool) {
		for e := range l.within[site] {
			for subject := range e.claims {
				if !yield(subject) {
					return
				}
			}
		}
	}
}

// claim makes these all the findings of a subject.
func (l *ledger) claim(now time.Time, subject health.Subject, findings []*health.Finding) {
	for _, e := range l.bySubject[subject] {
		if !slices.ContainsFunc(findings, func(f *health.Finding) bool { return f.ID == e.ID }) {
			l.replaceClaim(now, e, subject, nil)
		}
	}
	delete(l.bySubject, subject)

	for _, f := range findings {
		e := l.entries[f.ID]
		if e == nil {
			e = &entry{claims: map[health.Subject]*health.Finding{}, effects: index[string]{}, seen: now}
			l.entries[f.ID] = e
		}

		l.replaceClaim(now, e, subject, f)
		l.bySubject[subject] = append(l.bySubject[subject], e)
	}
}

// replaceClaim sets a subject's claim, or with nil withdraws it.
func (l *ledger) replaceClaim(now time.Time, e *entry, subject health.Subject, f *health.Finding) {
	wasBest := len(e.claims) == 0 || e.claims[subject] == e.Finding
	if f == nil {
		delete(e.claims, subject)
	} else {
		e.claims[subject] = f
	}

	switch {
	case len(e.claims) == 0:
		e.ended = now
		l.unsettled[e] = struct{}{}
	case wasBest:
		var best *health.Finding
		for _, claimed := range e.claims {
			if best == nil || compareClaims(claimed, best) < 0 {
				best = claimed
			}
		}
		l.show(e, best)
	case f != nil && compareClaims(f, e.Finding) < 0:
		l.show(e, f)
	}
}

// compareClaims puts the best first, in an order that does not depend on their coming.
func compareClaims(a, b *health.Finding) int {
	if a.Void != b.Void {
		if a.Void {
			return 1
		}
		return -1
	}
	return cmp.Or(cmp.Compare(a.Rank, b.Rank), cmp.Compare(a.Evidence, b.Evidence), cmp.Compare(a.Subject, b.Subject))
}

// show makes a claim the one that stands for an entry. With nil the entry leaves the indexes.
func (l *ledger) show(e *entry, f *health.Finding) {
	old := e.Finding
	if old != nil {
		l.within.remove(e, old.Within...)
		l.covering.remove(e, old.Covers...)
	}
	if f == nil {
		return
	}

	recovers := old == nil || !slices.Equal(old.Covers, f.Covers)
	if recovers && old != nil {
		l.unsettleEffects(e)
	}

	e.Finding = f
	l.within.add(e, f.Within...)
	l.covering.add(e, f.Covers...)
	if recovers {
		l.unsettleEffects(e)
	}
	l.unsettled[e], l.changed[e] = struct{}{}, struct{}{}
}

func (l *ledger) unsettleEffects(cause *entry) {
	if !cause.stands {
		return
	}

	for _, site := range cause.Covers {
		for e := range l.within[site] {
			if slices.Contains(e.HiddenBy, cause.Kind) {
				l.unsettled[e] = struct{}{}
			}
		}
	}
}

// settle decides all that the claims and the time have left open, and returns the entries
// whose rows may have changed.
func (l *ledger) settle(now time.Time) entrySet {
	for len(l.alarms) > 0 && !l.alarms[0].alarm.After(now) {
		e := l.alarms[0]
		l.setAlarm(e, derive.Never)
		l.unsettled[e] = struct{}{}
	}

	for len(l.unsettled) > 0 {
		batch := l.unsettled
		l.unsettled = entrySet{}

		// Whether a finding lingers depends on which of its effects have gone with it.
		for _, ended := range []bool{false, true} {
			for e := range batch {
				if (len(e.claims) == 0) == ended {
					l.decide(now, e)
				}
			}
		}
	}

	changed := l.changed
	l.changed = entrySet{}
	return changed
}

// decide settles whether an entry stands, and what hides it.
func (l *ledger) decide(now time.Time, e *entry) {
	stands, review := e.standsAt(now)
	l.setAlarm(e, review)

	var cause *entry
	if stands {
		cause = l.causeOf(e)
	}

	if stands != e.stands || cause != e.cause {
		l.unsettleEffects(e)
		l.refile(e, index[string].remove)
		e.stands, e.cause = stands, cause
		l.refile(e, index[string].add)
		l.unsettleEffects(e)
		l.changed[e] = struct{}{}
	}

	if !stands && len(e.claims) == 0 && l.entries[e.ID] == e {
		l.show(e, nil)
		delete(l.entries, e.ID)
	}
}

// standsAt reports whether an entry shows, and when time alone may change that.
func (e *entry) standsAt(now time.Time) (stands bool, review time.Time) {
	if len(e.claims) == 0 {
		if until := e.ended.Add(linger); e.stands && len(e.effects) > 0 && now.Before(until) {
			return true, until
		}
		return false, derive.Never
	}

	waitEnds := e.seen.Add(e.Wait)
	e.waited = e.waited || !now.Before(waitEnds)
	switch {
	case e.Void:
		return false, derive.Never
	case now.Before(e.NotBefore):
		return false, e.NotBefore
	case !e.waited:
		return false, waitEnds
	}
	return true, derive.Never
}

// causeOf returns the finding at the start of the chain that explains an entry, or nil.
func (l *ledger) causeOf(e *entry) (cause *entry) {
	for _, site := range e.Within {
		for other := range l.covering[site] {
			if !other.stands || !slices.Contains(e.HiddenBy, other.Kind) {
				continue
			}
			if root := cmp.Or(other.cause, other); cause == nil || compareCauses(root, cause) < 0 {
				cause = root
			}
		}
	}
	return cause
}

// compareCauses puts first one that has not ended, then the earlier kind.
func compareCauses(a, b *entry) int {
	return cmp.Or(
		cmp.Compare(min(len(b.claims), 1), min(len(a.claims), 1)),
		cmp.Compare(health.Rank(a.Kind), health.Rank(b.Kind)),
		cmp.Compare(a.ID, b.ID),
	)
}

// refile adds an entry to its cause's effects, or removes it.
func (l *ledger) refile(e *entry, file func(index[string], *entry, ...string)) {
	cause := e.cause
	if cause == nil {
		return
	}

	file(cause.effects, e, e.Kind)
	l.changed[cause] = struct{}{}
	if len(cause.claims) == 0 {
		l.unsettled[cause] = struct{}{}
	}
}

// due returns when time alone will next change something.
func (l *ledger) due() time.Time {
	if len(l.alarms) == 0 {
		return derive.Never
	}
	return l.alarms[0].alarm
}

func (l *ledger) setAlarm(e *entry, at time.Time) {
	if !e.alarm.IsZero() {
		heap.Remove(&l.alarms, e.index)
	}

	e.alarm = at
	if !at.IsZero() {
		heap.Push(&l.alarms, e)
	}
}

// alarms is a heap, the earliest first.
type alarms []*entry

func (h alarms) Len() int           { return len(h) }
func (h alarms) Less(i, j int) bool { return h[i].alarm.Before(h[j].alarm) }

func (h alarms) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *alarms) Push(e any) {
	e.(*entry).index = len(*h)
	*h = append(*h, e.(*entry))
}

func (h *alarms) Pop() any {
	last := (*h)[len(*h)-1]
	*h = slices.Delete(*h, len(*h)-1, len(*h))
	return last
}
