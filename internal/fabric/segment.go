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
func (f *Fabric) Segments(counts func(*Link) bool) Segments { return segmentsAmong(f.Nodes, counts) }

func segmentsAmong(nodes []*Node, counts func(*Link) bool) Segments {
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
func Stranded(parts []*Segment) (stranded []*Segment) {
	var top *Segment
	for _, part := range parts {
		switch {
		case len(part.Hosts) == 0:
		case top == nil, part.Height > top.Height, part.Height == top.Height && len(part.Hosts) > len(top.Hosts):
			top = part
		}
	}

	for _, part := range parts {
		if top != nil && part.Height < top.Height && len(part.Hosts) <= len(top.Hosts) {
			stranded = append(stranded, part)
		}
	}
	return stranded
}

// CutOff returns the hosts of the fabric as built that lost cables have parted from the rest.
func (f *Fabric) CutOff() (hosts []*Node) {
	stranded := BreaksAmong(f.Nodes).Stranded()
	for _, n := range f.Nodes {
		if n.IsCutOff(stranded) {
			hosts = append(hosts, n)
		}
	}
	return hosts
}

// Breaks have the parts of each segment that lost cables have broken.
type Breaks [][]*Segment

// BreaksAmong returns those of all the nodes of a graph.
func BreaksAmong(nodes []*Node) (breaks Breaks) {
	isLostTrunk := func(link *Link) bool { return link.Lost != nil && link.A.IsSwitch() && link.B.IsSwitch() }
	if !slices.ContainsFunc(nodes, func(n *Node) bool { return n.IsSwitch() && slices.ContainsFunc(n.Links, isLostTrunk) }) {
		return nil
	}

	whole, parts := segmentsAmong(nodes, EveryLink), map[*Segment][]*Segment{}
	for _, part := range segmentsAmong(nodes, Intact).All {
		of := whole.Of[part.Switches[0]]
		parts[of] = append(parts[of], part)
	}

	for _, siblings := range parts {
		if len(siblings) > 1 {
			breaks = append(breaks, siblings)
		}
	}
	return breaks
}

// Stranded returns the switches of the parts that are.
func (b Breaks) Stranded() map[*Node]bool {
	stranded := map[*Node]bool{}
	for _, siblings := range b {
		for _, part := range Stranded(siblings) {
			for _, n := range part.Switches {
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
