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

// A Yield takes one instance of such a sequence, and reports whether it wants the next.
type Yield = func(snmpwire.OID, snmpwire.Value) bool

// An Object is a scalar or a column.
type Object struct {
	OID snmpwire.OID
	// From yields the instances whose index is not below from. A row that has
	// no value in this column is yielded with the zero Value.
	From func(s *mib.Snapshot, from snmpwire.OID, yield Yield)
}

// Scalar returns an object with one instance, or none while value gives zero.
func Scalar(oid snmpwire.OID, value func(*mib.Snapshot) snmpwire.Value) Object {
	only := snmpwire.OID{0}
	return Object{oid, func(s *mib.Snapshot, from snmpwire.OID, yield Yield) {
		if slices.Compare(only, from) >= 0 {
			yield(only, value(s))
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
		derived[i] = Object{OID: object.OID, From: func(s *mib.Snapshot, from snmpwire.OID, yield Yield) {
			object.From(derive(s), from, yield)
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

	wanted, found := name[len(objects[0].OID):], snmpwire.Value{Type: gosnmp.NoSuchInstance}
	objects[0].From(v.Snapshot, wanted, func(index snmpwire.OID, value snmpwire.Value) bool {
		if value.Type != 0 && slices.Equal(index, wanted) {
			found = value
		}
		return false // only the first can match
	})
	return found
}
