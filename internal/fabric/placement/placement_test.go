package placement

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A site has two pods of two leaves under one core, and a leaf by itself.
type site struct{ rows []yang.Row }

func newSite() *site {
	s := new(site)
	for name, parent := range map[string]string{"l0": "p0", "l1": "p0", "l2": "p1", "l3": "p1", "l4": "", "p0": "c", "p1": "c", "c": ""} {
		s.rows = append(s.rows, &yang.TopologyGroup{Id: &name, Name: &name, Parent: &parent, Level: new(map[byte]uint32{'l': 1, 'p': 2, 'c': 3}[name[0]])})
	}
	return s
}

func (s *site) add(name, leaf string, gpus int) *yang.TopologyNode {
	node := &yang.TopologyNode{
		Id: &name, Name: &name, State: yang.ComputeStateServing,
		GeneralRemaining: new(uint32(1600)), GraphicsMax: new(uint32(800)), GraphicsRemaining: new(uint32(100*gpus + 50)),
	}
	s.rows = append(s.rows, node, &yang.TopologyPosition{Node: &name, Group: &leaf})
	return node
}

// rank returns a set's nodes in fault, its common level, its blocks and its size.
func rank(nodes []*fabric.Node) []int {
	faults, blocks, holds := 0, map[any]bool{}, map[*fabric.Group]int{}
	for _, n := range nodes {
		if n.State == yang.ComputeStateFault {
			faults++
		}
		if n.Group == nil {
			blocks[n] = true
		}
		for g := n.Group; g != nil; g = g.Parent {
			blocks[n.Group] = true
			holds[g]++
		}
	}
	level := math.MaxInt
	for g, count := range holds {
		if count == len(nodes) {
			level = min(level, int(g.GetLevel()))
		}
	}
	if len(nodes) == 1 {
		level = 1
	}
	return []int{faults, level, len(blocks), len(nodes)}
}

func TestEqualsBruteForce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newSite()
		for i := range rapid.IntRange(4, 10).Draw(t, "hosts") {
			node := s.add(fmt.Sprint("gpu", i), fmt.Sprint("l", rapid.IntRange(0, 5).Draw(t, "leaf")), rapid.IntRange(0, 7).Draw(t, "free"))
			switch rapid.IntRange(0, 9).Draw(t, "trouble") {
			case 6, 7:
				node.State = yang.ComputeStateFault
			case 8:
				node.State = yang.ComputeStateReserved
			case 9:
				node.Stale = new(true)
			}
		}
		snapshot := fixture.Snapshot(s.rows...)
		usable := slices.DeleteFunc(slices.Clone(fabric.Read(snapshot).Nodes), func(n *fabric.Node) bool { return n.GetStale() || n.State == yang.ComputeStateReserved })
		for wanted := 1; wanted < 30; wanted += 2 {
			var best []int
			for set := 1; set < 1<<len(usable); set++ {
				var nodes []*fabric.Node
				free := 0
				for i, n := range usable {
					if set&(1<<i) != 0 {
						nodes, free = append(nodes, n), free+int(n.GetGraphicsRemaining()/100)
					}
				}
				if free >= wanted && (best == nil || slices.Compare(rank(nodes), best) < 0) {
					best = rank(nodes)
				}
			}

			placement, err := place(snapshot, Request{Amount: Amount{GPUs: wanted}})
			if (err != nil) != (best == nil) {
				t.Fatalf("%d: got %v, and the best is %v", wanted, err, best)
			}
			var nodes []*fabric.Node
			taken := 0
			for _, share := range placement.Shares {
				if share.Take[GPUs] == 0 || share.Take[GPUs] > int(share.Node.GetGraphicsRemaining()/100) || share.Node.GetStale() {
					t.Fatalf("%d: takes %v from %s", wanted, share.Take, fixture.Describe(share.Node.TopologyNode))
				}
				nodes, taken = append(nodes, share.Node), taken+share.Take[GPUs]
			}
			if err == nil && (taken != wanted || !slices.Equal(rank(nodes), best)) {
				t.Fatalf("%d: got %d at rank %v, and the best is %v", wanted, taken, rank(nodes), best)
			}
		}
	})
}

func outcome(s *mib.Snapshot, r Request) string {
	placement, err := place(s, r)
	if err != nil {
		return err.Error()
	}
	var shares []string
	for _, share := range placement.Shares {
		shares = append(shares, share.Node.Label()+": "+share.Take.String())
	}
	return fmt.Sprint(shares)
}

