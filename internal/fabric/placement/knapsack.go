package placement

import (
	"encoding/binary"
	"math"
	"slices"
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

func (c cost) faults() int { return int(c / perFault) }

// A pick is the use of a block's largest so many serving and faulty nodes.
type pick struct {
	serving, faulty int
	gives           int
}

func (p pick) cost() cost {
	return cost(p.faulty)*perFault + perBlock + cost(p.serving+p.faulty)*perNode
}

// picks calls each with every pick that could be best.
func (b *block) picks(wanted int, each func(pick)) {
	// The serving nodes that any pick has, and so many faulty ones.
	base := pick{serving: b.needed, gives: totalFree(b.serving[:b.needed])}
	for {
		if base.gives > 0 {
			each(base)
		}
		for p := base; p.serving < len(b.serving) && p.gives < wanted; {
			p.gives += b.serving[p.serving].free
			p.serving++
			each(p)
		}

		if base.faulty == len(b.faulty) {
			return
		}
		base.gives += b.faulty[base.faulty].free
		base.faulty++
	}
}

// cheapest solves a knapsack over blocks that together have enough. It settles
// what each half of them is to give, and goes on within the halves, so that it
// needs no table of blocks by amounts (Hirschberg's method).
func cheapest(blocks []*block, wanted int) (Placement, cost) {
	switch {
	case wanted == 0:
		return Placement{}, 0
	case len(blocks) == 1:
		return blocks[0].cheapest(wanted)
	}

	front, back := blocks[:len(blocks)/2], blocks[len(blocks)/2:]
	frontCosts, backCosts := costs(front, wanted), costs(back, wanted)

	fromFront, least := 0, impossible
	for n, frontCost := range frontCosts {
		if rest := wanted - n; rest < len(backCosts) && frontCost+backCosts[rest] <= least {
			fromFront, least = n, frontCost+backCosts[rest]
		}
	}

	a, _ := cheapest(front, fromFront)
	b, _ := cheapest(back, wanted-fromFront)
	return Placement{Shares: append(a.Shares, b.Shares...), Blocks: a.Blocks + b.Blocks}, least
}

func (b *block) cheapest(wanted int) (Placement, cost) {
	best, least := pick{}, impossible
	b.picks(wanted, func(p pick) {
		if p.gives >= wanted && p.cost() < least {
			best, least = p, p.cost()
		}
	})

	return Placement{Shares: b.take(best, wanted), Blocks: 1}, least
}

// costs returns, for each n up to what is wanted or there, the cost of at least n.
func costs(blocks []*block, wanted int) []cost {
	most := 0
	for _, b := range blocks {
		most = min(most+b.free, wanted)
	}

	// without is the table for the blocks so far, and with that for one more.
	without, with := make([]cost, 1, most+1), make([]cost, 0, most+1)

	for _, b := range blocks {
		with = append(with[:0], without...)
		b.picks(wanted, func(p pick) {
			for len(with) <= min(wanted, len(without)-1+p.gives) {
				with = append(with, impossible)
			}

			price := p.cost()
			for n, before := range without {
				sum := min(wanted, n+p.gives)
				with[sum] = min(with[sum], before+price)
			}
		})

		// What gives more also gives less.
		for n := len(with) - 1; n > 0; n-- {
			with[n-1] = min(with[n-1], with[n])
		}
		without, with = with, without
	}
	return without
}

// take returns the shares of a pick that gives enough. The last gives way to the
// smallest that would also do, to leave large nodes whole.
func (b *block) take(p pick, wanted int) []*Share {
	taken := slices.Concat(b.faulty[:p.faulty], b.serving[:p.serving])
	spare := b.serving[p.serving:]
	if p.serving == 0 {
		spare = b.faulty[p.faulty:]
	}

	last := len(taken) - 1
	needed := taken[last].free - (p.gives - wanted)
	for _, share := range spare {
		if share.free >= needed && share.free < taken[last].free {
			taken[last] = share
		}
	}
	return taken
}

// contenders leaves out the blocks that no cheapest answer needs, which keeps the search small.
func contenders(blocks []*block, wanted int) (kept []*block) {
	if len(blocks) == 1 {
		return blocks
	}
	if !slices.ContainsFunc(blocks, func(b *block) bool { return len(b.faulty) > 0 || b.needed > 0 }) {
		return amongFewest(blocks, wanted)
	}

	// Of those that are alike, it needs no more than have enough.
	keptFree := map[string]int{} // By the sizes of a block's serving nodes.
	for _, b := range blocks {
		var sizes []byte
		for _, share := range b.serving {
			sizes = binary.AppendVarint(sizes, int64(share.free))
		}

		if alike := string(sizes); len(b.faulty) > 0 || keptFree[alike] < wanted {
			kept = append(kept, b)
			keptFree[alike] += totalFree(b.serving)
		}
	}
	return kept
}

// amongFewest is contenders where no node is faulty. An answer then has as few blocks as the
// largest take, leaves no more of them unused than those would, and needs none that so many outdo.
func amongFewest(blocks []*block, wanted int) (kept []*block) {
	largestFirst := slices.Clone(blocks)
	slices.SortStableFunc(largestFirst, func(a, b *block) int { return b.free - a.free })

	fewest, spare := 0, -wanted
	for ; spare < 0 && fewest < len(blocks); fewest++ {
		spare += largestFirst[fewest].free
	}

	for _, b := range largestFirst {
		if b.free < largestFirst[fewest-1].free-spare {
			break
		}

		better := 0
		for i := 0; i < len(kept) && better < fewest; i++ {
			if kept[i].outdoes(b) {
				better++
			}
		}
		if better < fewest {
			tight := new(*b)
			tight.needAllBut(spare)
			kept = append(kept, tight)
		}
	}
	return kept
}

// outdoes reports whether a block gives at least as much as another, with any number of serving nodes.
func (b *block) outdoes(other *block) bool {
	lead := 0
	for i, share := range other.serving {
		if i < len(b.serving) {
			lead += b.serving[i].free
		}
		if lead -= share.free; lead < 0 {
			return false
		}
	}
	return true
}
