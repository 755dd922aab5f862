package swap

import "iter"

// A link is an item's place in at most one list.
type link[T any] struct {
	prev, next *link[T]
	item       *T
}

func (l *link[T]) listed() bool { return l.next != nil }

func (l *link[T]) remove() {
	if l.next != nil {
		l.prev.next, l.next.prev = l.next, l.prev
		l.prev, l.next = nil, nil
	}
}

// A list is a ring of links. Its zero value is empty.
type list[T any] struct{ head link[T] }

// push moves l to the back, from whichever list it was in.
func (q *list[T]) push(l *link[T]) {
	l.remove()
	if q.head.next == nil {
		q.head.prev, q.head.next = &q.head, &q.head
	}
	l.prev, l.next = q.head.prev, &q.head
	l.prev.next, q.head.prev = l, l
}

// front returns nil if q is empty.
func (q *list[T]) front() *T {
	if q.head.next == nil {
		return nil
	}
	return q.head.next.item
}

// back returns nil if q is empty.
func (q *list[T]) back() *T {
	if q.head.prev == nil {
		return nil
	}
	return q.head.prev.item
}

func (q *list[T]) all() iter.Seq[*T] {
	return func(yield func(*T) bool) {
		for l := q.head.next; l != nil && l != &q.head && yield(l.item); {
			l = l.next
		}
	}
}

func (q *list[T]) backward() iter.Seq[*T] {
	return func(yield func(*T) bool) {
		for l := q.head.prev; l != nil && l != &q.head && yield(l.item); {
			l = l.prev
		}
	}
}
