package swap

import (
	"fmt"
	"iter"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// cycle goes round some QPs in one order that their numbers do not give away.
func cycle(rng *rand.Rand, job, qps, laps int) (trace []Access) {
	name, order := fmt.Sprint("job", job), rng.Perm(qps)
	for i := range qps * laps {
		trace = append(trace, access(name, QP(job<<20+order[i%qps])))
	}
	return trace
}

// interleave mixes traces at random, keeping the order of each, so that they end together.
func interleave(rng *rand.Rand, traces ...[]Access) (mixed []Access) {
	var draws []int
	for i, trace := range traces {
		draws = append(draws, slices.Repeat([]int{i}, len(trace))...)
	}
	rng.Shuffle(len(draws), func(i, j int) { draws[i], draws[j] = draws[j], draws[i] })

	for _, i := range draws {
		mixed, traces[i] = append(mixed, traces[i][0]), traces[i][1:]
	}
	return mixed
}

func changed(trace iter.Seq[Access], change func(Access) Access) (result []Access) {
	for a := range trace {
		result = append(result, change(a))
	}
	return result
}

func unnamed(a Access) Access { return access("trainer", a.QP) }

// turnsOf cuts a rotation where its service changes.
func turnsOf(w workload) (turns [][]Access) {
	for a := range w.rotation() {
		if len(turns) == 0 || turns[len(turns)-1][0].Service != a.Service {
			turns = append(turns, nil)
		}
		turns[len(turns)-1] = append(turns[len(turns)-1], a)
	}
	return turns
}

// training holds the kinds of traffic that training jobs make. The workload's
// services have a quarter of the cache each, on average.
var training = map[string]func(rng *rand.Rand, w workload, capacity int) []Access{
	"all-to-all, just too many": func(rng *rand.Rand, w workload, capacity int) []Access {
		return cycle(rng, 0, capacity+1, w.rounds)
	},
	"all-to-all": func(rng *rand.Rand, w workload, capacity int) []Access {
		return cycle(rng, 0, capacity+1+rng.IntN(capacity), w.rounds)
	},
	"three rings": func(rng *rand.Rand, w workload, capacity int) []Access {
		var rings [][]Access
		for job := range 3 {
			rings = append(rings, cycle(rng, job, capacity*2/5+rng.IntN(capacity/2), w.rounds))
		}
		return interleave(rng, rings...)
	},
	"phases": func(_ *rand.Rand, w workload, _ int) []Access { return changed(w.rotation(), unnamed) },
	"phases in any order": func(rng *rand.Rand, w workload, _ int) []Access {
		turns := turnsOf(w)
		rng.Shuffle(len(turns), func(i, j int) { turns[i], turns[j] = turns[j], turns[i] })
		return changed(slices.Values(slices.Concat(turns...)), unnamed)
	},
	"overlapping turns": func(rng *rand.Rand, w workload, _ int) (trace []Access) {
		const overlap = 32
		for _, turn := range turnsOf(w) {
			tail := max(len(trace)-overlap, 0)
			trace = append(append(trace[:tail], interleave(rng, trace[tail:], turn[:overlap])...), turn[overlap:]...)
		}
		return trace
	},
	"beside storage": func(rng *rand.Rand, w workload, capacity int) []Access {
		turns, qps := slices.Collect(w.rotation()), capacity/32+rng.IntN(capacity/4)
		storage := make([]Access, len(turns)/4)
		for i := range storage {
			storage[i] = access("storage", QP(1<<20+rng.IntN(qps)))
		}
		return interleave(rng, turns, storage)
	},
	"two rotations": func(rng *rand.Rand, w workload, _ int) []Access {
		w.services /= 2
		other := w
		other.seed += 1000
		return interleave(rng, slices.Collect(w.rotation()), changed(other.rotation(), func(a Access) Access {
			return access("other-"+a.Service, 1<<20+a.QP)
		}))
	},
}

func TestTrainingTraffic(t *testing.T) {
	for name, traffic := range training {
		t.Run(name, func(t *testing.T) {
			for seed, capacity := range []int{200, 256, 512} {
				w := workload{seed: uint64(seed), services: 12, qps: capacity / 4, rounds: 40}
				r := replay(capacity, slices.Values(traffic(rand.New(rand.NewPCG(w.seed, 4)), w, capacity)))
				if gain, moved := ratio(r.LRU.Exchanges, r.Policy.Exchanges), ratio(r.Policy.Moved, r.LRU.Moved); gain < 12 || moved > 1.05 {
					t.Errorf("%.1f times fewer exchanges than LRU and %.2f times its contexts, want 12 and 1.05: %+v", gain, moved, r)
				}
			}
		})
	}
}

// BenchmarkGain gives the manual's table: the worst of five seeds for each kind of traffic.
func BenchmarkGain(b *testing.B) {
	const capacity = 512
	kinds := maps.Clone(training)
	for name, faults := range map[string]workload{
		"rotation": {}, "strays": {noise: 0.01}, "skips": {skip: 0.15}, "new order": {reorder: true},
		"all three": {noise: 0.01, skip: 0.15, reorder: true},
	} {
		kinds[name] = func(_ *rand.Rand, w workload, _ int) []Access {
			w.noise, w.skip, w.reorder = faults.noise, faults.skip, faults.reorder
			return slices.Collect(w.rotation())
		}
	}

	for _, name := range slices.Sorted(maps.Keys(kinds)) {
		b.Run(name, func(b *testing.B) {
			gain, ofLRU, ofOptimum := math.Inf(1), 0.0, 0.0
			for seed := range uint64(5) {
				w := workload{seed: 100 + seed, services: 12, qps: capacity / 4, rounds: 100}
				r := replay(capacity, slices.Values(kinds[name](rand.New(rand.NewPCG(w.seed, 4)), w, capacity)))
				gain = min(gain, ratio(r.LRU.Exchanges, r.Policy.Exchanges))
				ofLRU, ofOptimum = max(ofLRU, ratio(r.Policy.Moved, r.LRU.Moved)), max(ofOptimum, ratio(r.Policy.Moved, r.Optimum.Moved))
			}
			b.ReportMetric(gain, "gain")
			b.ReportMetric(ofLRU, "moved/lru")
			b.ReportMetric(ofOptimum, "moved/optimum")
		})
	}
}
