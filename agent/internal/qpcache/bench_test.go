package qpcache

import (
	"log/slog"
	"math"
	"math/rand/v2"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/agent/internal/qpcache/rdma"
	"github.com/rackvane/rackvane/agent/internal/qpcache/swap"
	"github.com/rackvane/rackvane/mib"
)

const (
	benchCapacity = 1024
	benchSet      = 125
)

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// growth alternates a job on 10,000 QPs with the same on 100,000, and reports
// their ratio. It returns the CPU time that each takes.
func growth(b *testing.B, prepare func(qps int) (job func())) (small, large time.Duration) {
	onFew, onMany := prepare(10_000), prepare(100_000)
	onFew()
	onMany()
	for b.Loop() {
		start := cpuTime()
		for range 10 {
			onFew()
		}
		middle := cpuTime()
		onMany()
		small, large = small+(middle-start)/10, large+cpuTime()-middle
	}
	b.ReportMetric(float64(large)/float64(small), "100k/10k")
	return small / time.Duration(b.N), large / time.Duration(b.N)
}

func serviceNames(qps int) (names []string) {
	for i := range qps / benchSet {
		names = append(names, "s"+strconv.Itoa(i))
	}
	return names
}

// BenchmarkPolicy times the policy, with its shadow and a simulated NIC, on
// three accesses for each QP.
func BenchmarkPolicy(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 1))
	for name, draw := range map[string]func(qps int) []swap.QP{
		"rotation": func(qps int) (lap []swap.QP) {
			for pass := range 3 * qps / benchSet {
				for _, i := range rng.Perm(benchSet) {
					lap = append(lap, swap.QP(pass/3*benchSet+i))
				}
			}
			return lap
		},
		"zipf": func(qps int) (lap []swap.QP) {
			scatter := rng.Perm(qps)
			for range 3 * qps {
				lap = append(lap, swap.QP(scatter[int(math.Pow(float64(qps), rng.Float64()))-1]))
			}
			return lap
		},
	} {
		b.Run(name, func(b *testing.B) {
			small, large := growth(b, func(qps int) func() {
				lap, names := draw(qps), serviceNames(qps)
				policy, nic := swap.NewPolicy(benchCapacity), swap.NewNIC(benchCapacity)
				return func() {
					for _, qp := range lap {
						if plan := policy.Observe(swap.Access{Service: names[qp/benchSet], QP: qp}); plan != nil {
							nic.Apply(plan)
						}
						nic.Use(qp)
					}
				}
			})
			b.ReportMetric(0.03/small.Seconds(), "Maccesses/cpu-s@10k")
			b.ReportMetric(0.3/large.Seconds(), "Maccesses/cpu-s@100k")
		})
	}
}

// BenchmarkSample times all that follows the kernel's listing, with every QP active.
func BenchmarkSample(b *testing.B) {
	_, large := growth(b, func(qps int) func() {
		c, err := New(rackvane.QPCache{Capacity: benchCapacity}, "gpu01", new(mib.Store), slog.New(slog.DiscardHandler))
		if err != nil {
			b.Fatal(err)
		}
		device, names := rdma.Device{Name: "mlx5_0"}, serviceNames(qps)
		for i := range qps {
			device.Pairs = append(device.Pairs, rdma.QP{Number: uint32(i), Service: names[i/benchSet], Packets: uint64(1 + i*7919%1000)})
		}
		c.devices = func() ([]rdma.Device, error) { return []rdma.Device{device}, nil }
		return func() {
			c.sample(b.Context(), time.Second)
			c.publish()
		}
	})
	b.ReportMetric(large.Seconds()*1e3, "cpu-ms@100k")
}
