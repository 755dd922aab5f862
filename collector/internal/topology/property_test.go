package topology

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/rackvane/rackvane"
	"pgregory.net/rapid"

	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/domain/lldpid"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// Few names, so that reports often agree, clash and overlap.
var (
	anyNode         = rapid.SampledFrom([]string{"a", "b", "c", "d", "switch", "02:00:00:00:00:01", "02:00:00:00:00:02"})
	anyPort         = rapid.SampledFrom([]string{"p1", "p2", "P1", "p1.7", "bond0", "2", "", "02:00:00:00:00:01"})
	anyAddress      = rapid.SampledFrom([]*string{nil, nil, new("192.0.2.1"), new("192.0.2.2")})
	anyCapabilities = rapid.SampledFrom([]*uint32{nil, new(uint32(lldpid.Bridge)), new(uint32(lldpid.Station))})
	anyState        = rapid.SampledFrom([]yang.ComputeState{0, yang.ComputeStateForwarding, yang.ComputeStateForwarding, serving, yang.ComputeStateReserved})
	anyAmount       = rapid.Uint32Range(0, 2)
	anyContact      = rapid.SampledFrom([]mib.Contact{fresh, fresh, fresh, silent})
	anyLink         = rapid.Custom(func(t *rapid.T) rackvane.Link {
		return rackvane.Link{A: rackvane.Endpoint{Node: anyNode.Draw(t, "a"), Port: anyPort.Draw(t, "a")}, B: rackvane.Endpoint{Node: anyNode.Draw(t, "b"), Port: anyPort.Draw(t, "b")}}
	})
)

func drawRow(t *rapid.T) yang.Row {
	switch rapid.IntRange(0, 7).Draw(t, "table") {
	case 5:
		port := portRow(anyAmount.Draw(t, "index"), anyPort.Draw(t, "name"), anyPort.Draw(t, "id"))
		port.Mac = new(anyNode.Draw(t, "mac"))
		port.Aggregate = rapid.SampledFrom([]*string{nil, new("bond0")}).Draw(t, "aggregate")
		return port
	case 6:
		return &yang.ComputeMember{Address: new(anyPort.Draw(t, "address")), ChassisId: new(anyNode.Draw(t, "member")), State: anyState.Draw(t, "state")}
	case 7:
		return &yang.ComputeDevice{Name: new(anyPort.Draw(t, "name")), Class: yang.ComputeClassGraphics, Healthy: new(true), Max: new(uint32(100))}
	case 4:
		local := host(anyNode.Draw(t, "id"), anyState.Draw(t, "state"), anyAmount.Draw(t, "free"))
		local.Name = new(anyNode.Draw(t, "name") + rapid.SampledFrom([]string{"", ".east", ".WEST"}).Draw(t, "domain"))
		local.ManagementAddress, local.EnabledCapabilities = anyAddress.Draw(t, "address"), anyCapabilities.Draw(t, "capabilities")
		return local
	}
	remote := withGPUs(hears(anyPort.Draw(t, "local"), anyNode.Draw(t, "chassis"), anyPort.Draw(t, "far")), anyAmount.Draw(t, "free"))
	remote.State, remote.Index = anyState.Draw(t, "state"), new(anyAmount.Draw(t, "index"))
	remote.SystemName = rapid.SampledFrom([]*string{remote.SystemName, remote.SystemName, nil, new("a.east"), new("b")}).Draw(t, "name")
	remote.ManagementAddress, remote.EnabledCapabilities = anyAddress.Draw(t, "address"), anyCapabilities.Draw(t, "capabilities")
	remote.Cdp = onlyIf(anyAmount.Draw(t, "CDP") == 2)
	return remote
}

func drawReport(t *rapid.T, old *mib.Snapshot) *mib.Snapshot {
	if rapid.IntRange(0, 9).Draw(t, "vanish") == 9 {
		return nil
	}
	txn := old.Begin()
	for table := range yang.Tables() {
		for _, row := range old.Rows(table) {
			if rapid.IntRange(0, 3).Draw(t, "delete") == 3 {
				txn.Delete(row)
			}
		}
	}
	for range rapid.IntRange(0, 4).Draw(t, "rows") {
		txn.Put(drawRow(t))
	}
	return txn.Snapshot().WithContact(anyContact.Draw(t, "contact"))
}

// A world keeps the latest reports, from which a graph can be built afresh.
type world struct {
	*bench
	set     func(g *Graph, address, domain string, snapshot *mib.Snapshot)
	reports map[string]*mib.Snapshot
	listed  []rackvane.Link
	shape   *mib.Snapshot
}

func newWorld(set func(*Graph, string, string, *mib.Snapshot)) *world {
	return &world{bench: newBench(), set: set, reports: map[string]*mib.Snapshot{}}
}

func (w *world) report(address string, snapshot *mib.Snapshot) {
	w.reports[address] = snapshot
	w.set(w.Graph, address, address[:1], snapshot)
}

