// Package byport files what is at the ports of one node. A sorted list for each node
// takes a quarter of the memory of one map for the fabric, and is never rehashed.
package byport

import (
	"slices"
	"sort"
)

// An Entry is a value at a port.
type Entry[V comparable] struct {
	Port  string
	Value V
}

// A List is in the order of the ports' names, and at one port in that of arrival. Nil is empty.
type List[V comparable] []Entry[V]

// At returns the entries at a port, which hold until the list changes.
func (l List[V]) At(port string) List[V] {
	from, to := l.span(port)
	return l[from:to:to]
}

// With returns the list with a value added at a port.
func (l List[V]) With(port string, value V) List[V] {
	_, to := l.span(port)
	return slices.Insert(l, to, Entry[V]{Port: port, Value: value})
}

// Without returns the list with a value taken from a port once, if it is there.
func (l List[V]) Without(port string, value V) List[V] {
	from, to := l.span(port)
	at := slices.Index(l[from:to], Entry[V]{Port: port, Value: value})
	if at < 0 {
		return l
	}
	return slices.Delete(l, from+at, from+at+1)
}

func (l List[V]) span(port string) (from, to int) {
	from = sort.Search(len(l), func(i int) bool { return l[i].Port >= port })
	return from, from + sort.Search(len(l)-from, func(i int) bool { return l[from+i].Port > port })
}
