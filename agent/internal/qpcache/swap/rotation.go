package swap

import "slices"

const (
	// maxSkipped is how many services in a row may miss their turn before a
	// change of order is the likelier explanation.
	maxSkipped = 3
	// maxSurprises is how often in a row a service may be followed by the same
	// unexpected one before the order is learned again.
	maxSurprises = 3
	// maxIdleLaps is how long a service keeps its place without taking a turn.
	maxIdleLaps = 6
)

// A service has taken a turn, and so has a set and a place in the rotation.
type service struct {
	name     string
	set      []member
	resident queue // contexts in the NIC that wait for this service
	place    int   // its index in the rotation
	lastTurn uint64

	// trusted means that when it last appeared it took a whole turn, so one
	// access to its set announces the next.
	trusted bool

	surprise  *service // who last followed it out of order,
	surprises int      // and how often in a row
}

type member struct {
	*context
	idle bool // the service's last turn did not use it
}

// A rotation is the learned cyclic order of services.
type rotation struct {
	order  []*service
	cursor int // the place of the service that has, or last had, the turn
	// relearning counts the turns that are left of a lap in which the order is
	// taken as it comes.
	relearning int
}

// ahead returns the service whose turn is n turns off.
func (r *rotation) ahead(n int) *service { return r.order[(r.cursor+n)%len(r.order)] }

// distance returns how many turns off the turn of s is.
func (r *rotation) distance(s *service) int {
	return (s.place - r.cursor + len(r.order)) % len(r.order)
}

// soonest returns whichever of the services is served first.
func (r *rotation) soonest(services []*service) *service {
	return slices.MinFunc(services, func(a, b *service) int { return r.distance(a) - r.distance(b) })
}

// advance records that s has the turn. The services that it passes have either
// missed a turn, and wait a whole lap, or have been overtaken, and are still due.
func (r *rotation) advance(s *service) {
	previous, skipped := r.ahead(0), r.distance(s)-1

	switch {
	case skipped <= 0:
		previous.surprise = nil
	case previous.surprise == s:
		previous.surprises++
	default:
		previous.surprise, previous.surprises = s, 1
	}

	if skipped > 0 && (skipped > maxSkipped || previous.surprises >= maxSurprises) {
		previous.surprise, r.relearning = nil, len(r.order)
	}
	if skipped > 0 && r.relearning > 0 {
		r.remove(s)
		r.insert(s)
	}

	r.cursor, r.relearning = s.place, max(r.relearning-1, 0)
}

// insert places s after the cursor, and gives it the turn.
func (r *rotation) insert(s *service) {
	r.cursor = min(r.cursor+1, len(r.order))
	r.order = slices.Insert(r.order, r.cursor, s)
	r.renumber(r.cursor)
}

// remove takes out a service that is not at the cursor.
func (r *rotation) remove(s *service) {
	r.order = slices.Delete(r.order, s.place, s.place+1)
	if s.place < r.cursor {
		r.cursor--
	}
	r.renumber(s.place)
}

func (r *rotation) renumber(from int) {
	for i := from; i < len(r.order); i++ {
		r.order[i].place = i
	}
}
