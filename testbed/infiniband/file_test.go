package infiniband_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/client"
	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/collector"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/ibdump"
)

var twoRacks = ibdump.Design{Racks: 2, Hosts: 4, Rails: 2, Spines: 2}

func TestARealRailOptimisedSubnet(t *testing.T) {
	t.Parallel()
	s := newSite(t, fromFile("compute", testenv.Shared(t, "data", "infiniband", "dgx-ndr.txt"))).start(collector.New)

	s.expectMap("40 switches, 121 hosts, 72 nameless, 1074 cables, 0 lost")
	s.expect(append([]string{
		"swapped-rails: b08-p1-dgx-08-c01: HCA-5 leads to B09-P1-IBLEAF-04-08:1",
		"missing-leaf: a05-p1-dgx-01-c[01,03-04,09,12-15,17-18]: the 10 hosts at A09-P1-IBLEAF-01-01 have 3 of their peers' 4 rails",
	}, slices.Repeat([]string{"few-uplinks"}, 12)...)...)

	// The adapters of rack 04 are called mlx5_N.
	places := map[string]string{"A10-P1-IBSPINE-01": "2", "B10-P1-IBSPINE-09": "2"}
	for i, rail := range []string{"HCA-1", "HCA-2", "HCA-5", "HCA-6"} {
		places[fmt.Sprintf("A09-P1-IBLEAF-%02d-04", i+1)] = "1 " + rail
		places[fmt.Sprintf("B09-P1-IBLEAF-%02d-08", i+1)] = "1 " + rail
	}
	s.expectPlaces(places)
}

func TestARealSubnetWithOneSlowLink(t *testing.T) {
	t.Parallel()
	s := newSite(t, fromFile("ib", testenv.Shared(t, "data", "infiniband", "small-qdr-ports.txt"))).start(collector.New)

	s.expectMap("1 switches, 2 hosts, 21 nameless, 23 cables, 0 lost")
	s.expect("slow-link: bright:mlx4_0 -- switchIB-MLX01:35: it runs at 10 Gb/s (4x), slower than the 40 Gb/s of its peers")
}

func TestHostsOnSpinesAndCoresMakeNoLeaves(t *testing.T) {
	t.Parallel()
	subnet := ibdump.Design{Pods: 8, Racks: 2, Hosts: 4, Rails: 2, Spines: 2, Cores: 1}.Build()
	subnet.Adapter("manager mlx5_0", subnet.Find("core1"))
	subnet.Adapter("storage mlx5_0", subnet.Find("spine3"))

	s := newSite(t, fromFile("compute", newFile(t, subnet.Full()))).start(collector.New)
	s.expect()
	s.expectPlaces(map[string]string{"core1": "3", "core2": "3", "spine3": "2", "leaf3-1": "1 mlx5_1", "manager": "0", "storage": "0"})
}

// expectTree waits for a Slurm tree that ends so.
func (s *site) expectTree(want ...string) {
	s.Helper()
	testenv.Eventually(s, func() error {
		tree, err := client.Ask(s.Context(), s.operator, api.ExportSlurm{})
		if err != nil {
			return err
		}
		if got := strings.ReplaceAll(string(tree.Content), "SwitchName=", ""); !strings.HasSuffix(got, strings.Join(want, "\n")+"\n") {
			return fmt.Errorf("got\n%s\nwant %q", got, want)
		}
		return nil
	})
}

// director adds one, and returns its line chips.
func director(subnet *ibdump.Subnet, lines int) (chips []*ibdump.Chip) {
	spines := []*ibdump.Chip{subnet.Switch("S1"), subnet.Switch("S2"), subnet.Switch("S3")}
	for i := range lines {
		chips = append(chips, subnet.Switch(fmt.Sprint("L", i+1)))
		for _, spine := range spines {
			ibdump.Cable(chips[i], spine)
		}
	}
	return chips
}

func fill(subnet *ibdump.Subnet, on *ibdump.Chip, prefix string, hosts int) *ibdump.Chip {
	for i := range hosts {
		subnet.Adapter(fmt.Sprintf("%s%02d HCA-1", prefix, i+1), on)
	}
	return on
}

func TestStorageOnADirectorsLineChipsMakesNoLeaves(t *testing.T) {
	t.Parallel()
	subnet := new(ibdump.Subnet)
	lines := director(subnet, 4)
	for i, rack := range []string{"a", "b", "c", "d"} {
		ibdump.Cable(fill(subnet, subnet.Switch("edge-"+rack), rack, 20), lines[i/2])
	}
	fill(subnet, lines[1], "login", 2)
	fill(subnet, lines[2], "oss", 3)

	s := newSite(t, fromFile("compute", newFile(t, subnet.Full()))).start(collector.New)
	s.expectTree("L2-hosts Nodes=login[01-02]", "L3-hosts Nodes=oss[01-03]",
		"edge-a Nodes=a[01-20]", "edge-b Nodes=b[01-20]", "edge-c Nodes=c[01-20]", "edge-d Nodes=d[01-20]",
		"L1 Switches=edge-a,edge-b", "L2 Switches=L2-hosts,edge-c,edge-d", "L3 Switches=L3-hosts", "S1 Switches=L[1-3]")
	s.expect()
	s.expectPlaces(map[string]string{"edge-a": "1", "L2": "2", "L3": "2", "L4": "2", "S1": "3"})
}

