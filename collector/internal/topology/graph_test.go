package topology

import (
	"slices"
	"strings"
	"testing"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

const serving = yang.ComputeStateServing

func TestOwnReportOutranksANeighboursEvenWhenStale(t *testing.T) {
	b := newBench()
	b.tell("leaf", fresh, switchNamed("leaf"), withGPUs(hears("swp1", "gpu", "eth0"), 100))
	if row := b.nodeRow("gpu"); row.Source != yang.NodeSourceNeighbor || row.GetName() != "gpu" {
		t.Errorf("got %s", fixture.Describe(row))
	}
	b.wantGPUs(t, 100, 800)
	b.wantLinks(t, "gpu:eth0 leaf:swp1 b")

	own := []yang.Row{host("gpu", serving, 400), hears("eth0", "leaf", "swp1")}
	b.tell("gpu", fresh, own...)
	b.wantGPUs(t, 400, 800)
	b.wantLinks(t, "gpu:eth0 leaf:swp1 both")

	b.tell("gpu", silent, own...)
	if row := b.nodeRow("gpu"); !row.GetStale() || row.GetStaleSince() != 1000 || row.GetGraphicsRemaining() != 400 {
		t.Errorf("got %s", fixture.Describe(row))
	}
	b.wantGPUs(t, 0, 0)

	b.tell("leaf", fresh, switchNamed("leaf"))
	b.wantLinks(t, "gpu:eth0 leaf:swp1 a stale")

	b.SetDevice("gpu", "east", nil)
	b.wantLinks(t)
	if b.nodeRow("gpu") != nil {
		t.Error("a forgotten node stays")
	}
}

func TestFreeTotalsCountWhatIsOnOffer(t *testing.T) {
	b := newBench()
	b.tell("a", fresh, host("a", serving, 100))
	b.tell("b", fresh, host("b", yang.ComputeStateReserved, 200))
	b.tell("c", fresh, host("c", yang.ComputeStateFault, 400))
	b.wantGPUs(t, 500, 2400)
}

func TestMembersCountOnce(t *testing.T) {
	b := newBench()
	rack := []yang.Row{host("rack", serving, 300), &yang.ComputeMember{Address: new("m:1"), ChassisId: new("m"), State: serving}}
	b.tell("m", fresh, host("m", serving, 300))
	b.tell("rack", fresh, rack...)
	b.wantGPUs(t, 300, 800)
	b.tell("rack", silent, rack...)
	b.wantGPUs(t, 300, 800)
}

func TestSilentMemberIsStaleWhileANeighbourHoldsItsFrame(t *testing.T) {
	b := newBench()
	lost := &yang.ComputeMember{Address: new("m:1"), ChassisId: new("m"), State: serving, Stale: new(true), StaleSince: new(uint32(7))}
	b.tell("rack", fresh, switchNamed("rack"), lost, withGPUs(hears("swp1", "m", "eth0"), 300))
	b.wantGPUs(t, 0, 0)
	if row := b.nodeRow("m"); !row.GetStale() || row.GetStaleSince() != 7 {
		t.Errorf("got %s", fixture.Describe(row))
	}
	b.tell("m", fresh, host("m", serving, 300))
	b.wantGPUs(t, 300, 800)
}

func TestSwitchTakesCapacityOnlyFromFreshNeighbours(t *testing.T) {
	b := newBench()
	b.tell("gpu", fresh, &yang.ComputeLocal{ChassisId: new("gpu")})
	b.tell("leaf", fresh, switchNamed("leaf"), withGPUs(hears("swp1", "gpu", "eth0"), 100))
	b.wantGPUs(t, 100, 800)
	b.tell("leaf", silent, switchNamed("leaf"), withGPUs(hears("swp1", "gpu", "eth0"), 100))
	b.wantGPUs(t, 0, 0)
}

func TestSharedNameOrAddressMergesNothing(t *testing.T) {
	b := newBench()
	for _, id := range []string{"a", "b", strings.Repeat("x", 200) + "1", strings.Repeat("x", 200) + "2"} {
		b.tell(id, fresh, &yang.ComputeLocal{ChassisId: &id, Name: new("localhost"), ManagementAddress: new("192.0.2.1")})
	}
	if got := b.flush().Len(yang.TableFor[*yang.TopologyNode]()); got != 4 {
		t.Errorf("got %d nodes, want 4", got)
	}
}

func TestDeviceWithoutAChassisIDIsKnownByAPortMAC(t *testing.T) {
	b := newBench()
	port := portRow(1, "swp1", "swp1")
	port.Mac = new("02:00:00:00:00:07")
	b.tell("leaf:161", fresh, &yang.ComputeLocal{}, port, hears("swp1", "gpu", "eth0"), hears("swp2", "00:00:00:00:00:00", "1"))
	b.wantLinks(t, "gpu:eth0 leaf:161:swp1 b")
	b.tell("gpu", fresh, host("gpu", serving, 0), hears("eth0", "02:00:00:00:00:07", "swp1"))
	b.wantLinks(t, "02:00:00:00:00:07:swp1 gpu:eth0 both")
}

func TestOneCableUnderAnySpelling(t *testing.T) {
	described := hears("eth0", "leaf", "02:00:00:00:00:00")
	described.PortDescription = new("GigabitEthernet0/7")
	for name, heard := range map[string]*yang.ComputeRemote{
		"name":        hears("eth0", "leaf", "gi0/7"),
		"alias":       hears("eth0", "leaf", "to gpu"),
		"description": hears("eth0", "leaf", "GigabitEthernet0/7"),
		"number":      hears("eth0", "leaf", "507"),
		"MAC":         hears("eth0", "leaf", "02:00:00:00:00:07"),
		"shared MAC":  described,
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench()
			port := portRow(507, "Gi0/7", "02:00:00:00:00:00")
			port.Alias, port.Description, port.Mac = new("to gpu"), new("GigabitEthernet0/7"), new("02:00:00:00:00:07")
			b.tell("leaf", fresh, switchNamed("leaf"), port, portRow(508, "Gi0/8", "02:00:00:00:00:00"))
			b.tell("gpu", fresh, host("gpu", serving, 0), heard)
			b.wantLinks(t, "gpu:eth0 leaf:Gi0/7 a")
		})
	}
}

