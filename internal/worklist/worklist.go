// Package worklist keeps what awaits a stage of incremental work.
//
// Unlike a map it hashes nothing, and gives its items back in the order in which they
// came. So a first load goes through memory as that was allocated, and not at random.
package worklist

import (
	"iter"
	"slices"
)

// A List holds each item once. An item has a mark of its own for each list that it can be on.
type List[T any] struct {
	mark  func(T) *bool
	items []T // With those that have been removed.
}

// New returns an empty list, which alone may change the marks that this function finds.
func New[T any](mark func(T) *bool) List[T] { return List[T]{mark: mark} }

// Add puts an item on the list, unless it is there.
func (l *List[T]) Add(item T) {
	listed := l.mark(item)
	if *listed {
		return
	}

	if len(l.items) == cap(l.items) {
		l.items = slices.Grow(l.items, len(l.items)) // Left to append, a long list is copied five times over.
	}
	*listed, l.items = true, append(l.items, item)
}

// Remove takes an item off the list, if it is there.
func (l *List[T]) Remove(item T) { *l.mark(item) = false }

// Waiting reports whether anything has been added since the last Take.
func (l *List[T]) Waiting() bool { return len(l.items) > 0 }

// All yields the items that are on the list when it starts, and leaves them there.
func (l *List[T]) All() iter.Seq[T] {
	return func(yield func(T) bool) {
		for _, item := range l.items {
			if *l.mark(item) && !yield(item) {
				return
			}
		}
	}
}

// Take empties the list and returns what it held.
func (l *List[T]) Take() []T {
	taken := l.items[:0]
	for _, item := range l.items {
		if listed := l.mark(item); *listed {
			*listed, taken = false, append(taken, item)
		}
	}

	l.items = nil
	return taken
}
