package ports

import (
	"cmp"
	"slices"

	"github.com/rackvane/rackvane/internal/fabric/portname"
)

// A Sighting is a port of one of two nodes hearing the other or, if Listed, the operator's word.
type Sighting struct {
	ByA       bool
	Near, Far *Port
	// Aggregate names that on which the near node says that it hears, if it is one.
	Aggregate string
	Listed    bool
	Evidence  Evidence
	// Guessed is set if Reconcile had more than one way to pair the sighting off.
	Guessed bool
}

// Reconcile names the ports of the sightings between two nodes so that, as far as
// can be told, all those of one cable have the same. In a loop the two nodes are one.
func Reconcile(sightings []Sighting, loop bool) {
	var heard []*Sighting
	for i := range sightings {
		if s := &sightings[i]; !s.Listed {
			heard = append(heard, s)
		}
	}
	if len(heard) < 2 || !slices.ContainsFunc(heard, (*Sighting).open) {
		return
	}

	x := exchange{sightings: heard, loop: loop}
	x.joinTwins()
	for _, name := range []func(*Sighting){x.nameFarBySpelling, x.nameFarByReply, x.nameNearByReply} {
		for _, s := range heard {
			name(s)
		}
	}
	x.pairOff()
}

func (s *Sighting) open() bool { return !s.Near.exact() || !s.Far.settled() }

// An exchange is all that two nodes hear of each other.
type exchange struct {
	sightings []*Sighting
	loop      bool
}

// A hearer is a port of one of the two.
type hearer struct {
	byA  bool
	port string
}

// replies returns those sightings from the other end that fit.
func (x exchange) replies(s *Sighting, fits func(reply *Sighting) bool) (found []*Sighting) {
	for _, reply := range x.sightings {
		opposite := reply.ByA != s.ByA || x.loop && reply.Near.Name != s.Near.Name
		if opposite && fits(reply) {
			found = append(found, reply)
		}
	}
	return found
}

// agreed returns the port on which some sightings agree, or nil.
func agreed(sightings []*Sighting, end func(*Sighting) *Port) *Port {
	if len(sightings) == 0 || slices.ContainsFunc(sightings, func(s *Sighting) bool { return end(s).Name != end(sightings[0]).Name }) {
		return nil
	}
	return end(sightings[0])
}

func near(s *Sighting) *Port { return s.Near }
func far(s *Sighting) *Port  { return s.Far }

// joinTwins gives one name to a far port that one port hears under several: by
// LLDP and by CDP, or on the port itself and on its VLANs.
func (x exchange) joinTwins() {
	onPort := map[hearer][]*Sighting{}
	for _, s := range x.sightings {
		at := hearer{byA: s.ByA, port: s.Near.Name}
		onPort[at] = append(onPort[at], s)
	}

	for _, rest := range onPort {
		slices.SortStableFunc(rest, byWorth)
		for len(rest) > 1 {
			best, twins := rest[0], []*Sighting{}
			rest = slices.DeleteFunc(rest[1:], func(s *Sighting) bool {
				if !s.Far.settled() && areTwins(best, s) {
					twins = append(twins, s)
				}
				return slices.Contains(twins, s)
			})
			best.absorb(twins)
		}
	}
}

// absorb gives a sighting and its twins one far port, which has the names of all.
func (s *Sighting) absorb(twins []*Sighting) {
	for _, twin := range twins {
		if parent := portname.Parent(s.Far.Name); parent != "" && !s.Far.Own && s.Far.Name != twin.Far.Name {
			s.Far = s.Far.renamed(parent)
		}
		if portname.Parent(twin.Far.Name) != "" {
			s.Evidence |= Layer
		}
		s.Far = s.Far.alsoCalled(twin.Far.ID, twin.Far.Name)
	}

	for _, twin := range twins {
		twin.Far = s.Far
	}
}

// byWorth puts first the sighting whose name for the far port should stand.
func byWorth(a, b *Sighting) int {
	rank := func(s *Sighting) int {
		p := s.Far
		named := p.Doubt == 0 && !portname.IsVirtual(p.Name)
		return slices.Index([]bool{p.settled(), named && s.Evidence&CDP == 0, named, true}, true)
	}
	return cmp.Or(rank(a)-rank(b), len(a.Far.Name)-len(b.Far.Name), cmp.Compare(a.Far.Name, b.Far.Name))
}

func areTwins(best, s *Sighting) bool {
	a, b := best.Far, s.Far
	bottom := func(p *Port) string { return cmp.Or(portname.Parent(p.Name), p.Name) }
	if b.Doubt == 0 && portname.Same(bottom(a), bottom(b)) {
		return true
	}
	return s.Near.exact() && a.ID == b.ID && (b.Doubt != 0 || portname.IsVirtual(b.Name))
}

func (p *Port) renamed(name string) *Port {
	other := *p
	other.Name, other.Key, other.Spellings = name, name, nil
	return other.alsoCalled(p.spellings()...)
}

// nameFarBySpelling finds the far port among those on which the far node hears this
// one, as must be done where it lists no ports, or is in another domain.
func (x exchange) nameFarBySpelling(s *Sighting) {
	if s.Far.settled() {
		return
	}

	replies := x.replies(s, func(reply *Sighting) bool { return reply.Near.exact() && reply.Near.AnswersTo(s.Far) })

	// Several answer if the node sends one ID on all its ports, or one description.
	for _, fits := range []func(reply *Sighting) bool{
		func(*Sighting) bool { return true },
		func(reply *Sighting) bool { return reply.Near.isCalled(s.Far.Name) },
		func(reply *Sighting) bool { return s.Near.isCalled(reply.Far.Name) },
	} {
		fitting := slices.DeleteFunc(slices.Clone(replies), func(reply *Sighting) bool { return !fits(reply) })
		if p := agreed(fitting, near); p != nil {
			s.Far = p.alsoCalled(s.Far.ID)
			return
		}
	}
}

// nameFarByReply takes the far port to be the one that hears the near one.
func (x exchange) nameFarByReply(s *Sighting) {
	if s.Far.settled() || !s.Near.exact() {
		return
	}

	replies := x.replies(s, func(reply *Sighting) bool {
		return reply.Near.exact() && reply.Far.Name == s.Near.Name && (len(s.Far.members) == 0 || s.Far.mayBe(reply.Near))
	})
	if p := agreed(replies, near); p != nil && len(x.replies(replies[0], func(other *Sighting) bool { return other.Far.Name == p.Name })) == 0 {
		s.Far, s.Evidence = p.alsoCalled(s.Far.ID), s.Evidence|Reply
	}
}

// nameNearByReply takes a local port that is 0 or an aggregate to be the one that the far port hears.
func (x exchange) nameNearByReply(s *Sighting) {
	if s.Near.exact() || !s.Far.exact() {
		return
	}

	replies := x.replies(s, func(reply *Sighting) bool {
		return reply.Near.Name == s.Far.Name && reply.Far.exact() && s.Near.mayBe(reply.Far)
	})
	if p := agreed(replies, far); p != nil {
		s.Near, s.Evidence = p, s.Evidence|Reply
	}
}
