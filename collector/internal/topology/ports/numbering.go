package ports

import (
	"maps"
	"slices"
)

// Some devices count from 0 in their table of neighbours, and from 1 in that of
// their ports, so that each neighbour seems to be on the port before its own. The
// frames that they send have it right, so each peer that is polled can tell.

// A Vote is what one peer shows of a node's numbering.
type Vote int8

// The votes.
const (
	Abstain Vote = iota
	AsListed
	FromZero
)

// A Poll counts the votes on a node.
type Poll [FromZero + 1]int32

// Recast counts a peer's vote in place of its last one.
func (p *Poll) Recast(was, is Vote) {
	p[was]--
	p[is]++
}

// FromZero reports whether the node counts from 0: some peer says so, and none says not.
func (p Poll) FromZero() bool { return p[FromZero] > 0 && p[AsListed] == 0 }

// Votes returns what the sightings between two nodes show of each one's numbering.
func Votes(sightings []Sighting, a, b *List) (onA, onB Vote) {
	onA, misfitA := a.vote(sightings, true)
	onB, misfitB := b.vote(sightings, false)

	// Where the other's ports fit in neither way, these are different cables.
	if onA == FromZero && misfitB || onB == FromZero && misfitA {
		return Abstain, Abstain
	}
	return onA, onB
}

// vote holds the ports on which a node hears its peer against those that the peer hears.
func (l *List) vote(sightings []Sighting, isA bool) (_ Vote, misfit bool) {
	listed, following, heard := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, s := range sightings {
		switch {
		case s.Listed || s.Evidence&CDP != 0: // CDP's table goes by ifIndex.
		case s.ByA == isA:
			listed[s.Near.Key], following[l.After(s.Near).Key] = true, true
		case !s.Far.settled():
			return Abstain, false
		default:
			heard[s.Far.Key] = true
		}
	}

	switch {
	case len(heard) == 0 || len(listed) == 0 || len(listed) == 1 && listed[""]:
		return Abstain, false
	case maps.Equal(listed, heard):
		return AsListed, false
	case maps.Equal(following, heard):
		return FromZero, false
	}

	for port := range heard {
		misfit = misfit || !listed[port] && !following[port]
	}
	return Abstain, misfit
}

// After returns the LLDP port that follows one, and the first for one that is not
// known. Where there is none it returns the port itself.
func (l *List) After(p *Port) *Port {
	if l == nil {
		return p
	}

	start := 0
	if p != unknown {
		if start = 1 + slices.Index(l.physical, p); start == 0 {
			return p
		}
	}

	for i := start; i < len(l.rows); i++ {
		if l.rows[i].PortId != nil && l.physical[i] != p {
			return l.physical[i]
		}
	}
	return p
}
