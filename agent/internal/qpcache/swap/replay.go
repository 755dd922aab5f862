package swap

import (
	"container/heap"
	"math"
)

// MaxReplay is the longest trace that a Replay takes. The optimum needs 8 bytes
// for each access.
const MaxReplay = 1 << 28

// A Replay runs the policy on a simulated NIC, beside LRU and the optimum.
type Replay struct {
	policy *Policy
	nic    *NIC
	trace  []QP
}

// A Result compares three ways of managing a cache on one trace.
type Result struct {
	Accesses int
	Capacity int
	LRU      Cost
	Policy   Cost
	// Optimum knows the future and moves the fewest contexts possible, one to an exchange.
	Optimum Cost
}

// NewReplay starts with an empty cache.
func NewReplay(capacity int) *Replay {
	return &Replay{policy: NewPolicy(capacity), nic: NewNIC(capacity)}
}

// Len returns the number of accesses so far.
func (r *Replay) Len() int { return len(r.trace) }

// Add serves the next access. The policy sees nothing of those that follow.
func (r *Replay) Add(a Access) {
	if s := r.policy.Observe(a); s != nil {
		r.nic.Apply(s)
	}
	r.nic.Use(a.QP)
	r.trace = append(r.trace, a.QP)
}

// Result reports the policy's cost as the NIC counted it.
func (r *Replay) Result() Result {
	_, lru := r.policy.Cost()
	fewest := optimum(r.trace, r.nic.capacity)
	return Result{
		Accesses: len(r.trace),
		Capacity: r.nic.capacity,
		LRU:      lru,
		Policy:   r.nic.Cost(),
		Optimum:  Cost{Exchanges: fewest, Moved: fewest},
	}
}

// optimum returns the misses of Belady's rule: evict what is needed last.
func optimum(trace []QP, capacity int) (misses uint64) {
	const never = math.MaxInt32
	nextUse := make([]int32, len(trace))
	entries := map[QP]*futureEntry{}
	for i := len(trace) - 1; i >= 0; i-- {
		e := entries[trace[i]]
		if e == nil {
			e = &futureEntry{nextUse: never, index: -1}
			entries[trace[i]] = e
		}
		nextUse[i], e.nextUse = e.nextUse, int32(i)
	}

	var cache future
	for i, qp := range trace {
		e := entries[qp]
		e.nextUse = nextUse[i]
		if e.index >= 0 {
			heap.Fix(&cache, e.index)
			continue
		}

		misses++
		if len(cache) == capacity {
			heap.Pop(&cache)
		}
		heap.Push(&cache, e)
	}
	return misses
}

type futureEntry struct {
	nextUse int32
	index   int // in the heap, or -1
}

// A future is a heap of cached contexts, with the one needed last on top.
type future []*futureEntry

func (f *future) Len() int           { return len(*f) }
func (f *future) Less(i, j int) bool { return (*f)[i].nextUse > (*f)[j].nextUse }

func (f *future) Swap(i, j int) {
	h := *f
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (f *future) Push(x any) {
	e, _ := x.(*futureEntry)
	e.index = len(*f)
	*f = append(*f, e)
}

func (f *future) Pop() any {
	e := (*f)[len(*f)-1]
	e.index, *f = -1, (*f)[:len(*f)-1]
	return e
}
