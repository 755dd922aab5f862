package infiniband_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/internal/testenv/ibdump"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/testbed/internal/measured"
	"github.com/rackvane/rackvane/yang"
)

type cost struct {
	cpuSeconds, peakMiB float64
	// Of reading the same dump again.
	againSeconds float64
	rowsWritten  int
}

// BenchmarkSubnet runs the real collector on a dump of 704 switches and 12,160 cables,
// on about ten times that, and on 12,000 cables with 6,000 hosts of one adapter each,
// until it has judged the whole fabric.
func BenchmarkSubnet(b *testing.B) {
	var first *cost
	for _, design := range []ibdump.Design{
		{Pods: 10, Racks: 13, Hosts: 10, Rails: 4, Spines: 12, Cores: 6},
		{Pods: 100, Racks: 13, Hosts: 10, Rails: 4, Spines: 12, Cores: 6},
		{Pods: 10, Racks: 50, Hosts: 12, Rails: 1, Spines: 10, Cores: 10},
	} {
		cables := design.Pods * (design.Racks*design.Rails*(design.Hosts+design.Spines) + design.Spines*design.Cores)

		b.Run(fmt.Sprint("cables=", cables), func(b *testing.B) {
			var got cost
			for b.Loop() {
				got = measure(b, design.Build().Full(), cables)
			}

			b.ReportMetric(0, "ns/op")
			b.ReportMetric(got.cpuSeconds, "cpu-s")
			b.ReportMetric(got.peakMiB, "peak-MiB")
			b.ReportMetric(got.againSeconds, "again-cpu-s")
			b.ReportMetric(float64(got.rowsWritten), "again-rows")
			if first == nil {
				first = &got
				return
			}
			b.ReportMetric(got.cpuSeconds/first.cpuSeconds, "x-cpu")
			b.ReportMetric(got.peakMiB/first.peakMiB, "x-peak")
		})
	}
}

func measure(b *testing.B, dump string, cables int) (c cost) {
	identity, address, path := fixture.Certificates(b)("all"), testenv.FreeAddress(b), newFile(b, dump)
	process := measured.Start(b, measured.Role(b, "collector", measured.Settings{
		"tls": measured.TLS(identity), "gnmi": measured.Settings{"listen": address}, "users": []measured.Settings{{"name": "all"}},
		"targets": []measured.Settings{{"protocol": "infiniband", "name": "compute", "file": path}},
	}))
	defer process.Stop()

	client, err := southbound.NewClient(southbound.Config{TLS: identity}, rackvane.Target{Address: address})
	if err != nil {
		b.Fatal(err)
	}
	defer client.Close()

	testenv.Within(b, 5*time.Minute, func() error { return isJudged(b.Context(), client, cables) })
	c.cpuSeconds, c.peakMiB = awaitRest(process, 0), process.PeakMiB()

	fetch := func() *mib.Snapshot {
		tree, err := client.Fetch(b.Context(), southbound.Query{Node: "compute"})
		if err != nil {
			b.Fatal(err)
		}
		return tree
	}

	step := mib.Delta{Before: fetch()}
	rested := awaitRest(process, 0)
	write(b, path, dump)
	c.againSeconds = awaitRest(process, rested) - rested

	step.After = fetch()
	for table := range step.Tables() {
		for range step.Rows(table) {
			c.rowsWritten++
		}
	}
	return c
}

func isJudged(ctx context.Context, client *southbound.Client, cables int) error {
	tables := []*yang.Table{yang.TableFor[*yang.TopologyTotals](), yang.TableFor[*yang.TopologyHealth]()}
	s, err := client.Fetch(ctx, southbound.Query{Tables: tables})
	if err != nil {
		return err
	}

	links, health := mib.Get(s, &yang.TopologyTotals{}).GetLinks(), mib.Get(s, &yang.TopologyHealth{})
	if int(links) != cables || health.GetWarning()+health.GetCritical() > 0 {
		return fmt.Errorf("%d links, %s", links, fixture.Describe(health))
	}
	return nil
}

// awaitRest returns a process's CPU time, once that has passed a mark and rises no more.
func awaitRest(process *measured.Process, mark float64) float64 {
	const idle = 0.02
	for last := 0.0; ; time.Sleep(2 * time.Second) {
		now := process.CPUSeconds()
		if now > mark+idle && now-last < idle {
			return now
		}
		last = now
	}
}
