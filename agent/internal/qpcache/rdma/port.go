package rdma

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// packetCounters are the files, in a port's folder, that count its RDMA packets in
// both directions. Drivers have the standard pair or one of their own.
var packetCounters = [][]string{
	{"counters/port_xmit_packets", "counters/port_rcv_packets"},
	{"hw_counters/sent_pkts", "hw_counters/rcvd_pkts"},                                                     // rxe
	{"hw_counters/tx_pkts", "hw_counters/rx_pkts"},                                                         // bnxt_re, efa
	{"hw_counters/ip4OutPkts", "hw_counters/ip4InPkts", "hw_counters/ip6OutPkts", "hw_counters/ip6InPkts"}, // irdma
}

// portPackets returns the packets that a device's ports have carried, or nil if
// they do not count them.
func portPackets(root, device string) *uint64 {
	folder := filepath.Join(root, "sys/class/infiniband", device, "ports")
	ports, _ := os.ReadDir(folder)

	for _, files := range packetCounters {
		var total uint64
		found := false
		for _, port := range ports {
			for _, file := range files {
				content, _ := os.ReadFile(filepath.Join(folder, port.Name(), file))
				count, err := strconv.ParseUint(strings.TrimSpace(string(content)), 10, 64)
				total, found = total+count, found || err == nil
			}
		}

		if found {
			return &total
		}
	}
	return nil
}
