package cabling

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

var sites = flag.Uint64("sites", 30, "how many random fabrics a tracker is tried on")

// A follower keeps what a tracker has told.
type follower struct {
	*Tracker
	s     *mib.Snapshot
	atlas *fabric.Atlas // Nil while the next check must be whole.
	told  map[Subject]string
}

func (f *follower) follow(s *mib.Snapshot) (update Update, err error) {
	d := mib.Delta{Before: f.s, After: s}
	if f.s = s; f.atlas == nil {
		f.atlas, f.told = fabric.NewAtlas(s), map[Subject]string{}
		update, err = f.Check(s, fabric.ReadBuilt(s))
	} else {
		f.atlas.Follow(d)
		f.Follow(d)
		update, err = f.Recheck(f.atlas, changedIn(d, f.atlas))
	}

	if err != nil {
		f.atlas = nil
	}
	for _, subject := range update.Outdated {
		delete(f.told, subject)
	}
	for subject, difference := range update.Differences {
		f.told[subject] = inWords(difference)
	}
	for subject, absence := range update.Absences {
		f.told[subject] = fmt.Sprint(absence)
	}
	return update, err
}

func changedIn(d mib.Delta, atlas *fabric.Atlas) (ids []string) {
	for before, after := range mib.Changes[*yang.TopologyBuiltNode](d) {
		id := cmp.Or(after, before).GetId()
		ids = append(ids, id)
		if before == nil || after == nil {
			ids = append(ids, atlas.Neighbors(id)...)
		}
	}
	for before, after := range mib.Changes[*yang.TopologyBuiltLink](d) {
		ids = append(ids, before.GetANode(), before.GetBNode(), after.GetANode(), after.GetBNode())
	}
	for before, after := range mib.Changes[*yang.TopologySetAside](d) {
		ids = append(ids, before.GetNode(), after.GetNode())
	}
	return ids
}

func inWords(f Finding) string { return fmt.Sprint(f.Verdict, f.Planned, f.Found, f.Note) }

// checked returns what a follower should have been told.
func checked(built *fabric.Fabric, plan []Cable, plannedNodes bool) (told []string, err error) {
	report, err := Check(built, plan, plannedNodes)

	absent := map[string]int{}
	for _, f := range report.Findings {
		if f.Verdict != Unverified {
			told = append(told, inWords(f))
		}
		if f.Verdict != Missing {
			continue
		}

		for _, end := range []End{f.Planned.A, f.Planned.B} {
			if built.Directory().Matches(end.Node) == nil {
				absent[end.Node]++
			}
		}
	}

	for name, missing := range absent {
		told = append(told, fmt.Sprint(Absence{Name: name, Missing: missing}))
	}
	slices.Sort(told)
	return told, err
}

// A yard is a fabric with all that makes a plan hard to hold against it.
type yard struct {
	*rand.Rand
	*mib.Txn
	nodes int
	built []*yang.TopologyBuiltLink
}

func (y *yard) either(choices ...string) string { return choices[y.IntN(len(choices))] }

func idOf(node int) string { return fmt.Sprintf("02:00:00:00:00:%02x", node) }

func (y *yard) node(i int) *yang.TopologyBuiltNode {
	return &yang.TopologyBuiltNode{Id: new(idOf(i)), Name: new(fmt.Sprint("n", i)), Source: yang.NodeSourceSelf}
}

// build returns a plan of most cables, and of some that are not there.
func (y *yard) build() (plan []Cable) {
	y.Put(&yang.TopologyMemory{})
	for i := range y.nodes {
		y.Put(y.node(i))
	}

	ports := make([]int, y.nodes)
	end := func(node int) (port string, planned End) {
		ports[node]++
		port = fmt.Sprint("Ethernet", ports[node])
		return port, End{
			Node: y.either(fmt.Sprint("n", node), fmt.Sprint("n", node), fmt.Sprintf("N%d.example.net", node), fmt.Sprintf("0200.0000.00%02x", node)),
			Port: y.either(port, port, fmt.Sprint("et", ports[node])),
		}
	}

	for i := range 3 * y.nodes / 2 {
		a, b := y.IntN(y.nodes), y.IntN(y.nodes)
		aPort, plannedA := end(a)
		bPort, plannedB := end(b)
		y.built = append(y.built, &yang.TopologyBuiltLink{Id: new(fmt.Sprint(i)), ANode: new(idOf(a)), APort: &aPort, BNode: new(idOf(b)), BPort: &bPort})

		if y.IntN(8) > 0 {
			y.Put(y.built[i])
		}
		for range []int{0, 1, 1, 1, 1, 1, 1, 2}[y.IntN(8)] {
			plan = append(plan, Cable{A: plannedA, B: plannedB, line: i})
		}
	}
	return plan
}

