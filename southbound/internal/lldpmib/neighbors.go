package lldpmib

import (
	"cmp"
	"hash/crc32"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/rackvane/rackvane/internal/domain/lldpid"
	"github.com/rackvane/rackvane/yang"
)

// An identity is what makes two rows of a device the same neighbour.
type identity struct {
	localPort uint32
	system    string
	portID    string
}

// neighborRows returns one row for each neighbour: the newest that the device has.
func neighborRows(heard []*neighbor, ports map[uint32]*yang.ComputePort, texts texts) []*yang.ComputeRemote {
	slices.SortFunc(heard, byAge)

	newest := map[identity]*yang.ComputeRemote{}
	for _, n := range heard {
		row := n.row(ports[n.port], texts)
		if id := identityOf(row); id.system != "" || id.portID != "" && id.portID != zeroMAC {
			newest[id] = row
		}
	}

	for id := range newest {
		if id.portID != "" { // It supersedes a row of the same system that has none.
			delete(newest, identity{localPort: id.localPort, system: id.system})
		}
	}

	return slices.SortedFunc(maps.Values(newest), byIdentity)
}

func identityOf(row *yang.ComputeRemote) identity {
	id := identity{localPort: row.GetLocalPortIndex(), system: row.GetChassisId(), portID: row.GetPortId()}
	if id.system == "" || id.system == zeroMAC {
		id.system = row.GetSystemName()
	}
	return id
}

func byIdentity(a, b *yang.ComputeRemote) int {
	x, y := identityOf(a), identityOf(b)
	return cmp.Or(cmp.Compare(x.system, y.system), cmp.Compare(x.portID, y.portID))
}

// giveIndexes numbers the rows. A device may renumber a neighbour at each changed
// frame; our index stays.
func giveIndexes(rows []*yang.ComputeRemote) {
	taken := map[[2]uint32]bool{}
	for _, row := range rows {
		id := identityOf(row)
		index := crc32.ChecksumIEEE([]byte(id.system+"\x00"+id.portID)) & math.MaxInt32
		for index == 0 || taken[[2]uint32{id.localPort, index}] {
			index++
		}
		taken[[2]uint32{id.localPort, index}] = true
		row.Index = &index
	}
}

// row returns the neighbour without its index. port is nil where it is unknown.
func (n *neighbor) row(port *yang.ComputePort, texts texts) *yang.ComputeRemote {
	chassisKind, portKind := n.cell(chassisIDSubtype).number, n.cell(portIDSubtype).number
	chassisOctets, portOctets := n.octets(chassisID), n.octets(portID)

	row := &yang.ComputeRemote{
		LocalPortIndex:      new(port.GetIndex()),
		ChassisId:           yang.Optional(lldpid.Chassis(int(chassisKind), chassisOctets)),
		ChassisIdSubtype:    yang.Optional(chassisKind),
		ChassisIdOctets:     chassisOctets,
		PortId:              texts.share(lldpid.Port(int(portKind), portOctets)),
		PortIdSubtype:       yang.Optional(portKind),
		PortIdOctets:        portOctets,
		PortDescription:     texts.share(line(n.cell(portDescription).octets)),
		SystemName:          texts.share(line(n.cell(systemName).octets)),
		SystemDescription:   texts.share(line(n.cell(systemDescription).octets)),
		Capabilities:        capabilities(n.cell(capabilitiesSupported).octets, n.cell(capabilitiesSupported).number),
		EnabledCapabilities: capabilities(n.cell(capabilitiesEnabled).octets, n.cell(capabilitiesEnabled).number),
	}

	row.ManagementAddress, row.OtherManagementAddresses = n.management.First(), n.management.Others()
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
	switch c := n.cell(column); {
	case c.octets != "":
		return []byte(c.octets[:min(len(c.octets), yang.MaxText)])
	case c.number != 0:
		return strconv.AppendUint(nil, uint64(c.number), 10)
	}
	return nil
}
