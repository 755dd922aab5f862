package shape

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/answer"
	"github.com/rackvane/rackvane/internal/domain/lldpid"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// fanOut cables a port of each of some hosts to a switch.
func fanOut(port, to string, hosts ...int) (cables []string) {
	for _, host := range hosts {
		cables = append(cables, fmt.Sprintf("gpu%d:%s %s:%d", host, port, to, host))
	}
	return cables
}

var (
	allHosts = []int{0, 1, 2, 3}
	frontEnd = fanOut("eno1", "front", allHosts...)
	subnet   = slices.Concat(
		fanOut("mlx5_0", "fast.a0", 0, 1), fanOut("mlx5_1", "fast.a1", 0, 1), fanOut("mlx5_0", "fast.b0", 2, 3), fanOut("mlx5_1", "fast.b1", 2, 3),
		[]string{"fast.a0:9 fast.top:1", "fast.a1:9 fast.top:2", "fast.b0:9 fast.top:3", "fast.b1:9 fast.top:4"},
	)
	storage = slices.Concat(fanOut("mlx5_2", "disk.x", 0, 2), fanOut("mlx5_2", "disk.y", 1, 3), []string{"nas:mlx5_0 disk.x:8", "nas2:mlx5_0 disk.y:8"})
)

// site shapes some cables. A switch called NET.NAME is of the InfiniBand subnet NET, at 200 Gb/s.
// Ports called eno run at 10 Gb/s, and those called roce at 400.
func site(t *testing.T, cfg Config, cables ...[]string) *mib.Snapshot {
	t.Helper()
	topology := fixture.Topology(slices.Concat(cables...)...)
	txn := topology.Begin()
	for row := range mib.All[*yang.TopologyLink](topology) {
		link := *row
		switch name, _, isSwept := strings.Cut(link.GetBNode(), "."); {
		case isSwept:
			link.Medium, link.Network, link.Speed = yang.LinkMediumInfiniband, &name, new(uint32(200_000))
			txn.Put(&yang.TopologyNode{Id: link.BNode, Name: link.BNode, Source: yang.NodeSourceSweep, EnabledCapabilities: new(uint32(lldpid.Bridge))})
		case strings.HasPrefix(link.GetAPort(), "eno"):
			link.Speed = new(uint32(10_000))
		case strings.HasPrefix(link.GetAPort(), "roce"):
			link.Speed = new(uint32(400_000))
		}
		txn.Put(&link)
	}

	cfg, err := cfg.checked()
	if err != nil {
		t.Fatal(err)
	}
	infer(txn, txn.Snapshot(), cfg)
	return txn.Snapshot()
}

