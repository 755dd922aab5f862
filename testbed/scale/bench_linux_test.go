// Package scale measures how the cost of a collector and of a controller grows
// with the number of simulated nodes:
//
//	go test ./testbed/scale -run '^$' -bench . -benchtime 1x
package scale

import (
	"context"
	"fmt"
	"maps"
	"math"
	"net"
	"testing"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/internal/wire/gnmiwire"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/testbed/internal/measured"
	"github.com/rackvane/rackvane/yang"
)

const user = "operator"

type simulation func(t testing.TB, identity rackvane.TLS, nodes int) targets

// flawed is the fabric of a collector's benchmark, which has findings.
var flawed = design{Rails: 8, Flawed: true}

// BenchmarkCollector gives each node a TLS connection of its own.
func BenchmarkCollector(b *testing.B) { compare(b, "collector", flawed.agents, 1000, 10_000) }

func BenchmarkController(b *testing.B) { compare(b, "controller", twoRails.domains, 10_000, 100_000) }

// The benchmarks wait for exact sums, so this also checks the roles.
func TestBothRolesFollowTheSimulations(t *testing.T) {
	t.Run("collector", func(t *testing.T) { measure(t, "collector", flawed.agents, rackSize, 10) })
	t.Run("controller", func(t *testing.T) { measure(t, "controller", twoRails.domains, 10*rackSize, 10) })
}

// compare reports each size's cost, and its ratios to the first's.
func compare(b *testing.B, role string, simulate simulation, sizes ...int) {
	const changes = 10_000
	var first *cost
	for _, nodes := range sizes {
		b.Run(fmt.Sprint("nodes=", nodes), func(b *testing.B) {
			var got cost
			for b.Loop() {
				got = measure(b, role, simulate, nodes, changes)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(got.start, "start-cpu-s")
			b.ReportMetric(got.idle*100, "idle-%-of-a-core")
			b.ReportMetric(got.change*1e6, "change-cpu-us")
			b.ReportMetric(got.counters, "counters-cpu-s")
			b.ReportMetric(got.peakMiB, "peak-MiB")
			if first == nil {
				first = &got
				return
			}
			b.ReportMetric(got.start/first.start, "x-start")
			b.ReportMetric(got.change/first.change, "x-change")
			b.ReportMetric(got.peakMiB/first.peakMiB, "x-peak")
		})
	}
}

// A cost is in the role's own CPU seconds: from its start until it has settled
// with the whole fabric, for a second of rest, for a change, less that of rest, and for
// a new sample of every port's counters.
type cost struct{ start, idle, change, counters, peakMiB float64 }

// measure makes each change when the last has reached a subscriber, so that none
// is coalesced with another.
func measure(t testing.TB, role string, simulate simulation, nodes, changes int) (got cost) {
	_, timed := t.(*testing.B)
	identity := fixture.Certificates(t)(user)
	simulated := simulate(t, identity, nodes)
	address := testenv.FreeAddress(t)
	settings := measured.Settings{
		"tls": measured.TLS(identity), "users": []measured.Settings{{"name": user}}, "gnmi": measured.Settings{"listen": address},
		"snmp": measured.Settings{"notify": []measured.Settings{{"address": trapSink(t), "community": "lab"}}},
	}
	maps.Copy(settings, simulated.settings)
	process := measured.Start(t, measured.Role(t, role, settings))
	defer process.Stop()

	await, free := follow(t, address, identity), uint64(simulated.hosts*gpus*100)
	complete := func(s *mib.Snapshot) bool {
		totals := mib.Get(s, &yang.TopologyTotals{})
		return int(totals.GetLinks()) == simulated.links && totals.GetGraphicsFree() == free &&
			mib.Get(s, &yang.TopologyRail{Name: new("eth0")}).GetGraphicsFree() == free
	}
	await(complete)
	await(func(s *mib.Snapshot) bool { return s.Len(yang.TableFor[*yang.TopologyFinding]()) >= simulated.findings })
	if timed {
		got.start, got.idle = settle(process)
	}
	before, began := process.CPUSeconds(), time.Now()
	for turn := range changes {
		simulated.takeGPU(turn)
		free--
		await(complete)
	}
	got.change = (process.CPUSeconds() - before - got.idle*time.Since(began).Seconds()) / float64(changes)

	if simulated.resample != nil && timed {
		before = process.CPUSeconds()
		simulated.resample()
		after, _ := settle(process)
		got.counters = after - before
	}

	got.peakMiB = process.PeakMiB()
	return got
}

// settle waits for what is left of the start, such as the history, to end: until
// two periods cost alike. It returns the CPU time before them, and their rate.
func settle(process *measured.Process) (start, idle float64) {
	const period = gnmiwire.PingAfter // With any other, the pings would fall in some periods and not in others.

	start = process.CPUSeconds()
	time.Sleep(period)
	for {
		middle := process.CPUSeconds()
		time.Sleep(period)
		first, second := middle-start, process.CPUSeconds()-middle
		if math.Abs(first-second) <= 0.1*second+0.03 {
			return start, second / period.Seconds()
		}
		start = middle
	}
}

// trapSink returns an address whose datagrams nobody reads.
func trapSink(t testing.TB) string {
	socket, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = socket.Close() })
	return socket.LocalAddr().String()
}

// follow subscribes to a role's sums and findings. The result waits until they satisfy ok.
func follow(t testing.TB, address string, identity rackvane.TLS) func(ok func(*mib.Snapshot) bool) {
	var store mib.Store
	query := southbound.Query{Tables: []*yang.Table{
		yang.TableFor[*yang.TopologyTotals](), yang.TableFor[*yang.TopologyRail](), yang.TableFor[*yang.TopologyFinding](),
	}}
	supervisor, err := southbound.NewSupervisor(southbound.Config{TLS: identity, Log: quiet}, &store, query)
	if err == nil {
		err = supervisor.SetTargets([]rackvane.Target{{Address: address}})
	}
	if err != nil {
		t.Fatal(err)
	}
	fixture.Run(t, supervisor.Run)
	watcher := store.Watch(address)
	return func(ok func(*mib.Snapshot) bool) {
		for !ok(store.Snapshot(address)) {
			ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
			news := watcher.Next(ctx)
			cancel()
			if news == nil {
				t.Fatalf("the totals stay at %s", fixture.Describe(mib.Get(store.Snapshot(address), &yang.TopologyTotals{})))
			}
		}
	}
}
