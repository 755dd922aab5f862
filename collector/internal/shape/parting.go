package shape

import (
	"iter"
	"maps"
	"slices"

	"github.com/rackvane/rackvane/internal/fabric"
)

// A cable between switches parts them, or joins them again, at the cost of the smaller side.

// searchSteps bounds the cables that are followed in search of a way round a lost one.
const searchSteps = 1 << 14

// gain notes that a cable between switches of one segment may work now.
func (b *breakage) gain(link *fabric.Link) {
	small, large := b.partOf[link.A], b.partOf[link.B]
	if b.outdated || link.Lost != nil || !link.CarriesWork() || small == large {
		return
	}
	if len(small.Switches) > len(large.Switches) {
		small, large = large, small
	}

	for _, n := range small.Switches {
		b.partOf[n] = large
	}
	large.Switches, large.Height = append(large.Switches, small.Switches...), max(large.Height, small.Height)
	maps.Copy(large.Hosts, small.Hosts)

	s := small.of
	s.parts, b.isReparted = slices.DeleteFunc(s.parts, func(p *part) bool { return p == small }), true
	if len(s.parts) == 1 {
		delete(b.broken, s)
	}
}

// lose notes that one that worked does no longer. It searches from both ends by turns,
// until the two meet or one has nowhere left to go.
func (b *breakage) lose(link *fabric.Link) {
	if b.outdated || !link.CarriesWork() {
		return
	}

	near, far := searchFrom(link.A), searchFrom(link.B)
	for near.steps+far.steps <= searchSteps {
		if near.nextSteps() > far.nextSteps() {
			near, far = far, near
		}

		switch {
		case near.meets(far):
			return
		case len(near.queue) == 0:
			b.split(near.found)
			return
		}
	}
	b.outdated = true
}

// A search goes from a switch along the intact cables to others.
type search struct {
	found map[*fabric.Node]bool
	queue []*fabric.Node
	steps int
}

func searchFrom(n *fabric.Node) *search {
	return &search{found: map[*fabric.Node]bool{n: true}, queue: []*fabric.Node{n}}
}

func (s *search) nextSteps() int { return s.steps + len(s.queue[0].Links) }

// meets follows the cables of the next switch, and reports whether one leads to what another search has found.
func (s *search) meets(other *search) bool {
	n := s.queue[0]
	s.steps, s.queue = s.nextSteps(), s.queue[1:]

	for peer, link := range n.Peers() {
		switch {
		case !fabric.Intact(link) || !peer.IsSwitch() || s.found[peer]:
		case other.found[peer]:
			return true
		default:
			s.found[peer], s.queue = true, append(s.queue, peer)
		}
	}
	return false
}

// split makes some of a part's switches a part of their own.
func (b *breakage) split(switches map[*fabric.Node]bool) {
	apart := &part{Segment: &fabric.Segment{Switches: slices.Collect(maps.Keys(switches)), Hosts: map[*fabric.Node]bool{}}}
	rest := b.partOf[apart.Switches[0]]
	rest.Switches = slices.DeleteFunc(rest.Switches, func(n *fabric.Node) bool { return switches[n] })
	apart.Height, rest.Height = heightOf(apart.Switches), heightOf(rest.Switches)

	b.enter(apart, rest.of)
	for _, n := range apart.Switches {
		b.partOf[n] = apart
	}

	for _, n := range apart.Switches {
		for host := range hostsAt(n) {
			delete(rest.Hosts, host)
			b.reseat(host)
		}
	}
	b.isReparted = true
}

func heightOf(switches []*fabric.Node) int {
	return slices.MaxFunc(switches, func(a, b *fabric.Node) int { return a.Tier - b.Tier }).Tier
}

// hostsAt yields those that a switch is cabled to for work.
func hostsAt(n *fabric.Node) iter.Seq[*fabric.Node] {
	return func(yield func(*fabric.Node) bool) {
		for peer := range n.Peers() {
			if !peer.IsSwitch() && !yield(peer) {
				return
			}
		}
	}
}
