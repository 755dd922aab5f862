package shape

import (
	"maps"
	"slices"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/yang"
)

// A vicinity is the switches that a host's cables bear on.
type vicinity struct {
	seats map[*fabric.Node]seat
	// touched are those to which it is cabled, before or after.
	touched []*fabric.Node
	// apart has how many hosts lie between each switch and those. What is read off one
	// depends on its neighbours, so it goes as far as two.
	apart map[*fabric.Node]int
}

// vicinityOf reports false if that has more than switches of Ethernet's systems.
func (m *model) vicinityOf(host *fabric.Node, added []*yang.TopologyBuiltLink) (v vicinity, isKnown bool) {
	v = vicinity{seats: m.division.seats, apart: map[*fabric.Node]int{}}
	for peer := range host.Peers() {
		v.apart[peer] = 0
	}
	for _, row := range added {
		link := &fabric.Link{TopologyLink: fabric.LinkAsBuilt(row), A: m.nodes[row.GetANode()], B: m.nodes[row.GetBNode()]}
		if link.A == nil || link.B == nil {
			return v, false
		}
		if m.config.managementRule(link) == "" {
			v.apart[link.Far(host)] = 0
		}
	}
	v.touched = slices.Collect(maps.Keys(v.apart))

	visited := map[*fabric.Node]bool{}
	for queue := slices.Clone(v.touched); len(queue) > 0; queue = queue[1:] {
		n := queue[0]
		if v.seats[n].system == nil || n.IsSwept() {
			return v, false
		}

		for other := range n.Peers() {
			if other.IsSwitch() || visited[other] || v.apart[n] == 2 {
				continue
			}

			visited[other] = true
			for next := range other.Peers() {
				if _, isFound := v.apart[next]; !isFound && next.IsSwitch() {
					v.apart[next], queue = v.apart[n]+1, append(queue, next)
				}
			}
		}
	}
	return v, true
}

// A fact is one thing that the inference reads off a leaf, or off two.
type fact struct {
	what        string
	leaf, other *fabric.Node
	within      *region // Nil for the whole fabric.
}

// A portrait has the facts that are not false.
type portrait map[fact]any

func (p portrait) note(f fact, value any) {
	if value != false {
		p[f] = value
	}
}

// portray returns all that the host's cables could change, of what decides the blocks,
// the planes and the side networks.
func (v vicinity) portray() portrait {
	byRegion := map[*region][]*fabric.Node{nil: slices.Collect(maps.Keys(v.apart))}
	for n := range v.apart {
		byRegion[v.seats[n].region] = append(byRegion[v.seats[n].region], n)
	}

	p := portrait{}
	for within, switches := range byRegion {
		for _, l := range leavesIn([]*fabric.Segment{{Switches: switches}}) {
			if v.apart[l.node] < 2 {
				p.note(fact{what: "merges", leaf: l.node, within: within}, l.merges)
			}
			if v.apart[l.node] == 0 {
				p.draw(l, within)
			}
		}
	}
	return p
}

func (p portrait) draw(l *leaf, within *region) {
	note := func(what string, other *fabric.Node, value any) {
		p.note(fact{what: what, leaf: l.node, other: other, within: within}, value)
	}

	note("fastest", nil, l.fastest)
	for other, shared := range l.shared {
		note("has its hosts", other.node, l.hasHostsOf(other))
		if within == nil && other.node.Network == l.node.Network {
			note("is of its block", other.node, areOneBlock(shared, l.hosts(), other.hosts()))
		}
	}
	if within == nil {
		return
	}

	if l.isOutdone() {
		note("is outdone", nil, l.usualPort())
	}
	if within.sidePorts != nil {
		note("has side ports", nil, l.hasMostly(within.sidePorts))
		note("has company", nil, l.hasCompany())
	}
}
