package ifstat

import (
	"fmt"
	"math"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/vishvananda/netlink"
)

// Read is the Reader of this machine.
func Read() (map[uint32]*Interface, error) {
	links, err := netlink.LinkList()
	if err != nil {
		return nil, fmt.Errorf("listing network interfaces: %w", err)
	}

	all := make(map[uint32]*Interface, len(links))
	for _, link := range links {
		a := link.Attrs()
		if s := a.Statistics; s != nil {
			all[uint32(a.Index)] = &Interface{
				Name: a.Name, MTU: uint32(a.MTU), Megabits: speed(a.Name),
				Enabled: a.Flags&net.FlagUp != 0, Promiscuous: a.Promisc != 0,
				In:          Traffic{Octets: s.RxBytes, Packets: s.RxPackets, Errors: s.RxErrors, Discards: s.RxDropped},
				Out:         Traffic{Octets: s.TxBytes, Packets: s.TxPackets, Errors: s.TxErrors, Discards: s.TxDropped},
				InMulticast: s.Multicast,
			}
		}
	}
	return all, nil
}

// speed is zero for a port without carrier, whose file is unreadable or says -1.
func speed(name string) uint32 {
	text, _ := os.ReadFile(filepath.Join("/sys/class/net", name, "speed"))
	megabits, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 32)
	if err != nil || megabits == math.MaxUint32 {
		return 0
	}
	return uint32(megabits)
}
