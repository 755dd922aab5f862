// Package objects presents snapshots as SNMP's ordered tree of objects, for
// whichever protocol asks.
package objects

import (
	"iter"
	"slices"
	"sort"

	"github.com/gosnmp/gosnmp"

	"github.com/rackvane/rackvane/internal/wire/snmpwire"
	"github.com/rackvane/rackvane/mib"
)

// Instances is a sequence of names or indexes, in order, with their values. Each
// OID is valid only until the next is asked for.
type Instances = iter.Seq2[snmpwire.OID, snmpwire.Value]

// An Object is a scalar or a column.
type Object struct {
	OID snmpwire.OID
	// From yields the instances whose index is not below from. A row that has
	// no value in this column is yielded with the zero Value.
	From func(s *mib.Snapshot, from snmpwire.OID) Instances
}

// Scalar returns an object with one instance, or none while value gives zero.
func Scalar(oid snmpwire.OID, value func(*mib.Snapshot) snmpwire.Value) Object {
	only := snmpwire.OID{0}
	return Object{oid, func(s *mib.Snapshot, from snmpwire.OID) Instances {
		return func(yield func(snmpwire.OID, snmpwire.Value) bool) {
			if slices.Compare(only, from) >= 0 {
				yield(only, value(s))
			}
		}
	}}
}

// Constant returns a scalar that never changes.
func Constant(oid snmpwire.OID, value snmpwire.Value) Object {
	return Scalar(oid, func(*mib.Snapshot) snmpwire.Value { return value })
}

// Through returns the objects as they are in a snapshot that is made from the view's.
func Through(derive func(*mib.Snapshot) *mib.Snapshot, objects ...Object) []Object {
	derived := make([]Object, len(objects))
	for i, object := range objects {
		derived[i] = Object{OID: object.OID, From: func(s *mib.Snapshot, from snmpwire.OID) Instances {
			return object.From(derive(s), from)
		}}
	}
	return derived
}

// A Tree is a fixed set of objects, none of which lies under another.
type Tree struct{ objects []Object }

// NewTree returns the tree of the given groups of objects.
func NewTree(groups ...[]Object) Tree {
	objects := slices.Concat(groups...)
	slices.SortFunc(objects, func(a, b Object) int { return slices.Compare(a.OID, b.OID) })
	return Tree{objects}
}

// A View is a tree at one moment. A request is answered from a single View.
type View struct {
	Tree
	Snapshot *mib.Snapshot
}

// from returns the object that holds name, if any, and all later ones.
func (t Tree) from(name snmpwire.OID) []Object {
	return t.objects[sort.Search(len(t.objects), func(i int) bool {
		oid := t.objects[i].OID
		return slices.Compare(oid, name[:min(len(name), len(oid))]) >= 0
	}):]
}

// Get returns an instance's value, or the exception that says why there is none.
func (v View) Get(name snmpwire.OID) snmpwire.Value {
	objects := v.from(name)
	if len(objects) == 0 || !name.HasPrefix(objects[0].OID) {
		return snmpwire.Value{Type: gosnmp.NoSuchObject}
	}

	wanted := name[len(objects[0].OID):]
	for index, value := range objects[0].From(v.Snapshot, wanted) {
		if value.Type != 0 && slices.Equal(index, wanted) {
			return value
		}
		break // only the first can match
	}
	return snmpwire.Value{Type: gosnmp.NoSuchInstance}
}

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
	return func(yield func(snmpwire.OID, snmpwire.Value) bool) {
		name := make(snmpwire.OID, 0, 48)
		for _, object := range v.from(r.Start) {
			if r.endsBefore(object.OID) {
				return
			}

			var from snmpwire.OID
			if r.Start.HasPrefix(object.OID) {
				from = r.Start[len(object.OID):]
				if !r.Include {
					from = from.Child(0) // the least index above it
				}
			}

			name = append(name[:0], object.OID...)
			for index, value := range object.From(v.Snapshot, from) {
				name = append(name[:len(object.OID)], index...)
				if value.Type == 0 || len(name) > snmpwire.MaxArcs {
					continue
				}
				if r.endsBefore(name) || !yield(name, value) {
					return
				}
			}
		}
	}
}

// Bulk yields the answer to GetBulk (RFC 3416, 4.2.3): the first instance of the
// first few ranges, and then of the others by turns until all have ended. With
// as many non-repeaters as ranges, that is the answer to GetNext.
func (v View) Bulk(ranges []Range, nonRepeaters, repetitions int) Instances {
	return func(yield func(snmpwire.OID, snmpwire.Value) bool) {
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
func (v View) first(r Range, n int, yield func(snmpwire.OID, snmpwire.Value) bool) bool {
	last := slices.Clone(r.Start)
	for name, value := range v.Walk(r) {
		if !yield(name, value) {
			return false
		}
		n--
		if n == 0 {
			return true
		}
		last = append(last[:0], name...)
	}
	return yield(last, endOfView)
}

func (v View) interleave(ranges []Range, repetitions int, yield func(snmpwire.OID, snmpwire.Value) bool) {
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
