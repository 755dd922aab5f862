package memory

import (
	"slices"
	"time"
)

// A set is ready for use when nil.
type set[T comparable] map[T]bool

// keep adds a member, or takes it out.
func (s *set[T]) keep(member T, wanted bool) {
	switch {
	case !wanted:
		delete(*s, member)
	case *s == nil:
		*s = set[T]{member: true}
	default:
		(*s)[member] = true
	}
}

// take empties the set and returns what it held.
func (s *set[T]) take() set[T] {
	held := *s
	*s = nil
	return held
}

// An index files values under keys, of which each has few. The zero key files nothing.
type index[K, V comparable] map[K][]V

// keep files a value under a key, or takes it out. A list that was read before stays as it was.
func (x index[K, V]) keep(key K, value V, wanted bool) {
	var none K
	at := slices.Index(x[key], value)

	switch {
	case key == none, wanted == (at >= 0):
	case wanted:
		x[key] = append(x[key], value)
	case len(x[key]) == 1:
		delete(x, key)
	default:
		x[key] = slices.Concat(x[key][:at], x[key][at+1:])
	}
}

// A timetable has, for some parts, the first time at which they must be judged again.
type timetable struct {
	times map[part]time.Time
	next  time.Time // No later than any of them.
}

// grain is what times are rounded up to, so that many share one pass over the timetable.
const grain = 100 * time.Millisecond

func (t *timetable) add(p part, when time.Time) {
	when = when.Truncate(grain).Add(grain)
	if t.times == nil {
		t.times = map[part]time.Time{}
	}

	if earlier, has := t.times[p]; !has || when.Before(earlier) {
		t.times[p] = when
	}
	if t.next.IsZero() || when.Before(t.next) {
		t.next = when
	}
}

func (t *timetable) remove(p part) { delete(t.times, p) }

// take returns the parts whose time has come.
func (t *timetable) take(now time.Time) (due []part) {
	if now.Before(t.next) {
		return nil
	}

	t.next = time.Time{}
	for p, when := range t.times {
		if !now.Before(when) {
			due = append(due, p)
			delete(t.times, p)
		} else if t.next.IsZero() || when.Before(t.next) {
			t.next = when
		}
	}
	return due
}
