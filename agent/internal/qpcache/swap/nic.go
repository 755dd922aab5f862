package swap

// A NIC is a simulated context cache. Left alone it is plain LRU, so it also
// serves as the shadow and the baseline that swapping is compared with.
type NIC struct {
	capacity int
	index    table[int32]
	slots    []slot // a ring by recency; slots[0] is its head and holds no context
	vacant   []int32
	cost     Cost
}

type slot struct {
	qp         QP
	prev, next int32
}

// NewNIC returns an empty cache of at least one context.
func NewNIC(capacity int) *NIC {
	return &NIC{capacity: max(capacity, 1), slots: make([]slot, 1)}
}

// Cost returns what the NIC has fetched so far.
func (n *NIC) Cost() Cost { return n.cost }

// Use serves one access, fetching the context on a miss, and reports a hit.
func (n *NIC) Use(qp QP) bool {
	if i := n.index.get(qp); i != 0 {
		n.unlink(i)
		n.link(i)
		return true
	}
	n.load(qp)
	n.cost.add(1)
	return false
}

func (n *NIC) holds(qp QP) bool { return n.index.get(qp) != 0 }

// Apply carries out a swap. Where the swap makes too little room, the least
// recently used contexts go as well.
func (n *NIC) Apply(s *Swap) {
	for _, qp := range s.Evict {
		if i := n.index.get(qp); i != 0 {
			n.evict(i)
		}
	}

	loaded := 0
	for _, qp := range s.Load {
		if n.index.get(qp) == 0 {
			n.load(qp)
			loaded++
		}
	}
	n.cost.add(loaded)
}

func (n *NIC) load(qp QP) {
	if n.index.size == n.capacity {
		n.evict(n.slots[0].next)
	}

	i := int32(len(n.slots))
	if last := len(n.vacant) - 1; last >= 0 {
		i, n.vacant = n.vacant[last], n.vacant[:last]
	} else {
		n.slots = append(n.slots, slot{})
	}

	n.slots[i].qp = qp
	n.index.add(qp, i)
	n.link(i)
}

func (n *NIC) evict(i int32) {
	n.unlink(i)
	n.index.remove(n.slots[i].qp)
	n.vacant = append(n.vacant, i)
}

func (n *NIC) link(i int32) {
	newest := n.slots[0].prev
	n.slots[i].prev, n.slots[i].next = newest, 0
	n.slots[newest].next, n.slots[0].prev = i, i
}

func (n *NIC) unlink(i int32) {
	s := n.slots[i]
	n.slots[s.prev].next, n.slots[s.next].prev = s.next, s.prev
}
