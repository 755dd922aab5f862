package scale

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/testbed/internal/measured"
	"github.com/rackvane/rackvane/yang"
)

// BenchmarkPulledCable times the way from a cable's two agents, through a collector and
// a controller, to a subscriber who sees the finding.
func BenchmarkPulledCable(b *testing.B) {
	const pulls = 1000
	var firstCPU float64
	for _, nodes := range []int{1000, 10_000} {
		b.Run(fmt.Sprint("nodes=", nodes), func(b *testing.B) {
			var delays []time.Duration
			var cpu float64
			for b.Loop() {
				delays, cpu = pullCables(b, nodes, pulls)
			}

			slices.Sort(delays)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(delays[pulls/2].Seconds()*1e3, "p50-ms")
			b.ReportMetric(delays[pulls*99/100].Seconds()*1e3, "p99-ms")
			b.ReportMetric(cpu*1e6, "change-cpu-us")
			if firstCPU == 0 {
				firstCPU = cpu
			} else {
				b.ReportMetric(cpu/firstCPU, "x-change")
			}
		})
	}
}

func TestAPulledCableIsOneFindingAtTheController(t *testing.T) { pullCables(t, 2*rackSize, 5) }

// pullCables pulls and plugs one cable after another. It returns how long each finding
// took, and the CPU seconds that both roles spend on a pull or a plug, less those of rest.
func pullCables(t testing.TB, nodes, pulls int) (delays []time.Duration, cpu float64) {
	identity := fixture.Certificates(t)(user)
	simulated := eightRails.agents(t, identity, nodes)

	var roles []*measured.Process
	start := func(role string, own measured.Settings) (address string) {
		address = testenv.FreeAddress(t)
		settings := measured.Settings{"tls": measured.TLS(identity), "users": []measured.Settings{{"name": user}}, "gnmi": measured.Settings{"listen": address}}
		maps.Copy(settings, own)
		roles = append(roles, measured.Start(t, measured.Role(t, role, settings)))
		return address
	}
	domain := start("collector", simulated.settings)
	await := follow(t, start("controller", measured.Settings{"domains": []measured.Settings{{"name": "d0", "address": domain}}}), identity)

	findings := yang.TableFor[*yang.TopologyFinding]()
	healthy := func(s *mib.Snapshot) bool {
		return int(mib.Get(s, &yang.TopologyTotals{}).GetLinks()) == simulated.links && s.Len(findings) == 0
	}
	await(healthy)

	var idle float64
	for _, role := range roles {
		defer role.Stop()
		if _, timed := t.(*testing.B); timed {
			_, rate := settle(role)
			idle += rate
		}
	}
	spent := func() float64 { return roles[0].CPUSeconds() + roles[1].CPUSeconds() }

	before, began := spent(), time.Now()
	for turn := range pulls {
		// The first leaf of a rack and its even hosts are served by this process.
		leaf := turn % (nodes / rackSize) * rackSize
		slot := eightRails.Rails + 2*(turn%((rackSize-eightRails.Rails)/2))
		host := node{design: eightRails, place: leaf + slot}

		pulled := time.Now()
		plugHost, plugLeaf := pull(simulated.stores[host.place], "eth0"), pull(simulated.stores[leaf], fmt.Sprint("swp", slot))
		await(func(s *mib.Snapshot) bool {
			found := slices.Collect(mib.All[*yang.TopologyFinding](s))
			return len(found) == 1 && found[0].GetKind() == "lost-cable" && found[0].GetNode() == *host.id()
		})
		delays = append(delays, time.Since(pulled))

		plugHost()
		plugLeaf()
		await(healthy)
	}
	return delays, (spent() - before - idle*time.Since(began).Seconds()) / float64(2*pulls)
}

// pull has an agent tell that a port has lost carrier and its neighbour.
func pull(agent *mib.Store, name string) (plug func()) {
	tree := agent.Snapshot(mib.Self)
	agent.Update(func(txn *mib.Txn) {
		for remote := range mib.All[*yang.ComputeRemote](tree) {
			if remote.GetLocalPort() == name {
				port := *mib.Get(tree, &yang.ComputePort{Index: remote.LocalPortIndex})
				port.Up = new(false)
				txn.Put(&port)
				txn.Delete(remote)
			}
		}
	})
	return func() { agent.Publish(mib.Self, tree) }
}
