package swap

import (
	"iter"
	"math/rand/v2"
	"slices"
	"strconv"
)

// A workload describes a synthetic trace.
type workload struct {
	seed                  uint64
	services, qps, rounds int
	noise, skip           float64
	reorder               bool
}

// sizes draws each service's number of QPs, within half of the mean.
func (w workload) sizes() []int {
	rng := rand.New(rand.NewPCG(w.seed, 1))
	sizes := make([]int, w.services)
	for i := range sizes {
		sizes[i] = w.qps/2 + rng.IntN(w.qps+1)
	}
	return sizes
}

func access(service string, qp QP) Access { return Access{Service: service, QP: qp} }

func names(n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = "s" + strconv.Itoa(i)
	}
	return names
}

// rotation gives services turns of three shuffled passes over their QPs. Numbers
// are 1,000 apart, so larger sets overlap, and strays come under the name and
// among the numbers of the hundredth service.
func (w workload) rotation() iter.Seq[Access] {
	return func(yield func(Access) bool) {
		rng := rand.New(rand.NewPCG(w.seed, 2))
		order, sizes, names := rng.Perm(w.services), w.sizes(), names(w.services)
		for lap := range w.rounds {
			if w.reorder && lap == w.rounds/2 {
				order = rng.Perm(w.services)
			}
			for _, s := range order {
				if rng.Float64() < w.skip {
					continue
				}
				for _, qp := range slices.Concat(rng.Perm(sizes[s]), rng.Perm(sizes[s]), rng.Perm(sizes[s])) {
					if !yield(access(names[s], QP(s*1000+qp))) ||
						rng.Float64() < w.noise && !yield(access("s99", QP(99000+rng.IntN(5000)))) {
						return
					}
				}
			}
		}
	}
}

// independent draws each access afresh, with the given weight for each rank.
func (w workload) independent(weight func(rank int) float64) iter.Seq[Access] {
	return func(yield func(Access) bool) {
		rng := rand.New(rand.NewPCG(w.seed, 3))
		names, cumulative, sum := names(w.services), make([]float64, w.services*w.qps), 0.0
		for i := range cumulative {
			sum += weight(i + 1)
			cumulative[i] = sum
		}
		for range len(cumulative) * w.rounds {
			qp, _ := slices.BinarySearch(cumulative, rng.Float64()*sum)
			if !yield(access(names[qp%w.services], QP(qp))) {
				return
			}
		}
	}
}

func (w workload) zipf() iter.Seq[Access] {
	return w.independent(func(rank int) float64 { return 1 / float64(rank) })
}

func (w workload) uniform() iter.Seq[Access] {
	return w.independent(func(int) float64 { return 1 })
}

func replay(capacity int, traces ...iter.Seq[Access]) Result {
	r := NewReplay(capacity)
	for _, trace := range traces {
		for a := range trace {
			r.Add(a)
		}
	}
	return r.Result()
}

func ratio(a, b uint64) float64 { return float64(a) / float64(b) }