func TestRepliesNameWhatNoPortListDoes(t *testing.T) {
	b := newBench()
	b.tell("a", fresh, switchNamed("a"), hears("p1", "b", "17"))
	b.tell("b", fresh, switchNamed("b"), hears("q1", "a", "p1"))
	b.wantLinks(t, "a:p1 b:q1 both")
	b.tell("b", fresh, switchNamed("b"), hears("q1", "a", "3"))
	b.wantLinks(t, "a:p1 b:q1 both")
}

func TestOneDeviceOverTwoProtocols(t *testing.T) {
	b := newBench()
	b.tell("leaf:161", fresh, switchNamed("leaf"), portRow(1, "Et1", "Ethernet1"), hears("Et1", "gpu", "eth0"))
	b.tell("leaf:9339", fresh, switchNamed("leaf"), hears("Ethernet1", "gpu", "eth0"))
	b.wantLinks(t, "gpu:eth0 leaf:Et1 b")
}

func TestParallelOneSidedAndLoopedLinks(t *testing.T) {
	b := newBench()
	b.tell("a", fresh, host("a", serving, 0), portRow(1, "p1", "p1"), portRow(2, "p2", "p2"), portRow(3, "p3", "p3"),
		hears("p1", "b", "q1"), hears("p2", "b", "q2"), hears("p8", "a", "p9"), hears("p9", "a", "p8"))
	b.tell("b", fresh, host("b", serving, 0), portRow(1, "q1", "q1"), portRow(2, "q2", "q2"), portRow(3, "q3", "q3"),
		hears("q1", "a", "p1"), hears("q3", "a", "p3"))
	b.wantLinks(t, "a:p1 b:q1 both direct", "a:p2 b:q2 a direct", "a:p3 b:q3 b direct", "a:p8 a:p9 both direct")
}

