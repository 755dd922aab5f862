package lldpmib

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/internal/domain/lldpid"
	"github.com/rackvane/rackvane/internal/fabric/names"
	"github.com/rackvane/rackvane/internal/wire/snmpwire"
	"github.com/rackvane/rackvane/yang"
)

var (
	cdpCacheEntry     = snmpwire.OID{1, 3, 6, 1, 4, 1, 9, 9, 23, 1, 2, 1, 1}
	cdpGlobalRun      = snmpwire.OID{1, 3, 6, 1, 4, 1, 9, 9, 23, 1, 3, 1}
	cdpGlobalDeviceID = snmpwire.OID{1, 3, 6, 1, 4, 1, 9, 9, 23, 1, 3, 4}
)

// The columns of cdpCacheTable.
const (
	cdpAddress      = 4
	cdpVersion      = 5
	cdpDeviceID     = 6
	cdpDevicePort   = 7
	cdpCapabilities = 9
)

// cdp is what a device knows through CISCO-CDP-MIB.
type cdp struct {
	runs     bool
	deviceID []byte
	cache    []*cdpEntry
}

// A cdpEntry is a row of cdpCacheTable.
type cdpEntry struct {
	ifIndex, ordinal uint32
	columns          [cdpCapabilities + 1]string
}

func readCDP(agent Agent) (cdp, error) {
	const truthValueTrue = 1
	entries := map[[2]uint32]*cdpEntry{}
	for index, value := range agent.Walk(cdpCacheEntry.Child(cdpDeviceID)) {
		if len(index) == 2 && numbered(index[0]) {
			e := &cdpEntry{ifIndex: index[0], ordinal: index[1]}
			e.columns[cdpDeviceID], entries[[2]uint32(index)] = value.Octets, e
		}
		if len(entries) > maxNeighborRows {
			return cdp{}, fmt.Errorf("cut off: CDP's cache does not end within %d rows", maxNeighborRows)
		}
	}
	if len(entries) == 0 && number(scalar(agent, cdpGlobalRun)) != truthValueTrue {
		return cdp{}, nil
	}

	for _, column := range []uint32{cdpAddress, cdpVersion, cdpCapabilities, cdpDevicePort} {
		for index, value := range agent.Walk(cdpCacheEntry.Child(column)) {
			if len(index) == 2 && entries[[2]uint32(index)] != nil {
				entries[[2]uint32(index)].columns[column] = value.Octets
			}
		}
	}

	// An entry that lacks the column that was read last has gone during the walk.
	maps.DeleteFunc(entries, func(_ [2]uint32, e *cdpEntry) bool { return e.columns[cdpDevicePort] == "" })
	cache := slices.SortedFunc(maps.Values(entries), func(a, b *cdpEntry) int {
		return cmp.Or(cmp.Compare(a.ifIndex, b.ifIndex), cmp.Compare(a.ordinal, b.ordinal))
	})
	return cdp{runs: true, deviceID: []byte(scalar(agent, cdpGlobalDeviceID).Octets), cache: cache}, nil
}

// addTo returns LLDP's neighbours with those that only CDP has. A neighbour that
// speaks both stays one row.
func (c cdp) addTo(rows []*yang.ComputeRemote, ports map[uint32]*yang.ComputePort, texts texts) []*yang.ComputeRemote {
	if len(c.cache) == 0 {
		return rows
	}

	onPort := map[uint32][]*yang.ComputeRemote{}
	for _, row := range rows {
		onPort[row.GetLocalPortIndex()] = append(onPort[row.GetLocalPortIndex()], row)
	}

	for _, e := range c.cache {
		row, others := e.row(ports[e.ifIndex], texts), onPort[e.ifIndex]
		i := slices.IndexFunc(others, func(other *yang.ComputeRemote) bool { return areTwins(row, other) })
		switch {
		case row.ChassisId == nil:
		case i < 0:
			rows, onPort[e.ifIndex] = append(rows, row), append(others, row)
		case others[i].GetCdp() && row.SystemName == nil:
			// Some switches copy their LLDP neighbours into the cache, by chassis ID.
			others[i].ChassisId = row.ChassisId
		default:
			others[i].SystemName = cmp.Or(others[i].SystemName, row.SystemName)
		}
	}
	return rows
}

// areTwins reports whether two rows of one port are about the same neighbour.
func areTwins(a, b *yang.ComputeRemote) bool {
	addresses := strings.Fields(b.GetManagementAddress() + " " + b.GetOtherManagementAddresses())
	return a.GetChassisId() == b.GetChassisId() || names.Same(a.GetSystemName(), b.GetSystemName()) ||
		slices.Contains(addresses, a.GetManagementAddress())
}

func (e *cdpEntry) row(port *yang.ComputePort, texts texts) *yang.ComputeRemote {
	chassis, name := lldpid.CDPDevice([]byte(e.columns[cdpDeviceID]))

	var management lldpid.Management
	ip, _ := netip.AddrFromSlice([]byte(e.columns[cdpAddress]))
	management.Add(ip)

	return &yang.ComputeRemote{
		LocalPortIndex:      port.Index,
		LocalPort:           port.Name,
		Cdp:                 new(true),
		ChassisId:           texts.share(chassis),
		SystemName:          texts.share(name),
		SystemDescription:   texts.share(line(e.columns[cdpVersion])),
		PortId:              texts.share(lldpid.Port(lldpid.Unknown, []byte(e.columns[cdpDevicePort]))),
		ManagementAddress:   management.First(),
		EnabledCapabilities: cdpCapabilitiesIn(e.columns[cdpCapabilities]),
	}
}

// cdpCapabilitiesIn returns CDP's capabilities as LLDP's, or nil.
func cdpCapabilitiesIn(octets string) *uint32 {
	const router, bridges, host, phone = 0x01, 0x0e, 0x10, 0x80
	if len(octets) != 4 {
		return nil
	}

	var set uint32
	for theirs, ours := range map[uint32]uint32{router: lldpid.Router, bridges: lldpid.Bridge, host: lldpid.Station, phone: lldpid.Telephone} {
		if binary.BigEndian.Uint32([]byte(octets))&theirs != 0 {
			set |= ours
		}
	}
	return yang.Optional(set)
}
