package swap

import (
	"iter"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	_ "github.com/rackvane/rackvane/internal/testenv/fixture" // seeds rapid
)

func TestRotation(t *testing.T) {
	for name, tt := range map[string]struct {
		workload
		capacity int
	}{
		"plain":               {workload{services: 12, qps: 64, rounds: 30}, 256},
		"noise":               {workload{services: 6, qps: 64, rounds: 100, noise: 0.01}, 128},
		"skip":                {workload{services: 8, qps: 64, rounds: 60, skip: 0.15}, 192},
		"reorder":             {workload{services: 8, qps: 64, rounds: 40, reorder: true}, 256},
		"all at once":         {workload{services: 6, qps: 80, rounds: 100, noise: 0.01, skip: 0.15, reorder: true}, 160},
		"sets above a batch":  {workload{services: 3, qps: 600, rounds: 20}, 1024},
		"a set fills the NIC": {workload{services: 4, qps: 96, rounds: 100, noise: 0.01}, 0},
		"overlapping sets":    {workload{services: 3, qps: 1400, rounds: 18}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tt.seed = uint64(len(name))
			r := replay(max(tt.capacity, slices.Max(tt.sizes())), tt.rotation())
			if got := ratio(r.LRU.Exchanges, r.Policy.Exchanges); got < 15 {
				t.Errorf("%.1f times fewer exchanges than LRU, want 15: %+v", got, r)
			}
			if got := ratio(r.Policy.Moved, r.Optimum.Moved); got < 1 || got > 1.15 {
				t.Errorf("moved %.3f times the optimum, want 1 to 1.15: %+v", got, r)
			}
		})
	}
}

// The optimum knows which turns will be missed. With the sets only just over
// the capacity that is worth more than 15%, so the yardstick here is a policy
// that is told the true order and sets, but not the future.
func TestSkippedTurnsCostNoMoreThanTheyMust(t *testing.T) {
	for _, services := range []int{4, 5, 8} {
		w := workload{seed: 37, services: services, qps: 64, rounds: 100, skip: 0.15}
		order, sizes := rand.New(rand.NewPCG(w.seed, 2)).Perm(services), w.sizes()
		capacity, held, total, informed, last := services*44, make([]int, services), 0, uint64(0), -1
		for a := range w.rotation() {
			s := int(a.QP / 1000)
			if s == last {
				continue
			}
			informed += uint64(sizes[s] - held[s])
			total, held[s], last = total+sizes[s]-held[s], sizes[s], s
			for i := slices.Index(order, s) + services - 1; total > capacity; i-- {
				out := min(total-capacity, held[order[i%services]])
				held[order[i%services]] -= out
				total -= out
			}
		}
		if got := ratio(replay(capacity, w.rotation()).Policy.Moved, informed); got > 1.04 {
			t.Errorf("%d services: moved %.3f times what an informed policy does", services, got)
		}
	}
}

func TestStandsAsideWithoutSchedule(t *testing.T) {
	for _, services := range []int{1, 2, 3, 12, 40} {
		w := workload{seed: 1, services: services, qps: 128, rounds: 20}
		for _, r := range []Result{replay(services*40, w.zipf()), replay(services*100, w.zipf()), replay(services*40, w.uniform())} {
			if r.Policy != r.LRU {
				t.Errorf("%d services: %+v, want LRU's cost", services, r)
			}
		}
	}
}

// Turns whose sets never repeat look like a schedule, but loading them is waste.
func TestStandsAsideWhereSwappingLoses(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	names := names(6)
	r := replay(256, func(yield func(Access) bool) {
		for turn := range 1500 {
			for range 60 {
				yield(access(names[turn%6], QP(turn%6*1000+rng.IntN(900))))
			}
		}
	})
	if got := ratio(r.Policy.Moved, r.LRU.Moved); got > 1.05 {
		t.Errorf("moved %.3f times what LRU does: %+v", got, r)
	}
}

func TestLearnsAgain(t *testing.T) {
	before := workload{seed: 1, services: 10, qps: 64, rounds: 5}
	after := workload{seed: 2, services: 5, qps: 100, rounds: 20}
	p := NewPolicy(200)
	for _, trace := range []iter.Seq[Access]{before.rotation(), before.zipf(), after.rotation()} {
		for a := range trace {
			p.Observe(a)
		}
	}
	start, _ := p.Cost()
	var want []string
	after.rounds = 1
	var next Swap
	for a := range after.rotation() {
		if !slices.Contains(want, a.Service) {
			want, next = append(want, a.Service), p.Next()
		}
		if s := p.Observe(a); s != nil {
			got := Swap{Service: s.Service, Load: slices.Sorted(slices.Values(s.Load)), Evict: slices.Sorted(slices.Values(s.Evict))}
			if diff := cmp.Diff(next, got); diff != "" {
				t.Errorf("the swap differs from the one announced:\n%s", diff)
			}
		}
	}
	if end, _ := p.Cost(); end.Exchanges-start.Exchanges > 5 {
		t.Errorf("a lap of 5 turns took %d exchanges", end.Exchanges-start.Exchanges)
	}
	var got []string
	for _, set := range p.Schedule(100) {
		got = append(got, set.Service)
		if s, _ := strconv.Atoi(set.Service[1:]); s >= 5 || len(set.Numbers) != after.sizes()[s] {
			t.Fatalf("%s has %d QPs; the sizes are %v", set.Service, len(set.Numbers), after.sizes())
		}
	}
	first := slices.Index(got, want[0])
	got = slices.Concat(got[first:], got[:first])
	if !slices.Equal(got, want) {
		t.Errorf("order %v, want %v", got, want)
	}
}