func TestSegmentsSplitAndJoin(t *testing.T) {
	b := newBench()
	segments := func() (ids []string) {
		for row := range mib.All[*yang.TopologyAttachment](b.flush()) {
			ids = append(ids, row.GetSegment())
		}
		return ids
	}
	b.tell("leaf1", fresh, switchNamed("leaf1"), withGPUs(hears("1", "gpu1", "eth0"), 0))
	b.tell("leaf2", fresh, switchNamed("leaf2"), withGPUs(hears("1", "gpu2", "eth0"), 0))
	if got := segments(); len(slices.Compact(got)) != 2 {
		t.Errorf("apart: got %v", got)
	}
	b.tell("spine", fresh, switchNamed("spine"), hears("1", "leaf1", "9"), hears("2", "leaf2", "9"))
	if got := segments(); len(got) != 2 || got[0] != got[1] || got[0] != b.nodeRow("spine").GetSegment() {
		t.Errorf("joined: got %v", got)
	}
	b.tell("spine", fresh, host("spine", serving, 0), hears("1", "leaf1", "9"), hears("2", "leaf2", "9"))
	if got := segments(); len(got) != 4 || len(slices.Compact(got)) != 2 {
		t.Errorf("with a compute node between: got %v", got)
	}
}

func TestInventoryCountsWholeIdleDevices(t *testing.T) {
	gpu := func(name string, healthy bool, remaining uint32) yang.Row {
		return &yang.ComputeDevice{Name: &name, Class: yang.ComputeClassGraphics, Model: new("H100"), Healthy: &healthy, Max: new(uint32(100)), Remaining: &remaining}
	}
	b := newBench()
	b.tell("a", fresh, host("a", serving, 0), gpu("0", true, 99), gpu("1", true, 60), gpu("2", true, 60), gpu("3", false, 0))
	rows := slices.Collect(mib.All[*yang.TopologyInventory](b.flush()))
	if len(rows) != 1 || rows[0].GetDevices() != 3 || rows[0].GetIdle() != 1 {
		t.Errorf("got %d rows, first %s", len(rows), fixture.Describe(rows[0]))
	}
}

// border returns two domains whose switches name their ports by MAC address.
func border() (east, west *mib.Snapshot) {
	e, w := newBench(), newBench()
	e.tell("e", fresh, host("e", serving, 100), portRow(1, "eth1", "mac-e"), withGPUs(hears("eth1", "w", "mac-w"), 700))
	w.SetDevice("w", "", fixture.Snapshot(host("w", serving, 200), portRow(1, "eth2", "mac-w"), hears("eth2", "e", "mac-e")).WithContact(fresh))
	return e.flush().WithContact(fresh), w.flush().WithContact(fresh)
}

func TestControllerJoinsDomainsAndStacks(t *testing.T) {
	east, west := border()
	b := newBench()
	b.SetListed([]rackvane.Link{
		{A: rackvane.Endpoint{Node: "W", Port: "ETH2"}, B: rackvane.Endpoint{Node: "e", Port: "eth1"}},
		{A: rackvane.Endpoint{Node: "e", Port: "eth5"}, B: rackvane.Endpoint{Node: "w", Port: "eth5"}},
		{A: rackvane.Endpoint{Node: "w", Port: "eth5"}, B: rackvane.Endpoint{Node: "e", Port: "eth5"}},
		{A: rackvane.Endpoint{Node: "e", Port: "eth6"}, B: rackvane.Endpoint{Node: "nobody", Port: "eth6"}},
	})
	b.SetDomain("east:1", "east", east)
	b.SetDomain("west:1", "west", west)
	links := []string{"e:eth1 w:eth2 both listed cross direct", "e:eth5 w:eth5 operator listed cross direct"}
	b.wantLinks(t, links...)
	b.wantGPUs(t, 300, 1600)
	if got := mib.Get(b.flush(), &yang.TopologyTotals{}).GetUnresolvedLinks(); got != 1 || b.nodeRow("w").GetDomain() != "west" {
		t.Errorf("%d unresolved links, and w is %s", got, fixture.Describe(b.nodeRow("w")))
	}

	b.SetDomain("west:1", "west", west.WithContact(silent))
	b.wantGPUs(t, 100, 800)
	top := newBench()
	top.SetDomain("lower:1", "region", b.flush().WithContact(fresh))
	top.wantLinks(t, links...)
	top.wantGPUs(t, 100, 800)
	if row := top.nodeRow("w"); !row.GetStale() || row.GetDomain() != "west" {
		t.Errorf("got %s", fixture.Describe(row))
	}
}

