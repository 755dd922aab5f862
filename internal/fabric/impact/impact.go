// Package impact tells what the failure of one node would do to compute. Only
// switches forward, and the management network does not count.
package impact

import (
	"maps"
	"slices"

	"github.com/rackvane/rackvane/internal/fabric"
)

// An Impact lists compute nodes, in the fabric's order.
type Impact struct {
	// CutOff can no longer reach the larger part of what they reach now. Where
	// the failure leaves equal parts, that is all of them.
	CutOff []*fabric.Node
	// Degraded stay connected, but lose a cable or a way up through the tiers.
	Degraded []*fabric.Node
}

// A segment is connected switches, or a cable between two hosts, and holds the
// compute nodes that reach each other through it.
type segment map[*fabric.Node]bool

// segments returns those that remain without a node, which may be nil.
func segments(f *fabric.Fabric, failed *fabric.Node) (all []segment, of map[*fabric.Node]segment) {
	of = map[*fabric.Node]segment{}
	for _, start := range f.Nodes {
		if !start.IsSwitch() || start == failed || of[start] != nil {
			continue
		}
		s := segment{}
		all = append(all, s)
		of[start] = s
		for queue := []*fabric.Node{start}; len(queue) > 0; queue = queue[1:] {
			for peer := range queue[0].Peers() {
				switch {
				case peer == failed || of[peer] != nil:
				case peer.IsSwitch():
					of[peer] = s
					queue = append(queue, peer)
				case peer.Computes():
					s[peer] = true
				}
			}
		}
	}

	for _, link := range f.Links {
		a, b := link.A, link.B
		if link.CarriesWork() && a != failed && b != failed && a.Computes() && b.Computes() {
			all = append(all, segment{a: true, b: true})
		}
	}
	return all, of
}

// Of returns what the failure of a node would do to the others.
func Of(f *fabric.Fabric, failed *fabric.Node) (impact Impact) {
	after, _ := segments(f, failed)
	cutOff := map[*fabric.Node]bool{}
	if failed.IsSwitch() {
		_, before := segments(f, nil)
		cutOff = stranded(before[failed], after)
	} else {
		for peer := range failed.Peers() {
			cutOff[peer] = !slices.ContainsFunc(after, func(s segment) bool { return s[peer] })
		}
	}

	weakened := below(failed)
	for _, n := range f.Nodes {
		switch {
		case n == failed || !n.Computes():
		case cutOff[n]:
			impact.CutOff = append(impact.CutOff, n)
		case weakened[n]:
			impact.Degraded = append(impact.Degraded, n)
		}
	}
	return impact
}

// stranded returns the nodes of a broken segment that are apart from its largest
// remaining part, or from any of several as large.
func stranded(broken segment, after []segment) map[*fabric.Node]bool {
	var largest []segment
	most := 0
	for _, s := range after {
		kept := 0
		for n := range s {
			if broken[n] {
				kept++
			}
		}
		if kept > most {
			largest, most = nil, kept
		}
		if kept == most && kept > 0 {
			largest = append(largest, s)
		}
	}

	if largest == nil {
		return broken
	}

	apart := map[*fabric.Node]bool{}
	for _, part := range largest {
		if len(apart) == len(broken) {
			break // As a rule after two parts, of what may be thousands.
		}
		reach := segment{} // A host on several rails reaches the part by any of them.
		for _, s := range after {
			if overlap(s, part) {
				maps.Copy(reach, s)
			}
		}
		for n := range broken {
			if !reach[n] {
				apart[n] = true
			}
		}
	}
	return apart
}

func overlap(a, b segment) bool {
	for n := range a {
		if b[n] {
			return true
		}
	}
	return false
}

// below returns a node's peers, and all that lies down the tiers from it or from
// a peer of its own tier, for which the cable between them is a way up.
func below(top *fabric.Node) map[*fabric.Node]bool {
	found := map[*fabric.Node]bool{}
	var queue []*fabric.Node
	for peer := range top.Peers() {
		found[peer] = true
		if peer.Tier <= top.Tier {
			queue = append(queue, peer)
		}
	}

	for ; len(queue) > 0; queue = queue[1:] {
		for peer := range queue[0].Peers() {
			if peer.Tier < queue[0].Tier && !found[peer] {
				found[peer] = true
				queue = append(queue, peer)
			}
		}
	}
	return found
}
