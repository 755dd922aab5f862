package ports

import (
	"fmt"
	"strings"

	"github.com/rackvane/rackvane/yang"
)

// statistics are a driver's own counters, as 'ethtool -S' shows them. Only they tell
// broadcasts apart, and only they see what RDMA sends past the kernel.
type statistics map[string]uint64

// A dialect gives, for a counter of the model, the names of a driver's that add up to it.
// A name with %d stands for one of each priority.
type dialect struct {
	// marker is a name that tells the dialect.
	marker   string
	counters map[string]string
}

// dialects follow the drivers' source. The first that fits applies.
var dialects = []dialect{
	{marker: "rx_packets_phy", counters: map[string]string{ // mlx5
		"in-octets": "rx_bytes_phy", "out-octets": "tx_bytes_phy",
		"in-packets": "rx_packets_phy", "out-packets": "tx_packets_phy",
		"in-multicast": "rx_multicast_phy", "out-multicast": "tx_multicast_phy",
		"in-broadcast": "rx_broadcast_phy", "out-broadcast": "tx_broadcast_phy",
		"in-discards":   "rx_discards_phy rx_out_of_buffer",
		"symbol-errors": "rx_symbol_err_phy",
		"in-pauses":     "rx_prio%d_pause rx_global_pause", "out-pauses": "tx_prio%d_pause tx_global_pause",
		"paused": "rx_prio%d_pause_duration rx_global_pause_duration",
	}},
	{marker: "rx_pfc_frames", counters: map[string]string{ // bnxt_en
		"in-octets": "rx_bytes", "out-octets": "tx_bytes",
		"in-packets": "rx_ucast_frames rx_mcast_frames rx_bcast_frames", "out-packets": "tx_ucast_frames tx_mcast_frames tx_bcast_frames",
		"in-multicast": "rx_mcast_frames", "out-multicast": "tx_mcast_frames",
		"in-broadcast": "rx_bcast_frames", "out-broadcast": "tx_bcast_frames",
		"in-pauses": "rx_pfc_frames rx_pause_frames", "out-pauses": "tx_pfc_frames tx_pause_frames",
	}},
	{marker: "rx_priority_0_xoff.nic", counters: map[string]string{ // ice
		"in-octets": "rx_bytes.nic", "out-octets": "tx_bytes.nic",
		"in-packets": "rx_unicast.nic rx_multicast.nic rx_broadcast.nic", "out-packets": "tx_unicast.nic tx_multicast.nic tx_broadcast.nic",
		"in-multicast": "rx_multicast.nic", "out-multicast": "tx_multicast.nic",
		"in-broadcast": "rx_broadcast.nic", "out-broadcast": "tx_broadcast.nic",
		"in-pauses": "rx_priority_%d_xoff.nic link_xoff_rx.nic", "out-pauses": "tx_priority_%d_xoff.nic link_xoff_tx.nic",
	}},
	{marker: "rx_broadcast", counters: map[string]string{ // i40e, igb, e1000e and others
		"in-multicast": "rx_multicast", "out-multicast": "tx_multicast",
		"in-broadcast": "rx_broadcast", "out-broadcast": "tx_broadcast",
	}},
}

// addTo puts the driver's counters in place of the kernel's, where it has them.
func (s statistics) addTo(row *yang.ComputePortCounters) {
	for _, d := range dialects {
		if _, fits := s[d.marker]; !fits {
			continue
		}

		for leaf, names := range d.counters {
			if sum, found := s.sum(names); found {
				yang.ColumnFor[*yang.ComputePortCounters](leaf).Set(row, yang.Value{Number: sum})
			}
		}
		return
	}
}

// sum adds those of the names that there are: mlx5 lists only the priorities with PFC.
func (s statistics) sum(names string) (sum uint64, found bool) {
	const priorities = 8
	add := func(name string) {
		n, has := s[name]
		sum, found = sum+n, found || has
	}

	for name := range strings.FieldsSeq(names) {
		if !strings.Contains(name, "%d") {
			add(name)
			continue
		}
		for priority := range priorities {
			add(fmt.Sprintf(name, priority))
		}
	}
	return sum, found
}

// forgetTraffic is for a driver that fails to answer. The kernel's own counters are
// others, and the step from one kind to the next would read as a burst.
func forgetTraffic(row *yang.ComputePortCounters) {
	row.InOctets, row.OutOctets, row.InPackets, row.OutPackets, row.InMulticast, row.InDiscards = nil, nil, nil, nil, nil, nil
}
