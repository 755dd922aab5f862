package ports

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/safchain/ethtool"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/internal/testenv/netns"
	"github.com/rackvane/rackvane/yang"
)

func wantLeaves(t *testing.T, row *yang.ComputePortCounters, want string) {
	t.Helper()
	if got := strings.ReplaceAll(fixture.Describe(row), `"`, ""); strings.TrimSpace(strings.TrimPrefix(got, "/compute/port-counters")) != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestDriversCounters(t *testing.T) {
	for want, named := range map[string]statistics{
		"in-octets=900 in-packets=9 in-broadcast=2 in-discards=7 in-pauses=30 out-pauses=4 paused=55": {
			"rx_bytes": 1, "rx_bytes_phy": 900, "rx_packets_phy": 9, "rx_broadcast_phy": 2, "rx_discards_phy": 3, "rx_out_of_buffer": 4,
			"rx_prio3_pause": 10, "rx_prio5_pause": 20, "tx_prio3_pause": 4, "rx_prio3_pause_duration": 55, "rx_prio3_pause_transition": 99,
		},
		"in-octets=900 in-packets=9 in-multicast=3 in-broadcast=2 in-pauses=6": {
			"rx_bytes": 900, "rx_ucast_frames": 4, "rx_mcast_frames": 3, "rx_bcast_frames": 2, "rx_pfc_frames": 5, "rx_pause_frames": 1,
		},
		"in-octets=1 in-packets=2 in-broadcast=2 in-pauses=8": {
			"rx_broadcast": 1, "rx_broadcast.nic": 2, "rx_priority_0_xoff.nic": 0, "rx_priority_7_xoff.nic": 8, "rx_priority_7_xon.nic": 8,
		},
		"in-octets=1 in-broadcast=2 out-broadcast=3": {"rx_bytes": 900, "rx_broadcast": 2, "tx_broadcast": 3},
		"in-octets=1": {"rx_queue_0_bytes": 900},
	} {
		row := &yang.ComputePortCounters{InOctets: new(uint64(1))}
		named.addTo(row)
		wantLeaves(t, row, want)
	}

	for _, d := range dialects {
		for leaf := range d.counters {
			if yang.TableFor[*yang.ComputePortCounters]().Column(leaf) == nil {
				t.Errorf("the model has no counter %s", leaf)
			}
		}
	}
}

// A veth's driver has statistics, in no dialect, and the loopback's has none.
func TestADriverWithNothingToAddLeavesTheKernelsCounters(t *testing.T) {
	if !netns.Enter(t) {
		return
	}
	here := netns.Current(t)
	netns.Cable(here, "a0", here, "b0")
	tool, err := ethtool.NewEthtool()
	if err != nil {
		t.Fatal(err)
	}
	defer tool.Close()

	for name, want := range map[string]string{"a0": "name=a0 in-octets=1", "lo": "name=lo in-octets=1", "gone": "name=gone"} {
		row := &yang.ComputePortCounters{Name: &name, InOctets: new(uint64(1))}
		addDriverCounters(tool, row)
		wantLeaves(t, row, want)
	}
}

func TestRoCECountersGoToTheDevicesPort(t *testing.T) {
	files := fstest.MapFS{}
	for device, owner := range map[string]string{"mlx5_0": "rail0", "mlx5_bond_0": "bond0", "broken": "rail2"} {
		for name, content := range map[string]string{
			"fw_ver": "28.41.1000", "ports/1/link_layer": "Ethernet", "ports/1/state": "4: ACTIVE", "ports/1/phys_state": "5: LinkUp",
			"ports/1/rate": "400 Gb/sec (4X NDR)", "ports/1/gid_attrs/ndevs/0": owner, "ports/1/gid_attrs/ndevs/2": "rail1",
			"ports/1/hw_counters/np_ecn_marked_roce_packets": "7", "ports/1/hw_counters/rp_cnp_handled": "8", "ports/1/hw_counters/np_cnp_sent": "9",
		} {
			files["class/infiniband/"+device+"/"+name] = &fstest.MapFile{Data: []byte(content + "\n")}
		}
	}
	delete(files, "class/infiniband/broken/fw_ver")

	r := roce{sysfs: t.TempDir(), log: quiet}
	if err := os.CopyFS(r.sysfs, files); err != nil {
		t.Fatal(err)
	}
	rows := map[string]*yang.ComputePortCounters{"rail0": {}, "rail1": {}, "rail2": {}}
	r.addTo(rows)

	wantLeaves(t, rows["rail0"], "ecn-marked=7 in-cnps=8 out-cnps=9")
	wantLeaves(t, rows["rail1"], "")
	wantLeaves(t, rows["rail2"], "")
}
