package lldpmib

import (
	"cmp"
	"hash/crc32"
	"math"
	"slices"
	"strconv"

	"github.com/rackvane/rackvane/internal/lldpid"
	"github.com/rackvane/rackvane/yang"
)

// An identity is what makes two rows of a device the same neighbour.
type identity struct {
	localPort uint32
	system    string
	portID    string
}

// neighborRows returns one row for each neighbour: the newest that the device has.
func neighborRows(heard []*neighbor, ports map[uint32]*yang.ComputePort) []yang.Row {
	slices.SortFunc(heard, byAge)
	newest := map[identity]*yang.ComputeRemote{}
	for _, n := range heard {
		row := n.row(ports[n.port])
		id := identity{row.GetLocalPortIndex(), row.GetChassisId(), row.GetPortId()}
		if id.system == "" || id.system == zeroMAC {
			id.system = row.GetSystemName()
		}
		if id.system != "" || id.portID != "" && id.portID != zeroMAC {
			newest[id] = row
		}
	}
	var ids []identity
	for id := range newest {
		if id.portID != "" { // It supersedes a row of the same system that has none.
			delete(newest, identity{id.localPort, id.system, ""})
		}
	}
	for id := range newest {
		ids = append(ids, id)
	}
	slices.SortFunc(ids, func(a, b identity) int {
		return cmp.Or(cmp.Compare(a.system, b.system), cmp.Compare(a.portID, b.portID))
	})

	rows := make([]yang.Row, len(ids))
	taken := map[[2]uint32]bool{}
	for i, id := range ids {
		// A device may renumber a neighbour at each changed frame; our index stays.
		index := crc32.ChecksumIEEE([]byte(id.system+"\x00"+id.portID)) & math.MaxInt32
		for index == 0 || taken[[2]uint32{id.localPort, index}] {
			index++
		}
		taken[[2]uint32{id.localPort, index}] = true
		newest[id].Index = &index
		rows[i] = newest[id]
	}
	return rows
}

// row returns the neighbour without its index. port is nil where it is unknown.
func (n *neighbor) row(port *yang.ComputePort) *yang.ComputeRemote {
	chassisKind, portKind := number(n.columns[chassisIDSubtype]), number(n.columns[portIDSubtype])
	chassisOctets, portOctets := n.octets(chassisID), n.octets(portID)
	row := &yang.ComputeRemote{
		LocalPortIndex:      new(port.GetIndex()),
		ChassisId:           optional(lldpid.Chassis(int(chassisKind), chassisOctets)),
		ChassisIdSubtype:    optional(chassisKind),
		ChassisIdOctets:     chassisOctets,
		PortId:              optional(lldpid.Port(int(portKind), portOctets)),
		PortIdSubtype:       optional(portKind),
		PortIdOctets:        portOctets,
		PortDescription:     optional(line(n.columns[portDescription])),
		SystemName:          optional(line(n.columns[systemName])),
		SystemDescription:   optional(line(n.columns[systemDescription])),
		Capabilities:        capabilities(n.columns[capabilitiesSupported]),
		EnabledCapabilities: capabilities(n.columns[capabilitiesEnabled]),
		ManagementAddress:   n.management.text(),
	}
	if port != nil {
		row.LocalPort = port.Name
	}
	if n.capacity != nil {
		n.capacity.Fill(row)
	}
	return row
}

// octets returns an ID, which a few devices serve as a number.
func (n *neighbor) octets(column uint32) []byte {
	switch value := n.columns[column]; {
	case value.Octets != "":
		return []byte(value.Octets[:min(len(value.Octets), maxText)])
	case number(value) != 0:
		return strconv.AppendUint(nil, value.Number, 10)
	}
	return nil
}
