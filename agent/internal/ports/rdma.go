package ports

import (
	"fmt"
	"math"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/rackvane/rackvane/internal/domain/portrate"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/yang"
)

// firstRDMAIndex lies far above the kernel's ifIndexes, and within IF-MIB's.
const firstRDMAIndex = 2_000_000_000

// adapters reads the InfiniBand ports from sysfs. A RoCE port is its Ethernet interface.
//
// It reads file by file. procfs gives neither a port's GUID nor its width, and fails a whole
// adapter for one file, such as the rate of a port that is down.
type adapters struct {
	sysfs string
	// indexes are by the ports' names. One is never given to another.
	indexes map[string]uint32
}

// An rdmaPort is one at one moment.
type rdmaPort struct {
	row      *yang.ComputePort
	counters *yang.ComputePortCounters
}

func (a *adapters) read() (ports []rdmaPort) {
	if a.sysfs == "" {
		return nil
	}

	folders, _ := filepath.Glob(filepath.Join(a.sysfs, "class/infiniband/*/ports/*"))
	for _, path := range folders {
		// Port 0 is a switch's own, and a virtual function shares the cable of its physical one.
		folder := portFolder(path)
		if folder.text("link_layer") != "InfiniBand" || filepath.Base(path) == "0" || folder.isVirtual() {
			continue
		}

		row, counters := folder.row(), folder.counters()
		row.Index = new(a.indexOf(row.GetName()))
		counters.Index, counters.Name = row.Index, row.Name
		ports = append(ports, rdmaPort{row: row, counters: counters})
	}
	return ports
}

func (a *adapters) indexOf(name string) uint32 {
	if a.indexes == nil {
		a.indexes = map[string]uint32{}
	}
	if a.indexes[name] == 0 {
		a.indexes[name] = firstRDMAIndex + uint32(len(a.indexes))
	}
	return a.indexes[name]
}

// A portFolder is the path DEVICE/ports/NUMBER.
type portFolder string

// text is empty for a file that cannot be read.
func (f portFolder) text(name string) string {
	content, _ := os.ReadFile(filepath.Join(string(f), name))
	return strings.TrimSpace(string(content))
}

func (f portFolder) isVirtual() bool {
	_, err := os.Lstat(filepath.Join(string(f), "../../device/physfn"))
	return err == nil
}

// state returns the name in a file such as "4: ACTIVE", in lower case.
func (f portFolder) state(name string) string {
	_, state, _ := strings.Cut(f.text(name), ": ")
	return strings.ToLower(state)
}

func (f portFolder) row() *yang.ComputePort {
	name := filepath.Base(filepath.Join(string(f), "../.."))
	if number := filepath.Base(string(f)); number != "1" {
		name += "/" + number
	}
	row := &yang.ComputePort{Name: new(text.Clean(name)), Guid: f.guid()}

	if state := f.state("state"); state != "" {
		row.RdmaState = new(strings.TrimSuffix(state, "_defer"))
	}
	if physical := f.state("phys_state"); physical != "" {
		row.Up, row.Enabled = new(physical == "linkup" || physical == "linkerrorrecovery"), new(physical != "disabled")
	}

	// A port that is down states the least rate that there is.
	var gigabits float64
	var lanes uint32
	if _, err := fmt.Sscanf(f.text("rate"), "%g Gb/sec (%dX", &gigabits, &lanes); err == nil && row.GetUp() && lanes > 0 {
		speed := uint32(gigabits * 1000)
		row.Speed, row.Lanes, row.LaneSpeed = known(speed), &lanes, known(speed/lanes)
	}
	return row
}

// guid returns the lower half of the port's first GID, or nil.
func (f portFolder) guid() *string {
	gid, err := netip.ParseAddr(f.text("gids/0"))
	octets := gid.As16()
	if err != nil || [8]byte(octets[8:]) == [8]byte{} {
		return nil
	}
	return new(fmt.Sprintf("%#x", octets[8:]))
}

// counters goes by what a sweep's counters mean, so that a finding does not depend on who tells.
func (f portFolder) counters() *yang.ComputePortCounters {
	const octetsInAWord, changesInAFlap, maxNibble = 4, 2, 15

	// Others fill up in sound service. Only of those that tell of the cable is that news.
	var saturated []string
	faults := func(name string, most, unit uint64) *uint64 {
		count := f.count(name, unit)
		if count != nil && *count == most*unit {
			saturated = append(saturated, name)
		}
		return count
	}

	row := &yang.ComputePortCounters{
		InOctets:     f.count("port_rcv_data", octetsInAWord),
		OutOctets:    f.count("port_xmit_data", octetsInAWord),
		InPackets:    f.count("port_rcv_packets", 1),
		OutPackets:   f.count("port_xmit_packets", 1),
		InMulticast:  f.count("multicast_rcv_packets", 1),
		OutMulticast: f.count("multicast_xmit_packets", 1),
		OutDiscards:  f.count("port_xmit_discards", 1),
		OutWaits:     f.count("port_xmit_wait", 1),

		InErrors:       faults("port_rcv_errors", math.MaxUint16, 1),
		SymbolErrors:   faults("symbol_error", math.MaxUint16, 1),
		CarrierChanges: faults("link_downed", math.MaxUint8, changesInAFlap),
		LinkRecoveries: portrate.Sum(faults("link_error_recovery", math.MaxUint8, 1), faults("local_link_integrity_errors", maxNibble, 1)),
	}
	if saturated != nil {
		row.Saturated = new(strings.Join(saturated, " "))
	}
	return row
}

// count returns a counter times its unit, or nil.
func (f portFolder) count(name string, unit uint64) *uint64 {
	count, err := strconv.ParseUint(f.text("counters/"+name), 10, 64)
	if err != nil {
		return nil
	}
	return new(count * unit)
}
