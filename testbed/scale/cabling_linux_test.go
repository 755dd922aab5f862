package scale

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/fabric/cabling"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/testbed/internal/measured"
	"github.com/rackvane/rackvane/yang"
)

// hallSize keeps a spine's cables as many in a fabric of any size.
const hallSize = 10_000

// A works is halls of two rails whose leaves a collector reads, with a controller above it.
// The collector has the first cabling as its plan, so each new cable leaves a finding.
type works struct {
	racks []*rack
	roles [2]*measured.Process
	await func(func(*mib.Snapshot) bool)
	hosts int
	links int
	// pause follows each change.
	pause time.Duration
}

// A rack has its leaves' agents, and the ports that have been added to each.
type rack struct {
	first  node
	leaves []*mib.Store
	ports  uint32
}

// plug has a leaf hear a node on a new port.
func (r *rack) plug(rail int, peer node, peerPort string) {
	r.ports++
	index := 100 + r.ports
	c := cable{port: fmt.Sprint("swp", index), peerPort: peerPort, peer: peer}
	r.leaves[rail].Update(func(txn *mib.Txn) {
		txn.Put(r.first.at(r.first.place+rail).port(index, c))
		txn.Put(c.remote(index))
	})
}

// host returns a different one in each round.
func (r *rack) host(round int) node {
	return r.first.at(r.first.place + r.first.Rails + round%(rackSize-r.first.Rails))
}

// A job is one kind of work on the cables. Each round goes once through the racks.
type job struct {
	name string
	// changes is how many do makes. It waits for each.
	changes int
	do      func(w *works, r *rack, round int)
}

var jobs = []job{
	{name: "pulled-or-plugged", changes: 2, do: func(w *works, r *rack, round int) {
		plug := pull(r.leaves[0], fmt.Sprint("swp", r.host(round).place%rackSize))
		w.expect(0, -1)
		plug()
		w.expect(0, +1)
	}},
	{name: "moved", changes: 2, do: func(w *works, r *rack, round int) {
		pull(r.leaves[0], fmt.Sprint("swp", r.host(round).place%rackSize))
		w.expect(0, -1)
		r.plug(0, r.host(round), "eth0")
		w.expect(0, +1)
	}},
	{name: "new-cable", changes: 1, do: func(w *works, r *rack, round int) {
		r.plug(1, r.host(round), "eth2")
		w.expect(0, +1)
	}},
	{name: "new-host", changes: 2, do: func(w *works, r *rack, round int) {
		host := r.host(round)
		host.domain += 100
		r.plug(0, host, "eth0")
		w.expect(+1, +1)
		r.plug(1, host, "eth1")
		w.expect(0, +1)
	}},
	// Only one rack in three gets more, so that the others do not fall short.
	{name: "further-uplink", changes: 1, do: func(w *works, r *rack, _ int) {
		r = w.racks[(r.first.domain*hallSize+r.first.place)/rackSize/3*3]
		r.plug(0, r.first.at(-1), fmt.Sprint("swp", r.first.place, "s", r.ports))
		w.expect(0, +1)
	}},
}

// expect waits until the controller has so many more hosts and links, and its shape has the hosts.
func (w *works) expect(hosts, links int) {
	w.hosts, w.links = w.hosts+hosts, w.links+links
	w.await(func(s *mib.Snapshot) bool {
		return int(mib.Get(s, &yang.TopologyTotals{}).GetLinks()) == w.links && int(mib.Get(s, &yang.TopologyRail{Name: new("eth0")}).GetNodes()) == w.hosts
	})
	time.Sleep(w.pause)
}

func startWorks(t testing.TB, nodes int) *works {
	identity := fixture.Certificates(t)(user)
	w := new(works)
	w.hosts, w.links = twoRails.sums(nodes)

	var (
		list []measured.Settings
		plan []cabling.Cable
	)
	for place := 0; place < nodes; place += rackSize {
		r := &rack{first: node{design: twoRails, domain: place / hallSize, place: place % hallSize}}
		for rail := range twoRails.Rails {
			leaf := r.first.at(r.first.place + rail)
			address, store := serve(t, "agent", identity, leaf.agentTree())
			list, r.leaves = append(list, measured.Settings{"address": address}), append(r.leaves, store)

			for c := range leaf.cables() {
				plan = append(plan, cabling.Cable{A: cabling.End{Node: *leaf.name(), Port: c.port}, B: cabling.End{Node: *c.peer.name(), Port: c.peerPort}})
			}
		}
		w.racks = append(w.racks, r)
	}

	planFile := filepath.Join(t.TempDir(), "plan.dot")
	if err := os.WriteFile(planFile, cabling.Write(plan), 0o600); err != nil {
		t.Fatal(err)
	}

	var collector, controller string
	w.roles[0], collector = startRole(t, "collector", identity, measured.Settings{"domain": "d0", "targets": list, "cabling": measured.Settings{"plan": planFile}})
	w.roles[1], controller = startRole(t, "controller", identity, measured.Settings{"domains": []measured.Settings{{"name": "d0", "address": collector}}})
	w.await = follow(t, controller, identity)
	w.expect(0, 0)
	return w
}

func startRole(t testing.TB, role string, identity rackvane.TLS, own measured.Settings) (_ *measured.Process, address string) {
	address = testenv.FreeAddress(t)
	settings := measured.Settings{"tls": measured.TLS(identity), "users": []measured.Settings{{"name": user}}, "gnmi": measured.Settings{"listen": address}}
	maps.Copy(settings, own)
	return measured.Start(t, measured.Role(t, role, settings)), address
}

func (w *works) run(j job, changes int) {
	for turn := range changes / j.changes {
		// The step is a prime, so that the turns are spread over all halls.
		j.do(w, w.racks[turn*37%len(w.racks)], turn/len(w.racks))
	}
}

func TestTheShapeFollowsWorkOnTheCables(t *testing.T) {
	w := startWorks(t, 3*rackSize)
	for _, j := range jobs {
		w.run(j, 4)
	}
}

// BenchmarkRecabling gives all the CPU time that each role spends on a change of each kind,
// less that of rest. The changes lie so far apart that none shares its work with another.
func BenchmarkRecabling(b *testing.B) {
	const changes, rest = 600, 5 * time.Second

	first := map[string]float64{}
	for _, nodes := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint("nodes=", nodes), func(b *testing.B) {
			w := startWorks(b, nodes)
			w.pause = 40 * time.Millisecond

			var idle [len(w.roles)]float64
			for i, role := range w.roles {
				defer role.Stop()
				_, idle[i] = settle(role)
			}

			for _, j := range jobs {
				b.Run(j.name, func(b *testing.B) {
					before, began := [...]float64{w.roles[0].CPUSeconds(), w.roles[1].CPUSeconds()}, time.Now()
					for b.Loop() {
						w.run(j, changes)
						time.Sleep(rest) // For what runs in the background.
					}

					b.ReportMetric(0, "ns/op")
					for i, role := range []string{"collector", "controller"} {
						cpu := (w.roles[i].CPUSeconds() - before[i] - idle[i]*time.Since(began).Seconds()) / changes
						b.ReportMetric(cpu*1e3, role+"-cpu-ms")
						if key := j.name + role; first[key] == 0 {
							first[key] = cpu
						} else {
							b.ReportMetric(cpu/first[key], "x-"+role)
						}
					}
				})
			}
		})
	}
}