func (y *yard) work() {
	i, link, other := y.IntN(y.nodes), *y.built[y.IntN(len(y.built))], y.built[y.IntN(len(y.built))]
	node := y.node(i)

	switch y.IntN(12) {
	case 0:
		y.Delete(node)
	case 1:
		node.Name = new(y.either("", "", "localhost", fmt.Sprint("n", y.IntN(y.nodes), y.either(".example.net", ".example.org")), idOf(y.IntN(y.nodes))))
		node.Source = yang.NodeSourceNeighbor
		fallthrough
	case 2, 3:
		y.Put(node)
	case 4:
		y.Delete(&link)
	case 5:
		y.Put(&yang.TopologySetAside{Id: new(y.either("1", "2")), Node: link.ANode, Port: link.APort, Reason: yang.AsideReasonUndecided})
	case 6:
		link.Id, link.Confidence = new(y.either("a", "b", "c", "d")), yang.LinkConfidenceShared
		link.BNode = node.Id
		y.Put(&link)
	case 7:
		link.BNode, link.BPort = other.BNode, other.BPort
		link.Confidence = []yang.LinkConfidence{0, 0, yang.LinkConfidenceDisputed, yang.LinkConfidenceShared}[y.IntN(4)]
		y.Put(&link)
	case 8:
		link.BPort, link.BDoubt = new(y.either("bond0", "port7", "et1", "Et2")), []yang.PortDoubt{0, yang.PortDoubtAggregate, yang.PortDoubtUnnamed}[y.IntN(3)]
		link.BSpellings = new(y.either("Ethernet1", "Ethernet9"))
		fallthrough
	default:
		y.Put(&link)
	}
}

func TestATrackerTellsWhatACheckWould(t *testing.T) {
	rechecks := 0
	for seed := range *sites {
		y := &yard{Rand: rand.New(rand.NewPCG(seed, 0)), Txn: new(mib.Snapshot).Begin(), nodes: 6 + int(seed%5)*6}
		plan, plannedNodes := y.build(), seed%2 == 0
		f := &follower{Tracker: NewTracker(plan, plannedNodes)}

		for turn := range 40 {
			before := y.Snapshot()
			for range 1 + y.IntN(2) {
				y.work()
			}
			if f.atlas != nil {
				rechecks++
			}

			want, refusal := checked(fabric.ReadBuilt(y.Snapshot()), plan, plannedNodes)
			_, err := f.follow(y.Snapshot())
			if got := slices.Sorted(maps.Values(f.told)); (err != nil) != (refusal != nil) || err == nil && !slices.Equal(got, want) {
				t.Fatalf("seed %d, turn %d: got %v and\n%q\nwant %v and\n%q", seed, turn, err, got, refusal, want)
			}
			if err != nil {
				y.Txn = before.Begin()
			}
		}
	}

	if rechecks < 30*int(*sites) {
		t.Errorf("only %d checks were not whole", rechecks)
	}
}

func TestATrackerLeavesFarDifferencesAlone(t *testing.T) {
	const leaves = 50

	// Each leaf has an uplink as planned, a host that is missing, and one that is not planned.
	txn := new(mib.Snapshot).Begin()
	cable := func(a, aPort, b, bPort string) {
		txn.Put(&yang.TopologyBuiltNode{Id: &a, Name: &a})
		txn.Put(&yang.TopologyBuiltNode{Id: &b, Name: &b})
		txn.Put(&yang.TopologyBuiltLink{Id: new(a + b), ANode: &a, APort: &aPort, BNode: &b, BPort: &bPort})
	}

	var plan []Cable
	txn.Put(&yang.TopologyMemory{})
	for i := range leaves {
		leaf, down := fmt.Sprint("leaf", i), fmt.Sprint("swp", i)
		cable(leaf, "up", "spine", down)
		cable(leaf, "swp2", fmt.Sprint("guest", i), "eth0")
		plan = append(plan,
			Cable{A: End{Node: leaf, Port: "up"}, B: End{Node: "spine", Port: down}},
			Cable{A: End{Node: leaf, Port: "swp1"}, B: End{Node: fmt.Sprint("gpu", i), Port: "eth0"}},
		)
	}

	f := &follower{Tracker: NewTracker(plan, false)}
	if _, err := f.follow(txn.Snapshot()); err != nil || len(f.told) != 3*leaves {
		t.Fatalf("got %d findings, %v", len(f.told), err)
	}

	cable("leaf7", "swp1", "gpu7", "eth0")
	update, err := f.follow(txn.Snapshot())
	if err != nil || len(f.told) != 3*leaves-2 || len(update.Differences) != 1 || len(update.Fabric.Nodes) > 4 {
		t.Errorf("got %d findings, %v, after %d nodes were read for %v", len(f.told), err, len(update.Fabric.Nodes), update.Differences)
	}
}
