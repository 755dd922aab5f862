package scale

import (
	"fmt"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/testbed/internal/measured"
	"github.com/rackvane/rackvane/yang"
)

var questions = []struct{ name, route string }{
	{name: "place-64", route: "place?gpus=64"},
	{name: "place-4096", route: "place?gpus=4096"},
	{name: "impact-leaf", route: "impact?node=" + *node{}.name()},
	{name: "impact-spine", route: "impact?node=" + *node{place: -1}.name()},
}

// A desk is a collector of hosts with 8 GPUs and 8 rails, which it knows by their leaves.
// One cable is lost, as some always is.
type desk struct {
	*measured.Process
	t      testing.TB
	api    string
	leaves map[int]*mib.Store // By place.
	await  func(func(*mib.Snapshot) bool)

	nodes, links int
	free         uint64
	plug         func() // Nil unless a second cable is out.
}

func startDesk(t testing.TB, nodes int) *desk {
	identity := fixture.Certificates(t)(user)
	hosts, links := eightRails.sums(nodes)
	d := &desk{t: t, leaves: map[int]*mib.Store{}, nodes: nodes, links: links, free: uint64(hosts * gpus * 100)}

	var list []measured.Settings
	for place := range nodes {
		if n := (node{design: eightRails, place: place}); !n.isHost() {
			address, store := serve(t, "agent", identity, n.agentTree())
			list, d.leaves[place] = append(list, measured.Settings{"address": address}), store
		}
	}

	var address string
	d.api = testenv.FreeAddress(t)
	d.Process, address = startRole(t, "collector", identity, measured.Settings{"domain": "d0", "targets": list, "http": measured.Settings{"listen": d.api}})
	d.await = follow(t, address, identity)
	d.catchUp()

	pull(d.leaves[1], fmt.Sprint("swp", rackSize-1))
	d.links--
	d.catchUp()
	return d
}

func (d *desk) catchUp() {
	d.await(func(s *mib.Snapshot) bool {
		return int(mib.Get(s, &yang.TopologyTotals{}).GetLinks()) == d.links && mib.Get(s, &yang.TopologyRail{Name: new("eth0")}).GetGraphicsFree() == d.free
	})
}

// load has the leaves of a rack hear that one of its hosts has another number of GPUs free.
func (d *desk) load(turn int) {
	first := turn % (d.nodes / rackSize) * rackSize
	port := fmt.Sprint("swp", eightRails.Rails+turn%(rackSize-eightRails.Rails-1))
	for rail := range eightRails.Rails {
		for remote := range mib.All[*yang.ComputeRemote](d.leaves[first+rail].Snapshot(mib.Self)) {
			if remote.GetLocalPort() != port {
				continue
			}

			row := *remote
			row.GraphicsRemaining = new((remote.GetGraphicsRemaining() + 100*uint32(1+turn%gpus)) % (100 * (gpus + 1)))
			d.leaves[first+rail].Update(func(txn *mib.Txn) { txn.Put(&row) })
			if rail == 0 {
				d.free += uint64(*row.GraphicsRemaining) - uint64(*remote.GraphicsRemaining)
			}
		}
	}
	d.catchUp()
}

// recable pulls a cable, or plugs it in again.
func (d *desk) recable(int) {
	if d.plug == nil {
		d.plug, d.links = pull(d.leaves[2], fmt.Sprint("swp", rackSize-2)), d.links-1
	} else {
		d.plug()
		d.plug, d.links = nil, d.links+1
	}
	d.catchUp()
}

func (d *desk) ask(route string) {
	request, err := http.NewRequestWithContext(d.t.Context(), http.MethodGet, "http://"+d.api+"/api/v1/"+route, nil)
	if err != nil {
		d.t.Fatal(err)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		d.t.Fatal(err)
	}
	defer response.Body.Close()

	if body, err := io.ReadAll(response.Body); err != nil || response.StatusCode != http.StatusOK {
		d.t.Fatalf("%s: %s, %v: %.300s", route, response.Status, err, body)
	}
}

func TestQuestionsAreAnsweredBetweenChanges(t *testing.T) {
	d := startDesk(t, 2*rackSize)
	for _, change := range []func(int){d.load, d.recable, d.recable} {
		change(0)
		d.ask(questions[0].route)
		d.ask(questions[2].route)
	}
}

// BenchmarkQuestions gives a collector's CPU time for a question to its JSON API, together
// with the change that comes before each, and less that of rest.
func BenchmarkQuestions(b *testing.B) {
	const times = 100 // Enough for several collections of garbage.

	d := startDesk(b, 10_000)
	defer d.Stop()
	_, idle := settle(d.Process)

	for _, after := range []struct {
		name   string
		change func(turn int)
	}{{name: "load", change: d.load}, {name: "cable", change: d.recable}} {
		for i, q := range questions {
			b.Run(q.name+"/after="+after.name, func(b *testing.B) {
				d.ask(q.route)
				before, began := d.CPUSeconds(), time.Now()
				for b.Loop() {
					for turn := range times {
						after.change(i*times + turn)
						d.ask(q.route)
					}
				}

				b.ReportMetric(0, "ns/op")
				b.ReportMetric((d.CPUSeconds()-before-idle*time.Since(began).Seconds())/times*1e3, "cpu-ms")
			})
		}
	}
}