func TestRequests(t *testing.T) {
	s := newSite()
	s.add("big", "l0", 7)
	s.add("small", "l0", 3)
	s.add("halves", "l1", 4)
	s.add("kept", "l1", 5).State = yang.ComputeStateReserved
	s.rows = append(s.rows, &yang.TopologyInventory{Node: new("halves"), Class: yang.ComputeClassGraphics, Model: new("NVIDIA H100"), Idle: new(uint32(1))})
	snapshot := fixture.Snapshot(s.rows...)
	for want, r := range map[string]Request{
		"[small: 2 GPUs]": {Amount: Amount{GPUs: 2}},
		"[big: 4 GPUs]":   {Amount: Amount{GPUs: 4}},
		"[halves: 1 GPU]": {Amount: Amount{GPUs: 1}, Model: "h100"},
		"[big: 2 GPUs and 16 CPUs small: 2 GPUs and 16 CPUs]": {Amount: Amount{GPUs: 4, CPUs: 32}},
		"[big: 16 CPUs small: 4 CPUs]":                        {Amount: Amount{CPUs: 20}},
		"cannot place 12 GPUs: 1 GPU short, with 11 whole and free; idle but unusable: 5 on nodes that offer nothing": {Amount: Amount{GPUs: 12}},
		"cannot place 2 GPUs: 1 GPU short, with 1 whole and free; idle but unusable: 10 of other or unknown models, 5 on nodes that offer nothing": {
			Amount: Amount{GPUs: 2}, Model: "H100",
		},
	} {
		if got := outcome(snapshot, r); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestOneModelAndWhatIsShort(t *testing.T) {
	s := newSite()
	for _, host := range [][3]string{{"h1", "l0", "H200"}, {"l", "l0", "L40S"}, {"h2", "l1", "H200"}} {
		s.add(host[0], host[1], 8)
		s.rows = append(s.rows, &yang.TopologyInventory{Node: &host[0], Class: yang.ComputeClassGraphics, Model: &host[2], Idle: new(uint32(8))})
	}
	s.add("unlisted", "l0", 2).GeneralRemaining = new(uint32(10_000))
	snapshot := fixture.Snapshot(s.rows...)

	const others = "; idle but unusable: 8 of other models, which one job is not given together"
	for want, r := range map[string]Request{
		"[h1: 8 GPUs h2: 8 GPUs]":                                             {Amount: Amount{GPUs: 16}},
		"[h1: 8 GPUs h2: 2 GPUs]":                                             {Amount: Amount{GPUs: 10}},
		"[h1: 8 GPUs l: 8 GPUs]":                                              {Amount: Amount{GPUs: 16}, MixModels: true},
		"[h1: 8 GPUs h2: 8 GPUs unlisted: 1 GPU]":                             {Amount: Amount{GPUs: 17}},
		"cannot place 20 GPUs: 2 GPUs short, with 18 whole and free" + others: {Amount: Amount{GPUs: 20}},
		"cannot place 8 GPUs and 200 CPUs: 68 CPUs short, with 132 free beside the 18 idle GPUs" + others: {Amount: Amount{GPUs: 8, CPUs: 200}},
		"cannot place 16 GPUs and 128 CPUs: CPUs are short beside the 18 idle GPUs, of which only 6 have their share on the same node" + others: {
			Amount: Amount{GPUs: 16, CPUs: 128},
		},
	} {
		if got := outcome(snapshot, r); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestIdleDevicesOfAFaultyNodeThatOffersNothing(t *testing.T) {
	s := newSite()
	node := s.add("broken", "l0", 0)
	node.State, node.GraphicsRemaining = yang.ComputeStateFault, new(uint32)
	s.rows = append(s.rows, &yang.TopologyInventory{Node: node.Id, Class: yang.ComputeClassGraphics, Idle: new(uint32(7))})
	if got, want := outcome(fixture.Snapshot(s.rows...), Request{Amount: Amount{GPUs: 1}}), "cannot place 1 GPU: 1 GPU short, with 0 whole and free"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

// BenchmarkPlaceHalf takes half of what 10,000 nodes have free, some being in fault.
func BenchmarkPlaceHalf(b *testing.B) {
	for _, perLeaf := range []int{1, 10_000} {
		s := new(site)
		for i := range 10_000 {
			leaf := fmt.Sprint("leaf", i/perLeaf)
			s.rows = append(s.rows, &yang.TopologyGroup{Id: &leaf, Level: new(uint32(1))})
			node := s.add(fmt.Sprint("gpu", i), leaf, i%9)
			if i%100 == 0 {
				node.State = yang.ComputeStateFault
			}
		}
		snapshot := fixture.Snapshot(s.rows...)
		b.Run(fmt.Sprint("hosts-per-leaf=", perLeaf), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := place(snapshot, Request{Amount: Amount{GPUs: 20_000}}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func place(s *mib.Snapshot, r Request) (Placement, error) { return Place(s, fabric.Known(s), r) }

func BenchmarkPlace(b *testing.B) {
	s := new(site)
	for i := range 10_000 {
		leaf := fmt.Sprint("leaf", i/32)
		s.rows = append(s.rows, &yang.TopologyGroup{Id: &leaf, Level: new(uint32(1))})
		s.add(fmt.Sprint("gpu", i), leaf, i*i/7%9)
	}
	snapshot := fixture.Snapshot(s.rows...)
	for b.Loop() {
		if _, err := place(snapshot, Request{Amount: Amount{GPUs: 4096}}); err != nil {
			b.Fatal(err)
		}
	}
}

// Every other host has a finding, and the healthy ones do not have enough.
func BenchmarkPlaceAmongFindings(b *testing.B) {
	for _, perLeaf := range []int{32, 1000} {
		s := new(site)
		for i := range 4000 {
			leaf := fmt.Sprint("leaf", i/perLeaf)
			node := s.add(fmt.Sprint("gpu", i), leaf, 1+i%7)
			s.rows = append(s.rows,
				&yang.TopologyGroup{Id: &leaf, Level: new(uint32(1))},
				&yang.TopologyFinding{Id: node.Id, Kind: new("slow-link"), Node: node.Id, Own: new(i%2 == 0)},
			)
		}

		snapshot := fixture.Snapshot(s.rows...)
		b.Run(fmt.Sprint("hosts-per-leaf=", perLeaf), func(b *testing.B) {
			for b.Loop() {
				if _, err := place(snapshot, Request{Amount: Amount{GPUs: 10_000}}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
