package shape

import (
	"fmt"
	"testing"
	"time"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/cabling"
	"github.com/rackvane/rackvane/internal/fabric/health"
	"github.com/rackvane/rackvane/mib"
)

// BenchmarkChanges times the shape and the inspection under a plan, for each half of a change and its
// undoing. In a collector both rest after their work, so that a benchmark of that would hide a pass.
func BenchmarkChanges(b *testing.B) {
	hall := design{pods: 4, units: 8, hosts: 32, rails: 2, spines: 4, cores: 4, host: "gpu", port: "roce"}

	for _, halls := range []int{10, 100} {
		b.Run(fmt.Sprint("hosts=", halls*hall.pods*hall.units*hall.hosts), func(b *testing.B) {
			p := newPlant(0)
			p.change(func() {
				for i := range halls {
					p.build(fmt.Sprint("h", i, "-"), hall)
				}
			})
			if err := p.shaper.Configure(Config{}); err != nil {
				b.Fatal(err)
			}

			whole := p.own()
			plan := &health.Plan{Cables: cabling.Cables(fabric.ReadBuilt(whole))}
			rounds := health.NewRounds(health.Server{}, noTree)
			rounds.SetPlan(plan)
			rounds.Follow(mib.Delta{After: whole})
			began := time.Now()
			rounds.Inspect()
			b.Log("the inspection's pass took", time.Since(began))

			for _, c := range []struct {
				name string
				work func()
			}{
				{name: "new-cable", work: func() { p.cable("gpu-h1-5", "roce1", "leaf-h1-0-0-1") }},
				{name: "new-host", work: func() { p.addHostLike("gpu-h1-5", "gpu", true) }},
				{name: "further-uplink", work: func() { p.cable("leaf-h1-0-0-1", "up9", "spine-h1-0-1") }},
				{name: "leaf-parted", work: func() { p.pull(p.uplinksOf("leaf-h1-0-0-1")...) }},
			} {
				p.txn = whole.Begin()
				c.work()
				do := mib.Delta{Before: whole, After: p.txn.Snapshot()}

				b.Run(c.name, func(b *testing.B) {
					for b.Loop() {
						for _, d := range []mib.Delta{do, {Before: do.After, After: do.Before}} {
							before := p.own()
							p.change(func() { p.txn.Follow(d) })
							rounds.Follow(mib.Delta{Before: before, After: p.own()})
							rounds.Inspect()
						}
					}
					b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(2*b.N)/1e3, "ms/change")
				})
			}
		})
	}
}
