package topology

import (
	"cmp"
	"slices"
)

// A lead is a sighting whose far port may not have its own node's name yet.
type lead struct {
	sighting
	named bool
}

// identify returns a pair's sightings with each port under its own node's name
// for it, as far as that can be told, so that both ends of a cable agree.
func identify(p *pair) []sighting {
	sightings := p.sightings()
	leads := make([]lead, len(sightings))
	for i, s := range sightings {
		near, far := p.node(s.from.node).ports, p.node(s.to.node).ports
		s.from.port = near.respell(s.from)
		if s.listed {
			s.to.port = far.respell(s.to)
			leads[i] = lead{s, true}
			continue
		}
		name := cmp.Or(far.find(s.to.portID, byAnything), far.find(s.toDescription, byWords))
		s.to.port = cmp.Or(name, s.to.port)
		leads[i] = lead{s, name != ""}
	}

	// Where the far node lists no such port, as across a domain's border, its own
	// sightings of this one may tell. The surest sign is tried first.
	for _, sign := range []func(l, reply lead) bool{
		func(l, reply lead) bool { return reply.from.port == l.to.port && reply.to.port == l.from.port },
		func(l, reply lead) bool { return reply.from.sameAs(l.to) },
		func(l, reply lead) bool { return reply.to.compare(l.from) == 0 && !answered(leads, reply) },
		func(l, reply lead) bool {
			return !reply.named && reply.from.portID == "" && alone(leads, l) && !answered(leads, reply)
		},
	} {
		for i := range leads {
			nameByReply(leads, &leads[i], sign)
		}
	}

	for i, l := range leads {
		sightings[i] = l.sighting
	}
	return sightings
}

// nameByReply names l's far port if the sightings that show sign agree on one.
func nameByReply(leads []lead, l *lead, sign func(l, reply lead) bool) {
	if l.named {
		return
	}
	var found *lead
	for i := range leads {
		reply := &leads[i]
		if reply.listed || reply.from.node != l.to.node || reply.from == l.from || !sign(*l, *reply) {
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
	l.to.port, l.named = found.from.port, true
	if !found.named && !found.to.sameAs(l.from) && l.from.portID == "" && found.from.portID == "" {
		found.to.port, found.named = l.from.port, true
	}
}

// answered reports whether some sighting already names reply's own port.
func answered(leads []lead, reply lead) bool {
	return slices.ContainsFunc(leads, func(l lead) bool { return l.named && !l.listed && l.to.compare(reply.from) == 0 })
}

// alone reports whether l's is the only port of its node with a far end unnamed.
func alone(leads []lead, l lead) bool {
	return !slices.ContainsFunc(leads, func(other lead) bool {
		return !other.named && other.from.node == l.from.node && other.from.port != l.from.port
	})
}