func TestADirectorWithAsManyHostsAsItsLeavesLacksNoUplink(t *testing.T) {
	t.Parallel()
	subnet := new(ibdump.Subnet)
	for i, line := range director(subnet, 6) {
		if i < 3 {
			fill(subnet, line, fmt.Sprint("a", i), 8)
			continue
		}

		// The last has both.
		fill(subnet, line, fmt.Sprint("b", i), 8*(i/5))
		edge := fill(subnet, subnet.Switch(fmt.Sprint("edge", i)), fmt.Sprint("c", i), 8)
		for range 3 {
			ibdump.Cable(edge, line)
		}
	}
	newSite(t, fromFile("compute", newFile(t, subnet.Full()))).start(collector.New).expect()
}

func TestAPodWithNoHostsKeepsItsTiers(t *testing.T) {
	t.Parallel()
	subnet := ibdump.Design{Pods: 3, Racks: 1, Hosts: 4, Rails: 1, Spines: 2, Cores: 1}.Build()
	for port := range 4 {
		subnet.Find("leaf3-0").Pull(port + 1)
	}

	s := newSite(t, fromFile("compute", newFile(t, subnet.Full()))).start(collector.New)
	s.expect()
	s.expectPlaces(map[string]string{"leaf3-0": "1", "spine5": "2", "core1": "3"})
}

func TestASmallSwitchBetweenLeavesIsALeaf(t *testing.T) {
	t.Parallel()
	subnet := ibdump.Design{Racks: 4, Hosts: 12, Rails: 1, Spines: 2}.Build()
	old := fill(subnet, subnet.Switch("old"), "dev", 4)
	for _, leaf := range []string{"leaf1-0", "leaf2-0", "leaf3-0"} {
		ibdump.Cable(old, subnet.Find(leaf))
	}
	subnet.Adapter("MT4129 ConnectX7 Mellanox Technologies", old)

	s := newSite(t, fromFile("compute", newFile(t, subnet.Full()))).start(collector.New)
	s.expectTree("old Nodes=dev[01-04]", "spine1 Switches=leaf1-0,leaf2-0,leaf3-0,leaf4-0,old")
	s.expect()
}

func TestAStorageLeafThatMergesASubnetsGroupsIsFound(t *testing.T) {
	t.Parallel()
	subnet := twoRacks.Build()
	storage := subnet.Switch("storage")
	for host := range 8 {
		subnet.Adapter(fmt.Sprintf("gpu%03d mlx5_9", host+1), storage)
	}
	ibdump.Cable(storage, subnet.Find("spine1"))
	ibdump.Cable(storage, subnet.Find("spine2"))

	s := newSite(t, fromFile("compute", newFile(t, subnet.Full()))).start(collector.New)
	s.expect("merged-groups: storage")

	s.cfg.Fabric.ManagementNodes = []string{"storage"}
	s.start(collector.New).expect()
	s.expectTree("leaf1-0 Nodes=gpu[001-004]", "leaf2-0 Nodes=gpu[005-008]", "spine1 Switches=leaf1-0,leaf2-0")
}

func TestSpinesOverruleTheNamesOfAdapters(t *testing.T) {
	t.Parallel()
	subnet := new(ibdump.Subnet)
	for rail := range 2 {
		spine := subnet.Switch(fmt.Sprint("spine", rail))
		for rack, adapter := range []int{rail, rail, 1 - rail} {
			leaf := subnet.Switch(fmt.Sprint("leaf", rack, "-", rail))
			ibdump.Cable(leaf, spine)
			subnet.Adapter(fmt.Sprintf("gpu%d1 mlx5_%d", rack, adapter), leaf)
			subnet.Adapter(fmt.Sprintf("gpu%d2 mlx5_%d", rack, adapter), leaf)
		}
	}

	s := newSite(t, fromFile("compute", newFile(t, subnet.Ports()))).start(collector.New)
	s.expect()
	s.expectPlaces(map[string]string{"leaf0-0": "1 mlx5_0", "leaf2-0": "1 mlx5_0", "leaf2-1": "1 mlx5_1"})
}

