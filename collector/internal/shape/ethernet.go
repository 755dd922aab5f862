package shape

import (
	"cmp"
	"maps"
	"slices"

	"github.com/rackvane/rackvane/internal/fabric"
)

// LLDP names no network, and switches that do not reach each other may still be one: the
// planes of a fabric's rails, or the halls of a site. So segments whose leaves have the same
// hosts make one system, and a system is a network apart only where a better one has its hosts.

// A system is the segments that serve the same hosts in the same way.
type system struct {
	top     *fabric.Node
	leaves  int
	network string
}

// id is empty for nil.
func (s *system) id() string {
	if s == nil {
		return ""
	}
	return s.top.GetId()
}

// A seat is an Ethernet switch's place among the systems.
type seat struct {
	system         *system
	region         *region
	isSide, isCore bool
}

// A bid is what a system gives its hosts.
type bid struct {
	service
	system *system
	// Each worker's bandwidth, and how many workers a leaf has, on average.
	share, width float64
}

// divideEthernet returns each system's network.
func (d *division) divideEthernet() map[*system]string {
	type ethernet struct {
		systems []*system
		workers map[*class]bool
		hosts   int // Of the workers.
	}

	var networks []*ethernet
	for _, b := range d.bids() {
		workers := b.workers()

		// A network has room unless most of the smaller set of workers is in the other.
		at := slices.IndexFunc(networks, func(e *ethernet) bool {
			shared := slices.DeleteFunc(slices.Clone(workers), func(c *class) bool { return !e.workers[c] })
			return hostsIn(b.served()) < 2 || 2*hostsIn(shared) <= min(hostsIn(workers), e.hosts)
		})
		if at < 0 {
			at = len(networks)
			networks = append(networks, &ethernet{workers: map[*class]bool{}})
		}

		e := networks[at]
		e.systems = append(e.systems, b.system)
		for _, c := range workers {
			if !e.workers[c] {
				e.workers[c], e.hosts = true, e.hosts+c.hosts
			}
		}
	}

	// A further one goes by its first top, and not its best, which one more host can change.
	names := map[*system]string{}
	for i, e := range networks {
		name := fabric.Ethernet
		if i > 0 {
			first := slices.MinFunc(e.systems, func(a, b *system) int { return fabric.Compare(a.top, b.top) })
			name = networkName.Fit(name + "-" + first.top.Label())
		}
		for _, s := range e.systems {
			names[s] = name
		}
	}
	return names
}

// bids returns first those that give a host the most, and of equals the one with the smaller leaves.
func (d *division) bids() []*bid {
	bySystem := map[*system]*bid{}
	for _, s := range d.systems {
		bySystem[s] = &bid{system: s}
	}
	for _, c := range d.classes {
		for _, own := range c.cables {
			if own.system != nil {
				bySystem[own.system].add(c, own.speed)
			}
		}
	}

	for s, b := range bySystem {
		if workers := b.workers(); len(workers) > 0 {
			b.share, b.width = float64(b.bandwidth(workers...))/float64(hostsIn(workers)), float64(b.cables)/float64(s.leaves)
		}
	}
	return slices.SortedFunc(maps.Values(bySystem), func(a, b *bid) int {
		return cmp.Or(cmp.Compare(b.share, a.share), cmp.Compare(a.width, b.width), fabric.Compare(a.system.top, b.system.top))
	})
}

// findSystems seats each Ethernet switch.
func (d *division) findSystems(f *fabric.Fabric) {
	segments, side, regions := ethernetSegments(f, nil), map[*fabric.Node]bool{}, map[*fabric.Node]*region{}
	for _, segment := range segments {
		r := regionOf(segment)
		maps.Copy(side, r.side)
		for _, n := range segment.Switches {
			regions[n] = r
		}
	}
	if len(side) > 0 {
		segments = ethernetSegments(f, side)
	}
	planes := joinPlanes(segments, side)

	byRoot := map[*fabric.Node]*system{}
	for _, segment := range segments {
		root := planes.find(segment.Switches[0])
		byRoot[root] = cmp.Or(byRoot[root], &system{top: root})
		for _, n := range segment.Switches {
			byRoot[root].add(n)
			r := cmp.Or(regions[n], new(region))
			d.seats[n] = seat{system: byRoot[root], region: r, isSide: side[n], isCore: r.core[n]}
		}
	}
	d.systems = slices.Collect(maps.Values(byRoot))
}

