package placement

import (
	"fmt"
	"math"
	"slices"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/yang"
)

// A cost counts, from its high bits down: nodes in fault, blocks, and nodes. So
// costs add, and compare in that order.
type cost uint64

const (
	perNode    cost = 1
	perBlock        = perNode << 20
	perFault        = perBlock << 20
	impossible cost = math.MaxUint64 / 2
)

// A block is the offers of a group of level 1, or of a node in no group.
type block struct {
	serving, faulty []Share // The largest first.
}

// A pick is the use of a block's first so many serving and faulty nodes.
type pick struct {
	serving, faulty int32
}

func (p pick) cost() cost {
	return cost(p.faulty)*perFault + perBlock + cost(p.serving+p.faulty)*perNode
}

// picks calls each with every pick that could be best, and what it gives.
func (b *block) picks(wanted int, each func(p pick, gives int)) {
	fromFaulty := 0
	for f := 0; f <= len(b.faulty); f++ {
		if f > 0 {
			fromFaulty += b.faulty[f-1].free
			each(pick{0, int32(f)}, fromFaulty)
		}
		gives := fromFaulty
		for s := 0; s < len(b.serving) && gives < wanted; s++ {
			gives += b.serving[s].free
			each(pick{int32(s + 1), int32(f)}, gives)
		}
	}
}

// A scope is the blocks within a group, or in the whole network.
type scope struct {
	group  *fabric.Group
	level  int
	blocks []*block
	own    *block // That of the nodes for which this is the smallest scope.
	free   int
}

// scopes returns each block by itself, the groups above them by level, and last
// the whole network.
func scopes(f *fabric.Fabric, offers []Share) []*scope {
	whole := &scope{level: math.MaxInt}
	var all []*scope
	byGroup := map[*fabric.Group]*scope{}
	for _, group := range f.Groups {
		byGroup[group] = &scope{group: group, level: int(group.GetLevel())}
		all = append(all, byGroup[group])
	}
	slices.SortStableFunc(offers, func(a, b Share) int { return b.free - a.free })
	for _, offer := range offers {
		own := byGroup[offer.Node.Group]
		if own == nil {
			own = &scope{level: 1}
			all = append(all, own)
		}
		around := []*scope{own, whole}
		for group := own.group; group != nil && group.Parent != nil; group = group.Parent {
			around = append(around, byGroup[group.Parent])
		}
		b, isNew := own.own, own.own == nil
		if isNew {
			b = new(block)
			own.own = b
		}
		if offer.Node.State == yang.ComputeStateFault {
			b.faulty = append(b.faulty, offer)
		} else {
			b.serving = append(b.serving, offer)
		}
		for _, s := range around {
			if s.free += offer.free; isNew {
				s.blocks = append(s.blocks, b)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b *scope) int { return a.level - b.level })
	return append(all, whole)
}

func search(f *fabric.Fabric, offers []Share, wanted int) (best Placement, found bool) {
	inFault := func(s Share) bool { return s.Node.State == yang.ComputeStateFault }
	if healthy := slices.DeleteFunc(slices.Clone(offers), inFault); surplus(healthy, wanted) >= 0 {
		offers = healthy // No best answer has the others, and they multiply the picks.
	}
	var bestRank []int
	for _, s := range scopes(f, offers) {
		if s.free < wanted || (found && slices.Compare(bestRank[:2], []int{0, s.level}) < 0) {
			continue
		}
		candidate, c := cheapest(contenders(s.blocks, wanted), wanted)
		candidate.Within = s.group
		rank := []int{int(c / perFault), s.level, candidate.Blocks, len(candidate.Shares), surplus(candidate.Shares, wanted), s.free}
		if !found || slices.Compare(rank, bestRank) < 0 {
			best, bestRank, found = candidate, rank, true
		}
	}
	return best, found
}

func surplus(shares []Share, wanted int) int {
	for _, share := range shares {
		wanted -= share.free
	}
	return -wanted
}

// cheapest solves a knapsack over blocks that together have enough. It settles
// what each half of them is to give, and goes on within the halves, so that it
// needs no table of blocks by amounts (Hirschberg's method).
func cheapest(blocks []*block, wanted int) (Placement, cost) {
	if wanted == 0 {
		return Placement{}, 0
	}
	if len(blocks) == 1 {
		best, least := pick{}, impossible
		blocks[0].picks(wanted, func(p pick, gives int) {
			if gives >= wanted && p.cost() < least {
				best, least = p, p.cost()
			}
		})
		return Placement{Shares: blocks[0].take(best, wanted), Blocks: 1}, least
	}
	front, back := blocks[:len(blocks)/2], blocks[len(blocks)/2:]
	frontCosts, backCosts := costs(front, wanted), costs(back, wanted)
	fromFront, least := 0, impossible
	for n, c := range frontCosts {
		if rest := wanted - n; rest < len(backCosts) && c+backCosts[rest] <= least {
			fromFront, least = n, c+backCosts[rest]
		}
	}
	a, _ := cheapest(front, fromFront)
	b, _ := cheapest(back, wanted-fromFront)
	return Placement{Shares: append(a.Shares, b.Shares...), Blocks: a.Blocks + b.Blocks}, least
}

// costs returns, for each n up to what is wanted or there, the cost of at least n.
func costs(blocks []*block, wanted int) []cost {
	least, next := []cost{0}, []cost(nil)
	for _, b := range blocks {
		next = append(next[:0], least...)
		b.picks(wanted, func(p pick, gives int) {
			for len(next) <= min(wanted, len(least)-1+gives) {
				next = append(next, impossible)
			}
			price := p.cost()
			for n, c := range least {
				to := min(wanted, n+gives)
				next[to] = min(next[to], c+price)
			}
		})
		for n := len(next) - 1; n > 0; n-- {
			next[n-1] = min(next[n-1], next[n])
		}
		least, next = next, least
	}
	return least
}

// take returns a pick's shares. Where they finish the job, the last gives way to
// the smallest that also would, to leave large nodes whole.
func (b *block) take(p pick, wanted int) []Share {
	taken, spare := slices.Concat(b.faulty[:p.faulty], b.serving[:p.serving]), b.serving[p.serving:]
	if p.serving == 0 {
		spare = b.faulty[p.faulty:]
	}
	last := &taken[len(taken)-1]
	needed := last.free - surplus(taken, wanted)
	for _, share := range spare {
		if share.free >= needed && share.free < last.free {
			*last = share
		}
	}
	return taken
}

// contenders leaves out the blocks that are like so many others that no cheapest
// answer needs them all, which keeps the search small on a regular fabric.
func contenders(blocks []*block, wanted int) (kept []*block) {
	enough := map[string]int{}
	for _, b := range blocks {
		var sizes []int
		gives := 0
		for _, share := range b.serving {
			sizes, gives = append(sizes, share.free), gives+share.free
		}
		if like := fmt.Sprint(sizes); len(b.faulty) > 0 || enough[like] < wanted {
			kept, enough[like] = append(kept, b), enough[like]+gives
		}
	}
	return kept
}
