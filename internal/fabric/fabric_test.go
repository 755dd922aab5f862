package fabric

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func with(s *mib.Snapshot, rows ...yang.Row) *mib.Snapshot {
	txn := s.Begin()
	for _, row := range rows {
		txn.Put(row)
	}
	return txn.Snapshot()
}

func labels(nodes []*Node) string {
	var all []string
	for _, n := range nodes {
		all = append(all, n.Label())
	}
	return strings.Join(all, " ")
}

func TestReadJoinsTheTables(t *testing.T) {
	f := Read(fixture.Clos{Pods: 2, Spines: 2, Groups: 1, Rails: 2, Hosts: 2}.Snapshot())

	host, err := f.Directory().Find("GPU00003.example.net")
	if err != nil {
		t.Fatal(err)
	}

	var way []string
	for leaf, link := range host.Peers() {
		way = append(way, link.Port(host)+">"+leaf.Label())
	}
	slices.Sort(way)
	for group := host.Group; group != nil; group = group.Parent {
		way = append(way, fmt.Sprint(group.GetLevel(), ":", group.GetName()))
	}
	if got, want := strings.Join(way, " "), "eth1>leaf2-1-1 eth2>leaf2-1-2 1:leaf2-1-1 2:spine2-1 3:core1"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}

	if got, want := labels(host.Group.Nodes), "gpu00003 gpu00004 leaf2-1-1 leaf2-1-2"; got != want {
		t.Errorf("its group has %s, want %s", got, want)
	}
}

func TestReadTakesAChangeHalfReceived(t *testing.T) {
	f := Read(with(fixture.Topology("gpu10:0 gpu9:0"),
		&yang.TopologyLink{Id: new("early"), ANode: new("gpu9"), BNode: new("absent")},
		&yang.TopologyPosition{Node: new("gpu9"), Group: new("absent")},
		&yang.TopologyGroup{Id: new("a"), Level: new(uint32(1)), Parent: new("b")},
		&yang.TopologyGroup{Id: new("b"), Level: new(uint32(1)), Parent: new("a")},
	))

	if labels(f.Nodes) != "gpu9 gpu10" || len(f.Links) != 1 || f.Node("gpu9").Group != nil {
		t.Errorf("got the nodes %s and %d links", labels(f.Nodes), len(f.Links))
	}
	if f.Groups[0].Parent != nil || f.Groups[1].Parent != nil {
		t.Error("the groups form a cycle")
	}
	if empty := Read(nil); len(empty.Nodes) != 0 || empty.Directory().Matches("gpu9") != nil {
		t.Error("nothing has nodes")
	}
}

func TestReadersShareAGraphUntilItChanges(t *testing.T) {
	s := fixture.Topology("gpu1:0 leaf:1")
	f := Read(s)

	s = with(s, &yang.TopologyChange{Sequence: new(uint32(1))}, &yang.PoolLocal{}, &yang.TopologyTotals{})
	if Read(s) != f {
		t.Error("it is rebuilt for tables that it does not read")
	}

	for _, row := range []yang.Row{
		&yang.TopologyNode{Id: new("gpu1")},
		&yang.TopologyLink{Id: new("l")},
		&yang.TopologyPosition{Node: new("gpu1")},
		&yang.TopologyManagementLink{Id: new("l")},
		&yang.TopologyGroup{Id: new("g")},
	} {
		if Read(with(s, row)) == f {
			t.Errorf("it outlives a change of %s", yang.TableOf(row).Path())
		}
	}
}

func TestRoleOf(t *testing.T) {
	const host, switcher = yang.NodeRoleHost, yang.NodeRoleSwitch
	tier := func(n uint32) *yang.TopologyPosition { return &yang.TopologyPosition{Tier: &n} }
	for name, c := range map[string]struct {
		state    yang.ComputeState
		position *yang.TopologyPosition
		want     yang.NodeRole
	}{
		"new, with compute":       {state: yang.ComputeStateFault, want: host},
		"new, telling nothing":    {want: switcher},
		"no tier, forwarding":     {state: yang.ComputeStateForwarding, position: new(yang.TopologyPosition), want: switcher},
		"a host with no agent":    {position: tier(Host), want: host},
		"a leaf with the agent":   {state: yang.ComputeStateServing, position: tier(Leaf), want: switcher},
		"management, with agents": {state: yang.ComputeStateServing, position: &yang.TopologyPosition{Management: new(true)}, want: switcher},
	} {
		if got := RoleOf(&yang.TopologyNode{State: c.state}, c.position); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestPeersLeaveOutLoopsAndManagement(t *testing.T) {
	s := fixture.Topology("gpu1:0 leaf:1", "gpu1:1 gpu1:2", "gpu1:bmc oob:1")
	for link := range mib.All[*yang.TopologyLink](s) {
		if link.GetBNode() == "oob" {
			s = with(s, &yang.TopologyManagementLink{Id: link.Id})
		}
	}

	var peers []*Node
	for peer := range Read(s).Node("gpu1").Peers() {
		peers = append(peers, peer)
	}
	if labels(peers) != "leaf" {
		t.Errorf("got %s", labels(peers))
	}
}

func TestTreesFindTheOneUnderANodesName(t *testing.T) {
	target := func(address, name, node string) yang.Row {
		return &yang.TopologyTarget{Address: &address, Name: &name, Node: &node}
	}
	index := Trees(fixture.Snapshot(
		target("a:1", "a:1", "id-a"), target("a:2", "gpu01.example.net", "id-a"), target("a:3", "a:3", "id-a"),
		target("b:1", "b:1", "id-b"), target("c:1", "east", ""), target("d:1", "", ""),
	))

	for name, want := range map[string]string{"GPU01": "gpu01.example.net", "id-a": "gpu01.example.net", "id-b": "b:1", "East": "east", "d:1": ""} {
		if got, _ := index.Find(name); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
