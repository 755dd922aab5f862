package portrate

import (
	"math"
	"slices"
	"time"
)

// burstLength keeps a port's bursts few, however often it is sampled.
const burstLength = Window / 60

// A tally counts one kind of trouble within the window. It is empty on a healthy port.
type tally []burst

type burst struct {
	first, last time.Time
	count       uint64
}

// add notes a rise, and forgets what has left the window.
func (t tally) add(now time.Time, n uint64) tally {
	t = slices.DeleteFunc(t, func(b burst) bool { return now.Sub(b.last) >= Window })

	switch latest := len(t) - 1; {
	case n == 0:
	case latest >= 0 && now.Sub(t[latest].first) < burstLength:
		t[latest].last = now
		t[latest].count += n
	default:
		t = append(t, burst{first: now, last: now, count: n})
	}
	return t
}

func (t tally) sum() uint32 {
	var sum uint64
	for _, b := range t {
		sum += min(b.count, math.MaxUint32)
	}
	return uint32(min(sum, math.MaxUint32))
}

// latest returns when the last rise was seen, or nil.
func (t tally) latest() *uint32 {
	if len(t) == 0 {
		return nil
	}
	return timestamp(t[len(t)-1].last)
}

// A carrier is what a sample says of a link, short of counting its changes.
type carrier struct {
	up         *bool
	lastChange uint64
}

// changesSince returns the least number of changes that leads from one sample to
// the next. A link that is as it was, but has changed, went away and came back.
func (c carrier) changesSince(before carrier) (changes uint64, known bool) {
	switch {
	case c.up == nil || before.up == nil:
		return 0, false
	case *c.up != *before.up:
		return 1, true
	case c.lastChange != before.lastChange && c.lastChange != 0 && before.lastChange != 0:
		return 2, true
	}
	return 0, true
}