// reshape gives the graph a random shape, as a shaper that lags might.
func (w *world) reshape(t *rapid.T) {
	txn := new(mib.Snapshot).Begin()
	for _, id := range rapid.SliceOfN(anyNode, 0, 4).Draw(t, "positions") {
		txn.Put(&yang.TopologyPosition{Node: &id, Tier: new(anyAmount.Draw(t, "tier"))})
	}
	for link := range mib.All[*yang.TopologyLink](w.published) {
		if rapid.IntRange(0, 3).Draw(t, "management") == 3 {
			txn.Put(&yang.TopologyManagementLink{Id: link.Id})
		}
	}

	shape, own := txn.Snapshot(), w.published.Begin()
	w.Reshape(own, mib.Delta{Before: w.shape, After: shape})
	w.shape, w.published = shape, own.Snapshot()
}

func (w *world) check(t *rapid.T) {
	if rapid.IntRange(0, 2).Draw(t, "reshape") == 2 {
		w.reshape(t)
	}

	rebuilt := newBench()
	rebuilt.published = w.shape
	for address, snapshot := range w.reports {
		w.set(rebuilt.Graph, address, address[:1], snapshot)
	}
	rebuilt.SetListed(w.listed)
	if err := fixture.Same(rebuilt.flush(), w.flush()); err != nil {
		t.Fatal(err)
	}
	if len(w.nodes) != len(rebuilt.nodes) {
		t.Fatalf("%d nodes are held, and %d needed", len(w.nodes), len(rebuilt.nodes))
	}
	if len(w.speakers.first)+len(w.speakers.more) != len(rebuilt.speakers.first)+len(rebuilt.speakers.more) || len(w.leads) != len(rebuilt.leads) || len(w.asides) != len(rebuilt.asides) {
		t.Fatal("an index holds what is not needed")
	}
	checkSegments(t, w.published)
}

// checkSegments holds the segments against plain label propagation over the links.
func checkSegments(t *rapid.T, s *mib.Snapshot) {
	lowest := map[string]string{}
	for n := range mib.All[*yang.TopologyNode](s) {
		if n.Role == yang.NodeRoleSwitch {
			lowest[n.GetId()] = n.GetId()
		}
	}
	for range len(lowest) {
		for l := range mib.All[*yang.TopologyLink](s) {
			if a, b := lowest[l.GetANode()], lowest[l.GetBNode()]; a != "" && b != "" && fabric.CarriesWork(l) {
				lowest[l.GetANode()], lowest[l.GetBNode()] = min(a, b), min(a, b)
			}
		}
	}
	want, got := map[[2]string]uint32{}, map[[2]string]uint32{}
	for l := range mib.All[*yang.TopologyLink](s) {
		for _, ends := range [][2]string{{l.GetANode(), l.GetBNode()}, {l.GetBNode(), l.GetANode()}} {
			if lowest[ends[0]] != "" && fabric.CarriesWork(l) && compute.IsComputeNode(mib.Get(s, &yang.TopologyNode{Id: &ends[1]})) {
				want[[2]string{text.Digest(lowest[ends[0]]), ends[1]}]++
			}
		}
	}
	for row := range mib.All[*yang.TopologyAttachment](s) {
		got[[2]string{row.GetSegment(), row.GetNode()}] = row.GetLinks()
	}
	if !maps.Equal(got, want) {
		t.Fatalf("attachments: got %v, want %v", got, want)
	}
}

func TestIncrementalEqualsRebuilt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		domains := map[string]*world{"east": newWorld((*Graph).SetDevice), "west": newWorld((*Graph).SetDevice)}
		controller := newWorld((*Graph).SetDomain)
		for range rapid.IntRange(1, 40).Draw(t, "steps") {
			name := rapid.SampledFrom(slices.Sorted(maps.Keys(domains))).Draw(t, "domain")
			domain := domains[name]
			for range rapid.IntRange(1, 3).Draw(t, "batch") {
				address := name + anyNode.Draw(t, "target")
				domain.report(address, drawReport(t, domain.reports[address]))
			}
			if w := rapid.SampledFrom([]*world{nil, nil, nil, domain, controller}).Draw(t, "listing"); w != nil {
				w.listed = rapid.SliceOfN(anyLink, 0, 3).Draw(t, "links")
				w.SetListed(w.listed)
			}
			domain.check(t)
			controller.report(name, domain.published.WithContact(anyContact.Draw(t, "contact")))
			controller.check(t)
		}
	})
}

// BenchmarkOneChange changes one host of a leaf-spine fabric.
func BenchmarkOneChange(b *testing.B) {
	for _, change := range []string{"capacity", "cable"} {
		for _, hosts := range []int{1_000, 100_000} {
			b.Run(fmt.Sprintf("%s/hosts=%d", change, hosts), func(b *testing.B) {
				g := newBench()
				tell := func(i int, free uint32, plugged bool) {
					rows := []yang.Row{host(fmt.Sprint("gpu", i), serving, free)}
					if plugged {
						rows = append(rows, hears("eth0", fmt.Sprint("leaf", i/40), fmt.Sprint(i%40)))
					}
					g.tell(fmt.Sprint("gpu", i), fresh, rows...)
				}
				for i := range hosts {
					tell(i, 0, true)
					leaf := fmt.Sprint("leaf", i/40)
					if i%40 == 0 {
						g.tell(leaf, fresh, switchNamed(leaf), hears("up1", "spine1", leaf), hears("up2", "spine2", leaf))
					}
				}
				g.flush()
				for i := 0; b.Loop(); i++ {
					tell(i%hosts*7919%hosts, uint32(i%799+1), change == "capacity" || i/hosts%2 == 1)
					g.flush()
				}
			})
		}
	}
}
