package answer

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/yang"
)

func TestShowJoinsANodesOwnPortsWithItsCables(t *testing.T) {
	site := siteOf(
		&yang.PoolLocal{Epoch: new(uint64(1))},
		&yang.TopologyTarget{Address: new("192.0.2.1:9339"), Name: new("gpu1"), Node: new("gpu1")},
		&yang.TopologyLostNode{Id: new("id2"), Name: new("leaf2")},
		&yang.TopologyLostLink{Id: new("l"), ANode: new("gpu1"), APort: new("eth1"), BNode: new("id2"), BPort: new("1"), Since: new(uint32(60))},
	)
	site.Store.Publish("gpu1", fixture.Snapshot(
		&yang.ComputeDevice{Name: new("card10"), Healthy: new(true), Warning: new("hot"), Nic: new("eth0"), NicPath: yang.PciPathSwitch},
		&yang.ComputeDevice{Name: new("card2"), Healthy: new(false), Reason: new("Xid 79")},
		&yang.ComputePort{Index: new(uint32(1)), Name: new("eth0"), Up: new(true), Speed: new(uint32(400_000))},
		&yang.ComputePortCounters{Index: new(uint32(1)), Name: new("eth0"), Sampled: new(uint32(90)), InErrors: new(uint64(0))},
		&yang.ComputePortRates{Index: new(uint32(1)), InTraffic: new(uint32(5)), LastError: new(uint32(30))},
		&yang.ComputePort{Index: new(uint32(2)), Name: new("eth1"), Up: new(false)},
		&yang.ComputePort{Index: new(uint32(3)), Name: new("eth2"), Enabled: new(false)},
	))

	shown := mustAsk(t, site, api.Show{Node: "GPU1"})
	wantPorts := []api.Port{
		{
			Name: "eth0", State: "up", Speed: 400_000, Peers: []api.Peer{{Name: "leaf1", ID: "leaf1", Port: "1", State: "live"}},
			Counters: map[string]uint64{"in-errors": 0}, Sampled: time.Unix(90, 0), Rates: map[string]uint64{"in-traffic": 5},
		},
		{Name: "eth1", State: "down", Peers: []api.Peer{{Name: "leaf2", ID: "id2", Port: "1", State: "lost", LostSince: time.Unix(60, 0)}}},
		{Name: "eth2", State: "shut", Peers: []api.Peer{}},
	}
	wantDevices := []api.Device{
		{Name: "card2", State: "failed", Reason: "Xid 79"},
		{Name: "card10", State: "degraded", Reason: "hot", Affinity: &api.Affinity{NIC: "eth0", Path: "switch", Leaf: &wantPorts[0].Peers[0]}},
	}
	if diff := cmp.Diff(wantPorts, shown.Ports) + cmp.Diff(wantDevices, shown.Devices); diff != "" || len(shown.Unknown) > 0 {
		t.Errorf("unknown: %q\n%s", shown.Unknown, diff)
	}

	lost := mustAsk(t, site, api.Show{Node: "leaf2"})
	if !lost.Lost || len(lost.Unknown) != 1 || len(lost.Ports) != 1 || lost.Ports[0].State != "unknown" {
		t.Errorf("a lost node shows as %+v", lost)
	}
}

func TestATargetThatHasNotAnsweredSinceTheStartIsStillOne(t *testing.T) {
	site := onlyAsked{siteOf(
		&yang.TopologyTarget{Address: new("192.0.2.1:9339"), State: yang.TargetStateFailed},
		&yang.TopologyBuiltTarget{Address: new("192.0.2.1:9339"), Node: new("gpu1")},
	)}

	for node, want := range map[string]string{"gpu1": "has not answered", "gpu2": "known only to the collector"} {
		if unknown := mustAsk(t, site, api.Show{Node: node}).Unknown; !strings.Contains(strings.Join(unknown, ". "), want) {
			t.Errorf("of %s, %q lacks %q", node, unknown, want)
		}
	}
	for node, want := range map[string]error{"gpu1": api.ErrNotReady, "gpu2": api.ErrWrongServer} {
		if _, err := Ask(t.Context(), site, api.Neighbors{Node: node}); !errors.Is(err, want) {
			t.Errorf("the neighbours of %s: %v, want %v", node, err, want)
		}
	}
}
