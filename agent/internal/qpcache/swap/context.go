package swap

import "iter"

// A context is what the policy knows of one queue pair. It is kept only while
// the NIC holds it or a set names it.
type context struct {
	qp     QP
	owners []*service // the services in whose sets it is
	turn   uint64     // the last turn that used it

	// Both links are in a queue exactly while the NIC holds the context.
	recency link // among all that the NIC holds
	claim   link // among those that wait for the same service, or for none
}

func (c *context) resident() bool { return c.recency.next != nil }

type link struct {
	prev, next *link
	context    *context
}

func (l *link) remove() {
	if l.next != nil {
		l.prev.next, l.next.prev = l.next, l.prev
		l.prev, l.next = nil, nil
	}
}

// A queue orders contexts from the least to the most recently pushed. Its zero
// value is empty.
type queue struct{ head link }

// push moves l to the end of q from wherever it was.
func (q *queue) push(l *link) {
	l.remove()
	if q.head.next == nil {
		q.head.prev, q.head.next = &q.head, &q.head
	}
	l.prev, l.next = q.head.prev, &q.head
	l.prev.next, q.head.prev = l, l
}

// oldest returns nil if q is empty.
func (q *queue) oldest() *context {
	if q.head.next == nil {
		return nil
	}
	return q.head.next.context
}

// newest returns nil if q is empty.
func (q *queue) newest() *context {
	if q.head.prev == nil {
		return nil
	}
	return q.head.prev.context
}

func (q *queue) all() iter.Seq[*context] {
	return func(yield func(*context) bool) {
		for l := q.head.next; l != nil && l != &q.head; l = l.next {
			if !yield(l.context) {
				return
			}
		}
	}
}
