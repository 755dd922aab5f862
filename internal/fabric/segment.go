package fabric

import "slices"

// A Segment is switches that reach each other, and the compute nodes that reach
// each other through them.
type Segment struct {
	Switches []*Node
	Hosts    map[*Node]bool
	// Height is the highest tier of its switches.
	Height int
}

// Segments is the segment of each switch.
type Segments struct {
	All []*Segment
	Of  map[*Node]*Segment
}

// Segments returns those that some of the links which carry work make.
func (f *Fabric) Segments(counts func(*Link) bool) Segments { return SegmentsAmong(f.Nodes, counts) }

// SegmentsAmong is Segments for all the nodes of a graph.
func SegmentsAmong(nodes []*Node, counts func(*Link) bool) Segments {
	found := Segments{Of: map[*Node]*Segment{}}
	for _, start := range nodes {
		if start.IsSwitch() && found.Of[start] == nil {
			found.grow(start, counts)
		}
	}
	return found
}

func (found *Segments) grow(start *Node, counts func(*Link) bool) {
	s := &Segment{Switches: []*Node{start}, Hosts: map[*Node]bool{}, Height: NoTier}
	found.All, found.Of[start] = append(found.All, s), s

	for i := 0; i < len(s.Switches); i++ {
		s.Height = max(s.Height, s.Switches[i].Tier)
		for peer, link := range s.Switches[i].Peers() {
			switch {
			case !counts(link) || found.Of[peer] != nil:
			case peer.IsSwitch():
				s.Switches, found.Of[peer] = append(s.Switches, peer), s
			case peer.MayCompute():
				s.Hosts[peer] = true
			}
		}
	}
}

// EveryLink counts all links, for Segments.
func EveryLink(*Link) bool { return true }

// Intact counts the links that are not known to be lost, for Segments.
func Intact(link *Link) bool { return link.Lost == nil }

// Stranded returns those of the parts of a broken segment that have lost their way
// up: another part reaches a higher tier, and has no fewer hosts. Where the top
// itself has failed, none has.
func Stranded[Part any](parts []Part, measure func(Part) (height, hosts int)) (stranded []Part) {
	var topHeight, topHosts int
	for _, part := range parts {
		height, hosts := measure(part)
		if hosts > 0 && (topHosts == 0 || height > topHeight || height == topHeight && hosts > topHosts) {
			topHeight, topHosts = height, hosts
		}
	}

	for _, part := range parts {
		if height, hosts := measure(part); topHosts > 0 && height < topHeight && hosts <= topHosts {
			stranded = append(stranded, part)
		}
	}
	return stranded
}

// CutOff returns the hosts that lost cables have parted from the rest, in a graph that is shared or borrowed.
func (f *Fabric) CutOff() (hosts []*Node) {
	stranded := f.strandedSwitches()
	for _, n := range f.Nodes {
		if n.IsCutOff(stranded) {
			hosts = append(hosts, n)
		}
	}
	return hosts
}

func (f *Fabric) strandedSwitches() map[*Node]bool {
	whole, intact := f.JoinSwitches(EveryLink), f.JoinSwitches(Intact)
	if slices.Equal(whole, intact) {
		return nil
	}

	type part struct {
		switches      []*Node
		height, hosts int
		counted       *Node // The last host.
	}
	parts, siblings := make([]*part, len(f.Nodes)), map[int][]*part{}
	for i, n := range f.Nodes {
		if intact[i] == i {
			parts[i] = &part{height: NoTier}
			siblings[whole[i]] = append(siblings[whole[i]], parts[i])
		}
		if intact[i] != NoSegment {
			p := parts[intact[i]]
			parts[i], p.switches, p.height = p, append(p.switches, n), max(p.height, n.Tier)
		}
	}

	for _, n := range f.Nodes {
		if !n.MayCompute() {
			continue
		}
		for peer, link := range n.Peers() {
			if p := parts[peer.Index]; p != nil && p.counted != n && Intact(link) {
				p.hosts, p.counted = p.hosts+1, n
			}
		}
	}

	stranded := map[*Node]bool{}
	for _, parts := range siblings {
		for _, p := range Stranded(parts, func(p *part) (height, hosts int) { return p.height, p.hosts }) {
			for _, n := range p.switches {
				stranded[n] = true
			}
		}
	}
	return stranded
}

// IsCutOff reports whether the node is a host each of whose cables is lost, or leads
// to one of the stranded switches.
func (n *Node) IsCutOff(stranded map[*Node]bool) bool {
	if n.IsSwitch() {
		return false
	}

	cabled := false
	for peer, link := range n.Peers() {
		if Intact(link) && !stranded[peer] {
			return false
		}
		cabled = true
	}
	return cabled
}