func TestDisabledPolicyOnlyLearns(t *testing.T) {
	p := NewPolicy(128)
	p.Enable(false)
	for a := range (workload{services: 5, qps: 64, rounds: 3}).rotation() {
		if s := p.Observe(a); s != nil {
			t.Fatalf("swapped while disabled: %+v", s)
		}
	}
	if swapping, shadow := p.Cost(); swapping != shadow || len(p.Schedule(9)) != 5 {
		t.Errorf("cost %v against %v, with %d sets", swapping, shadow, len(p.Schedule(9)))
	}
}

func TestMemoryIsBounded(t *testing.T) {
	p := NewPolicy(16)
	for turn := range maxServices + 500 {
		name := strconv.Itoa(turn)
		for i := range 40 {
			p.Observe(access(name, QP(turn*40+i)))
		}
	}
	if len(p.services) > maxServices || p.sets > maxSets || p.contexts.size > maxSets*16+16 {
		t.Errorf("remembers %d services and %d contexts", len(p.services), p.contexts.size)
	}
}

// Whatever the traffic, the policy's picture of the NIC stays true, a swap
// makes exactly the room that it needs, and nothing beats the optimum.
func TestMirrorsTheNIC(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := NewReplay(rapid.IntRange(1, 48).Draw(t, "capacity"))
		rng := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		names := append(names(rapid.IntRange(1, 12).Draw(t, "services")), "")
		spacing, size := rng.IntN(30), 1+rng.IntN(40)
		for range 60 {
			r.policy.Enable(rng.IntN(10) > 0)
			s := rng.IntN(len(names))
			for range rng.IntN(1 + rng.IntN(2)*80) {
				r.Add(access(names[s], QP(s*spacing+rng.IntN(size))))
			}
			r.Add(access(names[s], QP(rng.IntN(400))))
			r.policy.Next()
		}
		for _, e := range r.policy.contexts.entries {
			qp, c := e.qp, e.value
			if c == nil {
				continue
			}
			if held := r.nic.index.get(qp) != 0; held != c.resident() || !held && c.members == nil {
				t.Fatalf("QP %d: held %t, thought %t, in a set %t", qp, held, c.resident(), c.members != nil)
			}
		}
		got := r.Result()
		if thought, _ := r.policy.Cost(); thought != got.Policy || got.Optimum.Moved > min(got.Policy.Moved, got.LRU.Moved) {
			t.Fatalf("%+v, while the policy counted %+v", got, thought)
		}
	})
}

func TestTableIsAMap(t *testing.T) {
	var got table[int]
	want, rng := map[QP]int{}, rand.New(rand.NewPCG(1, 1))
	for i := 1; i < 50_000; i++ {
		qp := QP(rng.IntN(1+i/20)) << (rng.IntN(3) * 10)
		switch {
		case got.get(qp) != want[qp] || got.size != len(want):
			t.Fatalf("QP %d is %d among %d, want %d among %d", qp, got.get(qp), got.size, want[qp], len(want))
		case want[qp] == 0:
			got.add(qp, i)
			want[qp] = i
		default:
			got.remove(qp)
			delete(want, qp)
		}
	}
}

// The page string and its answers for three frames are the textbook's.
func TestBaselines(t *testing.T) {
	r := NewReplay(3)
	for _, qp := range []QP{7, 0, 1, 2, 0, 3, 0, 4, 2, 3, 0, 3, 2, 1, 2, 0, 1, 7, 0, 1} {
		r.Add(access("a", qp))
	}
	if got := r.Result(); got.LRU != (Cost{12, 12}) || got.Optimum != (Cost{9, 9}) {
		t.Errorf("got %+v, want 12 misses for LRU and 9 for the optimum", got)
	}
}

func TestBatchesAreLimited(t *testing.T) {
	var s Swap
	for qp := range QP(2*MaxBatch + 1) {
		s.Load = append(s.Load, qp)
	}
	nic := NewNIC(1024)
	nic.Apply(&s)
	nic.Apply(&s)
	if got := nic.Cost(); got != (Cost{3, 513}) {
		t.Errorf("513 contexts cost %+v, want 3 exchanges", got)
	}
}
