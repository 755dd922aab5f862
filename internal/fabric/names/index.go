package names

import (
	"slices"

	"github.com/rackvane/rackvane/internal/domain/lldpid"
	"github.com/rackvane/rackvane/internal/fabric/hostlist"
)

// An Index finds nodes, of any type T, by what people call them. The zero value
// is empty. Any number of goroutines may read one that no longer changes.
type Index[T any] struct {
	byID map[string]*entry[T]
	// byName has each node under its folded name, and byShortening under each
	// form of that with less of its domain.
	byName, byShortening map[string][]*entry[T]
}

type entry[T any] struct {
	id, name string
	node     T
}

// Put adds a node, or replaces the one with the same ID. Its name may be empty.
func (x *Index[T]) Put(id, name string, node T) {
	if x.byID == nil {
		x.byID = map[string]*entry[T]{}
		x.byName = map[string][]*entry[T]{}
		x.byShortening = map[string][]*entry[T]{}
	}
	if known := x.byID[id]; known != nil && known.name == name {
		known.node = node
		return
	}

	x.Delete(id)
	e := &entry[T]{id: id, name: name, node: node}
	x.byID[id] = e

	folded := Fold(name)
	if folded == "" {
		return
	}
	x.byName[folded] = append(x.byName[folded], e)
	for shorter := range Shortenings(folded) {
		x.byShortening[shorter] = append(x.byShortening[shorter], e)
	}
}

// Delete removes the node that has an ID, if there is one.
func (x *Index[T]) Delete(id string) {
	e := x.byID[id]
	if e == nil {
		return
	}

	delete(x.byID, id)
	folded := Fold(e.name)
	unfile(x.byName, folded, e)
	for shorter := range Shortenings(folded) {
		unfile(x.byShortening, shorter, e)
	}
}

func unfile[T any](files map[string][]*entry[T], key string, e *entry[T]) {
	files[key] = slices.DeleteFunc(files[key], func(other *entry[T]) bool { return other == e })
	if len(files[key]) == 0 {
		delete(files, key)
	}
}

// Get returns the node that has this very ID.
func (x *Index[T]) Get(id string) (node T, found bool) {
	if e := x.byID[id]; e != nil {
		return e.node, true
	}
	return node, false
}

// Matches returns the nodes that a name or an ID fits best, in the order of their Puts.
func (x *Index[T]) Matches(name string) []T {
	var nodes []T
	for _, e := range x.best(name) {
		nodes = append(nodes, e.node)
	}
	return nodes
}

// Find returns the one node that Matches gives. Its error is an *UnknownError or
// an *AmbiguousError.
func (x *Index[T]) Find(name string) (node T, err error) {
	e, err := x.only(name)
	if err != nil {
		return node, err
	}
	return e.node, nil
}

// FindAll is Find for each name of a Slurm host list, such as gpu[01-16],gpu20. It
// returns each node once. Its error may also be a *hostlist.Error.
func (x *Index[T]) FindAll(list string) ([]T, error) {
	// A name is free text, so one node's may look like a list.
	listed := []string{list}
	if len(x.best(list)) == 0 {
		var err error
		if listed, err = hostlist.Expand(list); err != nil {
			return nil, err
		}
	}

	var nodes []T
	found := map[*entry[T]]bool{}
	for _, name := range listed {
		e, err := x.only(name)
		if err != nil {
			return nil, err
		}
		if !found[e] {
			found[e] = true
			nodes = append(nodes, e.node)
		}
	}
	return nodes, nil
}

func (x *Index[T]) only(name string) (*entry[T], error) {
	found := x.best(name)
	switch len(found) {
	case 0:
		return nil, &UnknownError{Name: name}
	case 1:
		return found[0], nil
	}

	ambiguous := &AmbiguousError{Name: name}
	for _, e := range found {
		ambiguous.IDs = append(ambiguous.IDs, e.id)
	}
	slices.Sort(ambiguous.IDs)
	return nil, ambiguous
}

// best tries the ways in which a name can fit, from the closest to the loosest.
func (x *Index[T]) best(name string) []*entry[T] {
	if e := x.withID(name); e != nil {
		return []*entry[T]{e}
	}

	folded := Fold(name)
	if namesakes := x.byName[folded]; len(namesakes) > 0 {
		return preferExact(namesakes, name)
	}
	if longer := x.byShortening[folded]; len(longer) > 0 {
		return longer
	}
	for shorter := range Shortenings(folded) {
		if namesakes := x.byName[shorter]; len(namesakes) > 0 {
			return namesakes
		}
	}
	if e := x.byID[folded]; e != nil {
		return []*entry[T]{e}
	}
	return nil
}

func (x *Index[T]) withID(id string) *entry[T] {
	if e := x.byID[id]; e != nil {
		return e
	}
	if mac, isMAC := lldpid.MAC(id); isMAC {
		return x.byID[mac]
	}
	return nil
}

func preferExact[T any](namesakes []*entry[T], name string) []*entry[T] {
	exact := slices.DeleteFunc(slices.Clone(namesakes), func(e *entry[T]) bool { return e.name != name })
	if len(exact) > 0 {
		return exact
	}
	return namesakes
}
