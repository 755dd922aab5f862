package fabric

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A churn puts and deletes rows of Known's tables, with no regard for what fits together.
type churn struct{ *rand.Rand }

var churnedNetworks = []string{Ethernet, "storage", "ib"}

func oneOf[T any](c churn, choices ...T) T { return choices[c.IntN(len(choices))] }

func (c churn) id(kind string, among int) *string { return new(fmt.Sprint(kind, c.IntN(among))) }

func (c churn) start() *mib.Snapshot {
	txn := new(mib.Snapshot).Begin()
	for _, name := range churnedNetworks[:c.IntN(len(churnedNetworks)+1)] {
		txn.Put(&yang.TopologyNetwork{Name: &name, Compute: new(c.IntN(2) == 0)})
	}
	for range 10 {
		txn.Put(c.group())
	}
	for range 100 {
		txn.Put(c.row())
	}
	return txn.Snapshot()
}

func (c churn) group() *yang.TopologyGroup {
	return &yang.TopologyGroup{
		Id: c.id("g", 5), Name: c.id("group", 5), Level: new(c.Uint32N(3)), Parent: c.id("g", 6), Network: new(oneOf(c, churnedNetworks...)),
	}
}

func (c churn) row() yang.Row {
	const nodes, links = 12, 30
	node, far, link, network := c.id("n", nodes), c.id("n", nodes), c.id("l", links), new(oneOf(c, churnedNetworks...))

	switch c.IntN(16) {
	case 0, 1, 2, 3:
		return &yang.TopologyNode{
			Id: node, Name: oneOf(c, nil, node, node, far), GraphicsRemaining: new(c.Uint32N(800)),
			Role: oneOf(c, 0, yang.NodeRoleHost, yang.NodeRoleHost, yang.NodeRoleSwitch), State: oneOf(c, 0, yang.ComputeStateServing),
		}
	case 4:
		return &yang.TopologyLostNode{Id: node, Name: far, Since: new(c.Uint32N(9))}
	case 5, 6:
		return &yang.TopologyPosition{Node: node, Tier: new(c.Uint32N(3)), Group: c.id("g", 6), Network: network, Rail: c.id("r", 2)}
	case 7:
		return &yang.TopologyFurtherGroup{Node: node, Network: network, Group: c.id("g", 6)}
	case 8, 9:
		return &yang.TopologyLostLink{Id: link, ANode: node, BNode: far}
	case 10:
		return &yang.TopologyManagementLink{Id: link}
	}
	return &yang.TopologyLink{
		Id: link, ANode: node, BNode: far, Stale: new(c.IntN(5) == 0), Network: network, Medium: oneOf(c, 0, 0, yang.LinkMediumInfiniband),
	}
}

func (c churn) change(s *mib.Snapshot) *mib.Snapshot {
	txn := s.Begin()
	for range 1 + c.IntN(3) {
		switch c.IntN(40) {
		case 0:
			txn.Put(c.group())
		case 1:
			txn.Put(&yang.TopologyNetwork{Name: new(oneOf(c, churnedNetworks...)), Compute: new(c.IntN(2) == 0), Hosts: new(c.Uint32N(9))})
		case 2, 3:
			sums := *oneOf(c, buildKnown(s).Groups...).TopologyGroup
			sums.GraphicsFree = new(c.Uint64N(800))
			txn.Put(&sums)
		default:
			oneOf(c, txn.Put, txn.Put, txn.Delete)(c.row())
		}
	}
	return txn.Snapshot()
}

// spellOut returns all that can be seen of a graph and its parts.
func spellOut(whole *Fabric) string {
	var b strings.Builder
	for _, f := range []*Fabric{whole, whole.On(""), whole.On(Ethernet), whole.On("storage"), whole.On("ib")} {
		// One that is not the graph's own shows as a second word.
		node := func(n *Node) string { return fmt.Sprint(n.GetId(), f.Node(n.GetId()) == n) }
		link := func(l *Link) string {
			return fmt.Sprint(leavesOf(l.TopologyLink), node(l.A), node(l.B), l.Management, l.Lost != nil, l.IsLive())
		}
		group := func(g *Group) string {
			if g == nil {
				return "none"
			}
			return fmt.Sprint(leavesOf(g.TopologyGroup), f.groups[g.GetId()] == g)
		}
		computes := Derived(f, "computes", func() []bool { return mapped(f.Nodes, (*Node).Computes) })

		fmt.Fprintln(&b, len(f.byID), mapped(f.Links, link), mapped(f.OnMap(), node), computes)
		for _, n := range f.Nodes {
			fmt.Fprintln(&b, node(n), n.Index, leavesOf(n.TopologyNode), n.Tier, n.Rail, n.Network, n.Management, n.Lost.GetSince(),
				group(n.Group), mapped(n.FurtherGroups, group), mapped(n.Links, link))
		}
		for _, g := range f.Groups {
			fmt.Fprintln(&b, group(g), group(g.Parent), mapped(g.Children, group), mapped(g.Nodes, node))
		}
		for _, network := range f.Networks {
			fmt.Fprintln(&b, leavesOf(network))
		}
		for i := range 12 {
			n, err := f.Directory().Find(fmt.Sprint("N", i))
			fmt.Fprintln(&b, err, err == nil && f.Node(n.GetId()) == n)
		}
	}
	return b.String()
}

func leavesOf(row yang.Row) (leaves string) {
	for _, column := range yang.TableOf(row).Columns {
		if v, isSet := column.Get(row); isSet {
			leaves += fmt.Sprint(column.Name, "=", v.Text, v.Number, " ")
		}
	}
	return leaves
}

func mapped[From, To any](all []From, convert func(From) To) (converted []To) {
	for _, one := range all {
		converted = append(converted, convert(one))
	}
	return converted
}

func TestABorrowedGraphIsLikeANewOne(t *testing.T) {
	steps, kept := 0, 0
	for seed := range uint64(12) {
		c := churn{rand.New(rand.NewPCG(seed, 0))}
		history := []*mib.Snapshot{c.start()}

		var last *Fabric
		for step := range 40 {
			s := history[len(history)-1]
			if c.IntN(8) == 0 {
				s = oneOf(c, history...) // A slow reader's.
			}

			f, giveBack := Borrow(s)
			if got, want := spellOut(f), spellOut(buildKnown(s)); got != want {
				t.Fatalf("seed %d, step %d: got\n%s\nwant\n%s", seed, step, got, want)
			}
			giveBack()

			steps++
			if f == last {
				kept++
			}
			last, history = f, append(history, c.change(s))
		}
	}

	if kept < steps*3/4 {
		t.Errorf("only %d of %d graphs were made from the last", kept, steps)
	}
}

func TestBorrowersOfDifferentSnapshotsEachSeeTheirOwn(t *testing.T) {
	c := churn{rand.New(rand.NewPCG(1, 0))}
	s := c.start()
	_, giveBack := Borrow(s)
	giveBack()

	var borrowers sync.WaitGroup
	for range 8 {
		s = c.change(s)
		own := s
		borrowers.Go(func() {
			want := spellOut(buildKnown(own))
			for range 5 {
				f, giveBack := Borrow(own)
				if spellOut(f) != want {
					t.Error("the graph is of another snapshot")
				}
				giveBack()
			}
		})
	}
	borrowers.Wait()
}
