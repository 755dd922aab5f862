package placement

import (
	"slices"

	"github.com/rackvane/rackvane/internal/fabric"
)

// An NVLink domain is a level below the leaf group: its GPUs reach each other without the network.

// domainOf is what a share has in common with the others of its NVLink domain, or nil.
func domainOf(s *Share) any {
	if s.NVLinkDomain == "" {
		return nil
	}
	return s.NVLinkDomain
}

func inDomain(s *Share) bool { return s.NVLinkDomain != "" }

// Domains counts the NVLink domains of a placement. A node that is in none is one by itself.
func (p Placement) Domains() int { return len(blocksOf(p.Shares, domainOf)) }

// domainScopes returns a scope for each NVLink domain. One counts as a single block,
// however many leaf groups it spans.
func domainScopes(offers []*Share) (all []*scope) {
	for _, b := range blocksOf(those(offers, inDomain), domainOf) {
		s := &scope{group: commonGroup(slices.Concat(b.serving, b.faulty)), level: fabric.Leaf, isDomain: true}
		s.add(b)
		all = append(all, s)
	}
	return all
}

// commonGroup returns the smallest that holds some shares, or nil.
func commonGroup(shares []*Share) *fabric.Group {
	holds := map[*fabric.Group]int{}
	for _, share := range shares {
		for group := share.Node.Group; group != nil; group = group.Parent {
			holds[group]++
			if holds[group] == len(shares) {
				return group
			}
		}
	}
	return nil
}

// inFewestDomains chooses again within the leaf groups of a placement.
func inFewestDomains(p Placement, blocks []*block, wanted int) Placement {
	chosen := map[*fabric.Group]bool{}
	for _, share := range p.Shares {
		chosen[share.Node.Group] = true
	}

	var near []*Share
	for _, b := range blocks {
		if chosen[b.group] {
			near = append(append(near, b.serving...), b.faulty...)
		}
	}
	if chosen[nil] || !slices.ContainsFunc(near, inDomain) {
		return p
	}

	tighter, _ := cheapest(contenders(blocksOf(near, domainOf), wanted), wanted)
	p.Shares = tighter.Shares
	return p
}