func TestEachNetworkHasItsOwnGroups(t *testing.T) {
	const onRails, onSubnet = "spine0(leaf0-0(gpu0 gpu1) leaf1-0(gpu2 gpu3))", "fast.top(fast.a0(gpu0 gpu1) fast.b0(gpu2 gpu3))"
	rails := railOptimised(2, 2)
	planes := slices.DeleteFunc(slices.Clone(rails), func(cable string) bool { return strings.Contains(cable, "spine") })
	orphan := slices.DeleteFunc(slices.Clone(rails), func(cable string) bool { return strings.HasPrefix(cable, "leaf1-3:up") })
	roce := slices.Concat(fanOut("roce0", "a", 0, 1), fanOut("roce0", "b", 2, 3))

	uplinks := func(switches ...string) (cables []string) {
		for _, name := range switches {
			cables = append(cables, name+":up spine0:"+name)
		}
		return cables
	}
	roceSpine := append(uplinks("a", "b"), roce...)

	for name, c := range map[string]struct {
		cables         [][]string
		config         Config
		networks, tree string // The compute networks have a star.
	}{
		"a front end":           {cables: [][]string{rails, frontEnd}, networks: "ethernet* ethernet-front", tree: onRails},
		"a leaf with no uplink": {cables: [][]string{orphan}, networks: "ethernet*", tree: onRails},
		"rails with no spines": {
			cables: [][]string{planes, frontEnd}, networks: "ethernet* ethernet-front", tree: "leaf0-0(gpu0 gpu1) leaf1-0(gpu2 gpu3)",
		},
		"racks across the groups": {
			cables:   [][]string{rails, fanOut("eno1", "tor1", 0, 2), fanOut("eno1", "tor2", 1, 3), {"tor1:9 agg:1", "tor2:9 agg:2"}},
			networks: "ethernet* ethernet-agg", tree: onRails,
		},
		"more cables, and slower": {
			cables:   [][]string{roce, frontEnd, fanOut("eno2", "front2", allHosts...)},
			networks: "ethernet* ethernet-front", tree: "a(gpu0 gpu1) b(gpu2 gpu3)",
		},
		"a front end on the spines": {cables: [][]string{rails, frontEnd, uplinks("front")}, networks: "ethernet* ethernet-front", tree: onRails},
		"storage on the spines, at no known speed": {
			cables: [][]string{rails, fanOut("st0", "store", allHosts...), uplinks("store")}, networks: "ethernet* ethernet-store", tree: onRails,
		},
		"slow racks, whose top is on the spines": {
			cables: [][]string{
				roceSpine, fanOut("eno1", "tor1", 0, 2), fanOut("eno1", "tor2", 1, 3), {"tor1:9 agg:1", "tor2:9 agg:2"}, uplinks("agg"),
				{"login1:eno1 tor3:1", "login2:eno1 tor3:2", "tor3:9 agg:3"},
			},
			networks: "ethernet* ethernet-agg", tree: "spine0(a(gpu0 gpu1) b(gpu2 gpu3))",
		},
		"storage whose last leaf has one group": {
			cables: [][]string{
				roceSpine, fanOut("roce0", "c", 4, 5), fanOut("st0", "s1", allHosts...), fanOut("st0", "s2", 4, 5), uplinks("c", "s1", "s2"),
			},
			networks: "ethernet* ethernet-s1", tree: "spine0(a(gpu0 gpu1) b(gpu2 gpu3) c(gpu4 gpu5))",
		},
		"InfiniBand, twice":      {cables: [][]string{subnet, storage, frontEnd}, networks: "disk ethernet fast*", tree: onSubnet},
		"InfiniBand for storage": {cables: [][]string{roce, storage}, networks: "disk ethernet*", tree: "a(gpu0 gpu1) b(gpu2 gpu3)"},
		"the operator's word": {
			cables: [][]string{subnet, storage}, config: Config{ComputeNetwork: "Disk"},
			networks: "disk* fast", tree: "disk.x(gpu0 gpu2) disk.y(gpu1 gpu3)",
		},
		"a subnet with no GPU host": {
			cables: [][]string{subnet, {"nas:mlx5_0 disk.x:1", "nas2:mlx5_0 disk.x:2"}}, networks: "disk fast*", tree: onSubnet,
		},
		"a hall of each kind": {
			cables: [][]string{subnet, frontEnd, fanOut("roce0", "far", 4, 5, 6, 7, 8)}, networks: "ethernet* fast*",
			tree: "far(gpu4 gpu5 gpu6 gpu7 gpu8) front() " + onSubnet,
		},
	} {
		f := fabric.Read(site(t, c.config, c.cables...))

		var networks []string
		for _, row := range f.Networks {
			networks = append(networks, row.GetName()+map[bool]string{true: "*"}[row.GetCompute()])
		}
		slices.Sort(networks)
		if got, groups := strings.Join(networks, " "), tree(f.On("").Groups, nil); got != c.networks || groups != c.tree {
			t.Errorf("%s:\ngot  %s; %s\nwant %s; %s", name, got, groups, c.networks, c.tree)
		}
	}
}

