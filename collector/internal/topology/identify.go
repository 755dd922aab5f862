package topology

import (
	"cmp"
	"slices"
)

// A draft is a sighting whose far port may not have its own node's name yet.
type draft struct {
	sighting
	named bool
}

// identify returns a pair's sightings with each port under its own node's name
// for it, as far as that can be told, so that both ends of a cable agree.
func identify(p *pair) []sighting {
	sightings := p.sightings()
	drafts := make([]draft, len(sightings))
	for i, s := range sightings {
		near, far := p.node(s.from.node).ports, p.node(s.to.node).ports
		s.from.port = near.respell(s.from)
		if s.listed {
			s.to.port = far.respell(s.to)
			drafts[i] = draft{sighting: s, named: true}
			continue
		}
		name := cmp.Or(far.find(s.to.portID, byAnything), far.find(s.toDescription, byWords))
		s.to.port = cmp.Or(name, s.to.port)
		drafts[i] = draft{sighting: s, named: name != ""}
	}

	// Where the far node lists no such port, as across a domain's border, its own
	// sightings of this one may tell. The surest sign is tried first.
	for _, sign := range []func(d, reply draft) bool{
		func(d, reply draft) bool { return reply.from.port == d.to.port && reply.to.port == d.from.port },
		func(d, reply draft) bool { return reply.from.sameAs(d.to) },
		func(d, reply draft) bool { return reply.to.compare(d.from) == 0 && !answered(drafts, reply) },
		func(d, reply draft) bool {
			return !reply.named && reply.from.portID == "" && alone(drafts, d) && !answered(drafts, reply)
		},
	} {
		for i := range drafts {
			nameByReply(drafts, &drafts[i], sign)
		}
	}

	for i, d := range drafts {
		sightings[i] = d.sighting
	}
	return sightings
}

// nameByReply names d's far port if the sightings that show sign agree on one.
func nameByReply(drafts []draft, d *draft, sign func(d, reply draft) bool) {
	if d.named {
		return
	}

	var found *draft
	for i := range drafts {
		reply := &drafts[i]
		if reply.listed || reply.from.node != d.to.node || reply.from == d.from || !sign(*d, *reply) {
			continue
		}
		if found != nil && found.from.port != reply.from.port {
			return
		}
		found = reply
	}

	if found == nil {
		return
	}

	d.to.port, d.named = found.from.port, true
	if !found.named && !found.to.sameAs(d.from) && d.from.portID == "" && found.from.portID == "" {
		found.to.port, found.named = d.from.port, true
	}
}

// answered reports whether some sighting already names reply's own port.
func answered(drafts []draft, reply draft) bool {
	return slices.ContainsFunc(drafts, func(d draft) bool { return d.named && !d.listed && d.to.compare(reply.from) == 0 })
}

// alone reports whether d's is the only port of its node with a far end unnamed.
func alone(drafts []draft, d draft) bool {
	return !slices.ContainsFunc(drafts, func(other draft) bool {
		return !other.named && other.from.node == d.from.node && other.from.port != d.from.port
	})
}
