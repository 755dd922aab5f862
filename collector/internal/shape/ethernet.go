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
	service
	switches []*fabric.Node
	top      *fabric.Node
	// Each worker's bandwidth, and how many workers a leaf has, on average.
	share, width float64
}

// divideEthernet gives each Ethernet switch its network.
func divideEthernet(f *fabric.Fabric) {
	type ethernet struct {
		name    string
		workers map[*fabric.Node]bool
	}

	networks := []ethernet{{name: fabric.Ethernet, workers: map[*fabric.Node]bool{}}}
	for _, s := range systemsOf(f) {
		workers := s.workers()
		at := slices.IndexFunc(networks, func(e ethernet) bool { return len(s.cables) < 2 || !overlap(workers, e.workers) })
		if at < 0 {
			at = len(networks)
			networks = append(networks, ethernet{name: networkName.Fit(fabric.Ethernet + "-" + s.top.Label()), workers: map[*fabric.Node]bool{}})
		}

		for _, n := range workers {
			networks[at].workers[n] = true
		}
		for _, n := range s.switches {
			n.Network = networks[at].name
		}
	}
}

// overlap reports whether most of the smaller of two sets is in the other.
func overlap(some []*fabric.Node, others map[*fabric.Node]bool) bool {
	shared := 0
	for _, n := range some {
		if others[n] {
			shared++
		}
	}
	return 2*shared > min(len(some), len(others))
}

// systemsOf returns first those that give a host the most, and of equals the one with the smaller leaves.
func systemsOf(f *fabric.Fabric) []*system {
	segments, side := ethernetSegments(f, nil), map[*fabric.Node]bool{}
	for _, segment := range segments {
		maps.Copy(side, sideSwitches(segment))
	}
	if len(side) > 0 {
		segments = ethernetSegments(f, side)
	}
	planes := joinPlanes(segments, side)

	byRoot := map[*fabric.Node]*system{}
	for _, segment := range segments {
		root := planes.find(segment.Switches[0])
		byRoot[root] = cmp.Or(byRoot[root], new(system))
		byRoot[root].switches = append(byRoot[root].switches, segment.Switches...)
	}

	all := slices.Collect(maps.Values(byRoot))
	for _, s := range all {
		s.measure()
	}
	slices.SortFunc(all, func(a, b *system) int {
		return cmp.Or(cmp.Compare(b.share, a.share), cmp.Compare(a.width, b.width), fabric.Compare(a.top, b.top))
	})
	return all
}

// ethernetSegments parts the side switches from the others.
func ethernetSegments(f *fabric.Fabric, side map[*fabric.Node]bool) []*fabric.Segment {
	found := f.Segments(func(link *fabric.Link) bool { return !link.IsSwept() && side[link.A] == side[link.B] })
	return slices.DeleteFunc(found.All, func(s *fabric.Segment) bool { return s.Switches[0].Network != "" || s.Switches[0].Management })
}

func (s *system) measure() {
	s.top = slices.MinFunc(s.switches, func(a, b *fabric.Node) int { return cmp.Or(b.Tier-a.Tier, fabric.Compare(a, b)) })

	leaves, cables := map[*fabric.Node]bool{}, 0
	for _, n := range s.switches {
		for peer, link := range n.Peers() {
			if !peer.IsSwitch() {
				s.add(peer, link)
				leaves[n], cables = true, cables+1
			}
		}
	}

	if workers := s.workers(); len(workers) > 0 {
		s.share, s.width = float64(s.bandwidth(workers...))/float64(len(workers)), float64(cables)/float64(len(leaves))
	}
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
	if !slices.ContainsFunc(*d.ofHost, func(other downlink) bool { return other.leaf == l }) {
		l.downlinks, *d.ofHost = append(l.downlinks, d), append(*d.ofHost, d)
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