func TestLossesOutlastRestartsAndOnlyAWholeSweepShowsThem(t *testing.T) {
	t.Parallel()
	subnet := twoRacks.Build()
	path := newFile(t, subnet.Full())
	s := newSite(t, fromFile("compute", path)).start(collector.New)
	s.expect()

	subnet.Find("leaf1-0").Pull(1)
	write(t, path, subnet.Full())
	const lostCable = "lost-cable: gpu001:mlx5_0 -- leaf1-0:1: no carrier"
	s.expect(lostCable)

	for port := range 6 {
		subnet.Find("leaf2-1").Pull(port + 1)
	}
	write(t, path, "ibwarn: no reply\n"+subnet.Full())
	s.expect(lostCable, "partial-sweep: compute: the sweep is partial; it lacks the switch leaf2-1")
	s.start(collector.New).expect(lostCable, "partial-sweep")

	write(t, path, "nonsense")
	s.start(collector.New).expect(`failed-target: compute: line 1 is unreadable: "nonsense"`)

	write(t, path, subnet.Ports())
	s.expect("lost-switch: leaf2-1", lostCable)

	write(t, path, twoRacks.Build().Full())
	s.expect()
	s.expectMap("6 switches, 8 hosts, 0 nameless, 24 cables, 0 lost")
}

func TestTwoSubnetsShareTheirHostsAndOneGoesWithItsTarget(t *testing.T) {
	t.Parallel()
	storage := &ibdump.Subnet{Base: 1 << 32}
	top := storage.Switch("top")
	for host := range 8 {
		storage.Adapter(fmt.Sprintf("GPU%03d mlx5_9", host+1), top)
	}

	s := newSite(t, fromFile("compute", newFile(t, twoRacks.Build().Full())), fromFile("storage", newFile(t, storage.Full())))
	s.start(collector.New).expectMap("7 switches, 8 hosts, 0 nameless, 32 cables, 0 lost")

	controller := newSite(t)
	controller.cfg.TLS, controller.cfg.Domain = s.cfg.TLS, ""
	controller.cfg.Domains = []rackvane.Domain{{Name: "east", Target: rackvane.Target{Address: s.address}}}
	controller.start(collector.NewController).expectMap("7 switches, 8 hosts, 0 nameless, 32 cables, 0 lost")
	controller.stop()

	s.cfg.Targets = s.cfg.Targets[:1]
	s.start(collector.New).expect()
	s.expectMap("6 switches, 8 hosts, 0 nameless, 24 cables, 0 lost")
}

func TestCountersThatTheSettingsAskForAreMissed(t *testing.T) {
	t.Parallel()
	target := fromFile("compute", newFile(t, twoRacks.Build().Full()))
	target.ErrorsCommand = "false"
	newSite(t, target).start(collector.New).expect("unread-counters: compute: false: exit status 1")
}

func TestCountersThatWereNeverReadAreNotTakenForClean(t *testing.T) {
	t.Parallel()
	tools := t.TempDir()
	s := newSite(t, rackvane.Target{Protocol: "infiniband", Name: "compute", Command: "sh " + filepath.Join(tools, "ibnetdiscover")})
	write(t, filepath.Join(tools, "ibnetdiscover"), "cat "+newFile(t, twoRacks.Build().Full()))
	write(t, filepath.Join(tools, "ibqueryerrors"), "echo not allowed >&2; exit 1")
	s.start(collector.New).expect()

	uncounted := func(want int) func() error {
		return func() error {
			health, err := client.Ask(s.Context(), s.operator, api.CheckHealth{})
			if err == nil && (len(health.Uncounted) != want || want > 0 && !strings.Contains(health.Uncounted[0].Reason, "not allowed")) {
				return fmt.Errorf("got %+v", health.Uncounted)
			}
			return err
		}
	}
	testenv.Eventually(t, uncounted(1))

	diagnosis, err := client.Ask(s.Context(), s.operator, api.Diagnose{Hosts: "gpu[001-002]"})
	s.must(err)
	if unknown := strings.Join(diagnosis.Unknown, "\n"); !strings.Contains(unknown, "The error counters of compute are not read") {
		t.Errorf("got %s", unknown)
	}

	write(t, filepath.Join(tools, "ibqueryerrors"), "echo '## Summary: 14 nodes checked'")
	testenv.Eventually(t, uncounted(0))
	write(t, filepath.Join(tools, "ibqueryerrors"), "exit 1")
	s.expect("unread-counters")
}

func TestUnfitTargetsAreRefused(t *testing.T) {
	for want, target := range map[string]rackvane.Target{
		"give it a name":                {Protocol: "infiniband", Address: "127.0.0.1:1"},
		"another network has":           {Protocol: "InfiniBand", Name: "management"},
		"no address or login":           {Protocol: "infiniband", Name: "ib", Address: "127.0.0.1:1"},
		"both a file and a command":     {Protocol: "infiniband", Name: "ib", File: "dump", Command: "ibnetdiscover"},
		"the protocol infiniband alone": {Name: "ib", File: "dump"},
	} {
		if err := newSite(t, target).cfg.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
