package placement

import (
	"cmp"
	"math"
	"slices"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/yang"
)

// search finds the cheapest placement within each scope that has enough, and
// returns the best of those.
func search(f *fabric.Fabric, offers []*Share, wanted int) (best Placement, found bool) {
	// If healthy nodes have enough, no best answer has the others, and they multiply the picks.
	if troubled := those(offers, (*Share).IsTroubled); troubled != nil && totalFree(offers)-totalFree(troubled) >= wanted {
		offers = slices.DeleteFunc(slices.Clone(offers), (*Share).IsTroubled)
	}

	for _, s := range scopes(f, offers) {
		if found && best.score.faults == 0 && best.score.level < s.level {
			break // Only fewer faults could make up for a higher level.
		}
		if s.free < wanted {
			continue
		}

		candidate, price := cheapest(contenders(s.blocks, wanted), wanted)
		if len(candidate.Shares) > 1 && !s.isDomain {
			candidate = inFewestDomains(candidate, s.blocks, wanted)
		}

		candidate.Within = s.group
		candidate.score = score{
			faults:  price.faults(),
			level:   s.level,
			blocks:  candidate.Blocks,
			domains: candidate.Domains(),
			nodes:   len(candidate.Shares),
			onNodes: totalFree(candidate.Shares),
			inScope: s.free,
		}
		if !found || candidate.score.compare(best.score) < 0 {
			best, found = candidate, true
		}
	}
	return best, found
}

// A score orders placements. Less is better, and the first field that differs decides.
type score struct {
	faults, level, blocks, domains, nodes int
	// What is free where it lies. To take the tightest fit leaves room for larger jobs.
	onNodes, inScope int
}

func (s score) compare(other score) int {
	return cmp.Or(
		cmp.Compare(s.faults, other.faults),
		cmp.Compare(s.level, other.level),
		cmp.Compare(s.blocks, other.blocks),
		cmp.Compare(s.domains, other.domains),
		cmp.Compare(s.nodes, other.nodes),
		cmp.Compare(s.onNodes, other.onNodes),
		cmp.Compare(s.inScope, other.inScope),
	)
}

// A scope is the blocks within a group, or in the whole network.
type scope struct {
	group    *fabric.Group // Nil for the whole network, and for a node in no group.
	level    int
	isDomain bool // Whether it is an NVLink domain.
	blocks   []*block
	free     int
}

// scopes returns each NVLink domain and each block by itself, the groups above them by level, and last
// the whole network.
func scopes(f *fabric.Fabric, offers []*Share) []*scope {
	all := domainScopes(offers)
	byGroup := map[*fabric.Group]*scope{}
	for _, group := range f.Groups {
		byGroup[group] = &scope{group: group, level: int(group.GetLevel())}
		all = append(all, byGroup[group])
	}

	whole := &scope{level: math.MaxInt}
	for _, b := range blocksOf(offers, groupOf) {
		whole.add(b)
		for group := b.group; group != nil; group = group.Parent {
			byGroup[group].add(b)
		}

		if b.group == nil {
			alone := &scope{level: fabric.Leaf}
			alone.add(b)
			all = append(all, alone)
		}
	}

	slices.SortStableFunc(all, func(a, b *scope) int { return cmp.Compare(a.level, b.level) })
	return append(all, whole)
}

func (s *scope) add(b *block) {
	s.blocks = append(s.blocks, b)
	s.free += b.free
}

// A block is the offers of the nodes that share their smallest group, or else their
// NVLink domain, or of one node that is in none.
type block struct {
	group           *fabric.Group
	serving, faulty []*Share // The largest first.
	free            int
	// needed is how many of the serving nodes a best answer has, if it has any of the block.
	needed int
}

func groupOf(s *Share) any {
	if s.Node.Group == nil {
		return nil
	}
	return s.Node.Group
}

// blocksOf sorts offers into blocks by a key, in the order of their largest. Nil is shared with no other.
func blocksOf(offers []*Share, keyOf func(*Share) any) []*block {
	offers = slices.Clone(offers)
	slices.SortStableFunc(offers, func(a, b *Share) int { return cmp.Compare(b.free, a.free) })

	var blocks []*block
	byKey, largestFaulty := map[any]*block{}, 0
	for _, offer := range offers {
		key := keyOf(offer)
		b := byKey[key]
		if b == nil || key == nil {
			b = &block{group: offer.Node.Group}
			byKey[key] = b
			blocks = append(blocks, b)
		}

		b.free += offer.free
		if offer.IsTroubled() {
			b.faulty, largestFaulty = append(b.faulty, offer), max(largestFaulty, offer.free)
		} else {
			b.serving = append(b.serving, offer)
		}
	}

	// Where faulty nodes are offered, the others are too few. A best answer then leaves
	// less of those unused than a faulty node has, or it could do without one.
	if largestFaulty > 0 {
		for _, b := range blocks {
			b.needAllBut(largestFaulty - 1)
		}
	}
	return blocks
}

func (b *block) needAllBut(spare int) {
	for b.needed = len(b.serving); b.needed > 0 && b.serving[b.needed-1].free <= spare; b.needed-- {
		spare -= b.serving[b.needed-1].free
	}
}

// IsTroubled reports whether the node is in fault or has a finding. The search counts either as a fault.
func (s *Share) IsTroubled() bool {
	return s.Node.State == yang.ComputeStateFault || len(s.Findings) > 0
}

func those(shares []*Share, fit func(*Share) bool) (found []*Share) {
	for _, share := range shares {
		if fit(share) {
			found = append(found, share)
		}
	}
	return found
}

func totalFree(shares []*Share) (sum int) {
	for _, share := range shares {
		sum += share.free
	}
	return sum
}
