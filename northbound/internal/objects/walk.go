package objects

import (
	"iter"
	"math"
	"slices"
	"sync"

	"github.com/gosnmp/gosnmp"

	"github.com/rackvane/rackvane/internal/wire/snmpwire"
)

// A Range is the names after Start, or from it if Include, and before End
// unless that is empty.
type Range struct {
	Start, End snmpwire.OID
	Include    bool
}

func (r Range) endsBefore(name snmpwire.OID) bool {
	return len(r.End) > 0 && slices.Compare(name, r.End) >= 0
}

// Walk yields the instances in a range. It seeks once.
func (v View) Walk(r Range) Instances {
	return func(yield Yield) {
		w := walkers.Get().(*walker)
		defer walkers.Put(w)
		w.walk(v, r, math.MaxInt, yield)
	}
}

// A walker names the instances of one object after another. It is used again, since
// each request of a manager's walk is a short one, whose garbage would cost as much as its work.
type walker struct {
	within Range
	yield  Yield
	// left is how many more instances are wanted, and refused whether yield has returned false.
	left    int
	refused bool
	isPast  bool // the range's end

	object     snmpwire.OID
	name, last snmpwire.OID // of the instance at hand, and of the last that was yielded
	from       snmpwire.OID
	visit      Yield // instance, bound once
}

var walkers = sync.Pool{New: func() any {
	w := new(walker)
	w.visit = w.instance
	return w
}}

// walk yields at most n instances.
func (w *walker) walk(v View, r Range, n int, yield Yield) {
	w.within, w.yield, w.left, w.refused, w.isPast = r, yield, n, false, false
	w.last = append(w.last[:0], r.Start...)

	for _, object := range v.from(r.Start) {
		if w.isOver() || r.endsBefore(object.OID) {
			return
		}

		w.object, w.from = object.OID, w.from[:0]
		if r.Start.HasPrefix(object.OID) {
			w.from = append(w.from, r.Start[len(object.OID):]...)
			if !r.Include {
				w.from = append(w.from, 0) // the least index above it
			}
		}
		object.From(v.Snapshot, w.from, w.visit)
	}
}

func (w *walker) isOver() bool { return w.left == 0 || w.refused || w.isPast }

func (w *walker) instance(index snmpwire.OID, value snmpwire.Value) bool {
	w.name = append(append(w.name[:0], w.object...), index...)
	switch {
	case value.Type == 0 || len(w.name) > snmpwire.MaxArcs:
	case w.within.endsBefore(w.name):
		w.isPast = true
	default:
		w.name, w.last = w.last, w.name
		w.left--
		w.refused = !w.yield(w.last, value)
	}
	return !w.isOver()
}

// Bulk yields the answer to GetBulk (RFC 3416, 4.2.3): the first instance of the
// first few ranges, and then of the others by turns until all have ended. With
// as many non-repeaters as ranges, that is the answer to GetNext.
func (v View) Bulk(ranges []Range, nonRepeaters, repetitions int) Instances {
	return func(yield Yield) {
		nonRepeaters = min(nonRepeaters, len(ranges))
		for _, r := range ranges[:nonRepeaters] {
			if !v.first(r, 1, yield) {
				return
			}
		}
		switch repeaters := ranges[nonRepeaters:]; {
		case repetitions == 0:
		case len(repeaters) == 1:
			v.first(repeaters[0], repetitions, yield)
		default:
			v.interleave(repeaters, repetitions, yield)
		}
	}
}

var endOfView = snmpwire.Value{Type: gosnmp.EndOfMibView}

// first yields n instances, or fewer and the end. It returns false if yield did.
func (v View) first(r Range, n int, yield Yield) bool {
	w := walkers.Get().(*walker)
	defer walkers.Put(w)

	w.walk(v, r, n, yield)
	return !w.refused && (w.left == 0 || yield(w.last, endOfView))
}

func (v View) interleave(ranges []Range, repetitions int, yield Yield) {
	type cursor struct {
		next func() (snmpwire.OID, snmpwire.Value, bool)
		last snmpwire.OID
	}

	cursors := make([]cursor, len(ranges))
	for i, r := range ranges {
		next, stop := iter.Pull2(v.Walk(r))
		defer stop()
		cursors[i] = cursor{next, slices.Clone(r.Start)}
	}

	for more := true; more && repetitions > 0; repetitions-- {
		more = false
		for i := range cursors {
			c := &cursors[i]
			name, value, ok := c.next()
			if ok {
				c.last, more = append(c.last[:0], name...), true
			} else {
				value = endOfView
			}
			if !yield(c.last, value) {
				return
			}
		}
	}
}