func TestRailsOfOneNameInTwoNetworksAreCountedApart(t *testing.T) {
	otherHall := slices.Concat(fanOut("mlx5_0", "slow.a", 4, 5), fanOut("mlx5_1", "slow.b", 4, 5))

	var got []string
	for row := range mib.All[*yang.TopologyRail](site(t, Config{}, subnet, otherHall)) {
		got = append(got, fmt.Sprintf("%s of %s: %d, %d", row.GetName(), row.GetNetwork(), row.GetLeaves(), row.GetNodes()))
	}
	if want := []string{"mlx5_0 of fast: 2, 4", "mlx5_1 of fast: 2, 4", "slow/mlx5_0 of slow: 1, 2", "slow/mlx5_1 of slow: 1, 2"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func asked[A any](t *testing.T, s *mib.Snapshot, q api.Question[A]) string {
	t.Helper()
	answered, err := answer.AskNow(t.Context(), answer.Stored{Store: new(mib.Store), Own: s}, q)
	if err != nil {
		return err.Error()
	}
	if document, isDocument := any(answered).(*api.Document); isDocument {
		return string(document.Content)
	}
	return fmt.Sprintf("%+v", *answered)
}

func TestQuestionsGoByOneNetwork(t *testing.T) {
	s := site(t, Config{}, subnet, storage, frontEnd)
	misnamed := site(t, Config{ComputeNetwork: "fsat"}, subnet, frontEnd)

	onSpines := site(t, Config{}, railOptimised(2, 2), frontEnd, []string{"front:up spine0:front"})

	txn := s.Begin()
	for link := range mib.All[*yang.TopologyLink](s) {
		if link.GetNetwork() == "fast" && link.GetANode() == "gpu0" {
			txn.Put(&yang.TopologyLostLink{Id: link.Id})
		}
	}
	outage := txn.Snapshot()

	for _, c := range []struct{ got, want string }{
		{got: asked(t, s, api.ExportSlurm{}), want: "# Network: fast.\nSwitchName=fast.a0 Nodes=gpu[0-1]\nSwitchName=fast.b0 Nodes=gpu[2-3]\nSwitchName=fast.top"},
		{got: asked(t, s, api.ExportSlurm{Network: "DISK"}), want: "# Network: disk.\nSwitchName=disk.x Nodes=gpu[0,2],nas\n"},
		{got: asked(t, s, api.ExportSlurm{Network: "nope"}), want: `no network is named "nope"`},
		{got: asked(t, misnamed, api.ExportSlurm{}), want: `no host is known on "fsat"`},
		{got: asked(t, s, api.ExportNFD{Node: "gpu3"}), want: "tier-0=fast.b0\n"},
		{got: asked(t, s, api.ExportSVG{Node: "disk.y"}), want: "nas2"},
		{got: asked(t, s, api.Place{GPUs: 16}), want: "leaf group fast.a0; no fewer nodes of one leaf group have enough. Network: fast."},
		{got: asked(t, s, api.Place{GPUs: 16, Network: "disk"}), want: "leaf group disk.x"},
		{got: asked(t, s, api.Place{GPUs: 40, Network: "disk"}), want: "2 hosts that only a sweep shows"},
		{got: asked(t, outage, api.Place{GPUs: 32}), want: "8 on nodes that are cut off"},
		{got: asked(t, s, api.Impact{Node: "fast.a[0-1]"}), want: "CutOff:[{Name:gpu0 "},
		{got: asked(t, s, api.Impact{Node: "gpu0"}), want: "Network:fast OtherNetworks:[disk ethernet]"},
		{got: asked(t, s, api.Impact{Node: "disk.x"}), want: "Network:disk "},
		{got: asked(t, s, api.Impact{Node: "disk.x"}), want: "{Name:nas "},
		{got: asked(t, onSpines, api.Impact{Node: "front:up"}), want: "Network:ethernet-front "},
		{got: asked(t, onSpines, api.ExportSlurm{Network: "ethernet-front"}), want: "SwitchName=front Nodes=gpu[0-3]\nSwitchName=spine0 Switches=front"},
		{got: asked(t, s, api.Diagnose{Hosts: "gpu[0,2]"}), want: "Switches:5 Cables:8 Hops:3"},
		{got: asked(t, s, api.Diagnose{Hosts: "gpu[0,2]", Network: "disk"}), want: "Switches:1 Cables:2 Hops:1"},
	} {
		if !strings.Contains(c.got, c.want) {
			t.Errorf("want %q in %.600s", c.want, c.got)
		}
	}
}