func TestListedLinksGoByTheRuleForNames(t *testing.T) {
	named := func(id, name string) *yang.ComputeLocal { return &yang.ComputeLocal{ChassisId: &id, Name: &name} }
	link := func(a, b, port string) rackvane.Link {
		return rackvane.Link{A: rackvane.Endpoint{Node: a, Port: port}, B: rackvane.Endpoint{Node: b, Port: port}}
	}

	b := newBench()
	b.SetListed([]rackvane.Link{link("SPINE1.example.net", "spine2", "wan1"), link("0200.0000.000A", "spine2.west", "wan2")})
	b.tell("1", fresh, named("02:00:00:00:00:0a", "spine1"))
	b.tell("2", fresh, named("b", "spine2.west.example.net"))
	b.wantLinks(t, "02:00:00:00:00:0a:wan1 b:wan1 operator listed", "02:00:00:00:00:0a:wan2 b:wan2 operator listed")

	b.tell("3", fresh, named("c", "spine2.east.example.net"))
	b.wantLinks(t, "02:00:00:00:00:0a:wan2 b:wan2 operator listed")
}

func TestAControllerKeepsADomainsNetworksButNotItsManagement(t *testing.T) {
	link := func(port, network string, medium yang.LinkMedium) *yang.TopologyLink {
		return &yang.TopologyLink{
			Id: &port, ANode: new("a"), APort: &port, BNode: new("b"), BPort: &port,
			SeenBy: yang.LinkWitnessBoth, Network: yang.Optional(network), Medium: medium,
		}
	}

	b := newBench()
	b.SetDomain("east:1", "east", fixture.Snapshot(
		&yang.TopologyNode{Id: new("a")}, &yang.TopologyNode{Id: new("b")},
		link("ib0", "compute", yang.LinkMediumInfiniband), link("eno1", "management", yang.LinkMediumEthernet), link("old", "", 0),
	).WithContact(fresh))

	var got []string
	for l := range mib.All[*yang.TopologyLink](b.flush()) {
		got = append(got, l.GetAPort()+" "+l.Medium.String()+" "+l.GetNetwork())
	}
	slices.Sort(got)
	if want := []string{"eno1 ethernet ethernet", "ib0 infiniband compute", "old ethernet ethernet"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestALinkOfEthernetFollowsTheNetworkOfItsSwitch(t *testing.T) {
	b := newBench()
	b.tell("front", fresh, switchNamed("front"), hears("1", "gpu", "eno1"), hears("2", "spine", "9"))
	b.tell("spine", fresh, switchNamed("spine"), hears("1", "gpu", "roce0"))
	b.flush()

	var shape *mib.Snapshot
	for _, further := range []string{"ethernet-front", "ethernet"} {
		place := func(node string, tier uint32, network string) yang.Row {
			return &yang.TopologyPosition{Node: &node, Tier: &tier, Network: &network}
		}
		change := mib.Delta{Before: shape, After: fixture.Snapshot(place("front", 1, further), place("spine", 2, "ethernet"), place("gpu", 0, further))}

		txn := b.published.Begin()
		b.Reshape(txn, change)
		shape, b.published = change.After, txn.Snapshot()

		var got []string
		for l := range mib.All[*yang.TopologyLink](b.flush()) {
			got = append(got, l.GetANode()+" "+l.GetBNode()+" "+l.GetNetwork())
		}
		slices.Sort(got)
		if want := []string{"front gpu " + further, "front spine " + further, "gpu spine ethernet"}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
