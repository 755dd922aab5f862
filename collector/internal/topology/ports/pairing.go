package ports

import (
	"cmp"
	"slices"

	"github.com/rackvane/rackvane/internal/text"
)

// pairOff makes one cable of each two sightings, from the two ends, that are left
// over and could be one. Where there is a choice, it goes by the order of the ports.
func (x exchange) pairOff() {
	left := x.unconfirmed()

	// The choices are counted before any is made.
	choices, several := map[*Sighting][]*Sighting{}, map[*Sighting]bool{}
	for _, s := range left.sightings {
		choices[s] = left.replies(s, func(reply *Sighting) bool { return couldBeOne(s.Far, reply.Near) && couldBeOne(reply.Far, s.Near) })
		several[s] = slices.ContainsFunc(choices[s], func(reply *Sighting) bool { return !reply.repeats(choices[s][0]) })
	}

	p := pairing{exchange: left, paired: map[*Sighting]bool{}, taken: map[hearer]bool{}}
	for _, s := range left.sightings {
		for _, reply := range choices[s] {
			if !p.paired[s] && !p.paired[reply] {
				p.join(*s, *reply, several[s] || several[reply])
			}
		}
	}
}

// unconfirmed returns the sightings that no other mirrors, in the order of their ports.
func (x exchange) unconfirmed() exchange {
	left := exchange{loop: x.loop}
	for _, s := range x.sightings {
		mirrors := func(reply *Sighting) bool { return reply.Near.Name == s.Far.Name && reply.Far.Name == s.Near.Name }
		if !s.Near.exact() || !s.Far.exact() || len(x.replies(s, mirrors)) == 0 {
			left.sightings = append(left.sightings, s)
		}
	}

	slices.SortStableFunc(left.sightings, func(a, b *Sighting) int {
		return cmp.Or(text.CompareNatural(a.Near.Name, b.Near.Name), text.CompareNatural(a.Far.Name, b.Far.Name))
	})
	return left
}

func couldBeOne(a, b *Port) bool { return a.mayBe(b) || b.mayBe(a) }

// repeats reports whether two sightings from one end must be of the same cable.
func (s *Sighting) repeats(other *Sighting) bool {
	samePlace := s.ByA == other.ByA && s.Near.Name == other.Near.Name
	return samePlace && (s.Far.Name == other.Far.Name || s.Near.exact() && (s.Far.loose() || other.Far.loose()))
}

// A pairing is pairOff under way.
type pairing struct {
	exchange
	paired map[*Sighting]bool
	taken  map[hearer]bool
}

// join gives two sightings, and those that repeat them, the same ports, unless a
// cable has either already.
func (p pairing) join(s, reply Sighting, guessed bool) {
	here, there := better(s.Near, reply.Far), better(reply.Near, s.Far)
	ends := []hearer{{byA: s.ByA, port: here.Key}, {byA: reply.ByA, port: there.Key}}
	if slices.ContainsFunc(ends, func(end hearer) bool { return end.port != "" && p.taken[end] }) {
		return
	}
	p.taken[ends[0]], p.taken[ends[1]] = true, true

	for _, other := range p.sightings {
		switch {
		case p.paired[other]:
			continue
		case other.repeats(&s):
			other.Near, other.Far = here, there
		case other.repeats(&reply):
			other.Near, other.Far = there, here
		default:
			continue
		}
		other.Guessed, other.Evidence, p.paired[other] = guessed, other.Evidence|Reply, true
	}
}

// better returns what to call a port, given its own node's word and its peer's.
func better(own, heard *Port) *Port {
	if !own.exact() && (heard.exact() || own.Name == "") {
		return heard
	}
	return own.alsoCalled(heard.ID)
}