func (s *system) add(n *fabric.Node) {
	if cmp.Or(s.top.Tier-n.Tier, fabric.Compare(n, s.top)) < 0 {
		s.top = n
	}

	for peer := range n.Peers() {
		if !peer.IsSwitch() {
			s.leaves++
			return
		}
	}
}

// ethernetSegments parts the side switches from the others.
func ethernetSegments(f *fabric.Fabric, side map[*fabric.Node]bool) []*fabric.Segment {
	found := f.Segments(func(link *fabric.Link) bool { return !link.IsSwept() && side[link.A] == side[link.B] })
	return slices.DeleteFunc(found.All, func(s *fabric.Segment) bool { return s.Switches[0].Network != "" || s.Switches[0].Management })
}

// joinPlanes joins two segments, by their first switches, if most leaves of one have a twin in
// the other and they are as high. One that is only leaves may just lack its uplinks.
func joinPlanes(segments []*fabric.Segment, side map[*fabric.Node]bool) forest {
	planes := forest{}
	if len(segments) < 2 {
		return planes
	}

	leaves := leavesIn(segments)
	size, twinned := map[*fabric.Segment]int{}, map[[2]*fabric.Segment]int{}
	for _, l := range leaves {
		size[l.segment]++

		found := map[*fabric.Segment]bool{}
		for other := range l.shared {
			if !found[other.segment] && l.isTwinOf(other) && side[l.node] == side[other.node] {
				found[other.segment] = true
				twinned[[...]*fabric.Segment{l.segment, other.segment}]++
			}
		}
	}

	for pair, twins := range twinned {
		if a, b := pair[0], pair[1]; 2*twins > size[a] && (a.Height == b.Height || a.Height == fabric.Leaf) {
			planes.join(a.Switches[0], b.Switches[0])
		}
	}
	return planes
}

// A leaf counts the hosts that it shares with each, itself included.
type leaf struct {
	node      *fabric.Node
	segment   *fabric.Segment
	downlinks []downlink
	shared    map[*leaf]int
	fastest   uint32
	// merges is true if it has the hosts of two others that have none in common.
	merges bool
}

func leavesIn(segments []*fabric.Segment) (all []*leaf) {
	byHost := map[*fabric.Node]*[]downlink{}
	for _, segment := range segments {
		for _, n := range segment.Switches {
			l := &leaf{node: n, segment: segment, shared: map[*leaf]int{}}
			for peer, link := range n.Peers() {
				if peer.IsSwitch() {
					continue
				}
				if byHost[peer] == nil {
					byHost[peer] = new([]downlink)
				}
				l.attach(downlink{leaf: l, port: link.Port(peer), ofHost: byHost[peer]}, link.GetSpeed())
			}
			all = append(all, l)
		}
	}

	for _, l := range all {
		for _, d := range l.downlinks {
			for _, other := range *d.ofHost {
				l.shared[other.leaf]++
			}
		}
	}

	for _, l := range all {
		held := slices.DeleteFunc(slices.Collect(maps.Keys(l.shared)), func(other *leaf) bool {
			return other.hosts() < 2 || 2*l.shared[other] <= other.hosts()
		})
		l.merges = slices.ContainsFunc(held, func(a *leaf) bool {
			return slices.ContainsFunc(held, func(b *leaf) bool { return a.shared[b] == 0 })
		})
	}
	return slices.DeleteFunc(all, func(l *leaf) bool { return l.hosts() == 0 })
}

func (l *leaf) attach(d downlink, speed uint32) {
	l.fastest = max(l.fastest, speed)
	at := slices.IndexFunc(*d.ofHost, func(other downlink) bool { return other.leaf == l })
	switch {
	case at < 0:
		l.downlinks, *d.ofHost = append(l.downlinks, d), append(*d.ofHost, d)
	case d.port < (*d.ofHost)[at].port:
		l.downlinks[slices.Index(l.downlinks, (*d.ofHost)[at])] = d
		(*d.ofHost)[at] = d
	}
}

func (l *leaf) hosts() int { return len(l.downlinks) }

// hasHostsOf reports whether two leaves have much the same hosts.
func (l *leaf) hasHostsOf(other *leaf) bool {
	return 2*l.shared[other] > max(l.hosts(), other.hosts()) && l.merges == other.merges
}

// isTwinOf reports whether two leaves have much the same hosts, at much the same speed.
func (l *leaf) isTwinOf(other *leaf) bool {
	slower, faster := min(l.fastest, other.fastest), max(l.fastest, other.fastest)
	return l.hasHostsOf(other) && (slower == 0 || faster <= 2*slower)
}
