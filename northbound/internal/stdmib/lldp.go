package stdmib

import (
	"math/bits"
	"net/netip"
	"slices"
	"time"

	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/domain/lldpid"
	"github.com/rackvane/rackvane/internal/wire/snmpwire"
	"github.com/rackvane/rackvane/northbound/internal/objects"
	"github.com/rackvane/rackvane/yang"
)

// LLDPRoot is lldpMIB, of IEEE 802.1AB-2005.
var LLDPRoot = snmpwire.OID{1, 0, 8802, 1, 1, 2}

type (
	local  = *yang.ComputeLocal
	remote = *yang.ComputeRemote
)

// LLDP returns LLDP-MIB. A local port's number is its ifIndex, and of the
// neighbours' organisationally defined TLVs it shows the compute field. Time stamps
// count from started.
func LLDP(tlv compute.TLV, started time.Time) []objects.Object {
	configuration := view[local]{entry: LLDPRoot.Child(1, 1)}.objects(columns[local]{
		1: func(l local) value { return integer(l.LldpInterval) },
		2: func(l local) value { return integer(l.LldpHold) },
	})
	return slices.Concat(configuration, statistics(started), localSystem(), remoteSystems(tlv))
}

// The model does not say which interface holds a management address.
var (
	unknownNumbering = snmpwire.Integer(1)
	zeroDotZero      = snmpwire.ObjectID(oid{0, 0})
)

func localSystem() []objects.Object {
	group := LLDPRoot.Child(1, 3)
	scalars := view[local]{entry: group}.objects(columns[local]{
		1: func(l local) value { return integer(l.ChassisIdSubtype) },
		2: func(l local) value { return id(l.GetChassisId(), l.GetChassisIdSubtype() == lldpid.ChassisMAC) },
		3: func(l local) value { return display(l.GetName()) },
		4: func(l local) value { return display(l.GetDescription()) },
		5: func(l local) value { return capabilities(l.GetCapabilities()) },
		6: func(l local) value { return capabilities(l.GetEnabledCapabilities()) },
	})

	onEthernet := func(p port) oid {
		if p.RdmaState != nil {
			return nil
		}
		return oid{}
	}
	ports := view[port]{entry: group.Child(7, 1), tail: onEthernet}.objects(columns[port]{
		2: func(p port) value { return integer(p.PortIdSubtype) },
		3: func(p port) value { return id(p.GetPortId(), p.GetPortIdSubtype() == lldpid.PortMAC) },
		4: func(p port) value { return display(p.GetDescription()) },
	})

	address := func(l local) oid { return addressIndex(l.GetManagementAddress()) }
	addresses := view[local]{entry: group.Child(8, 1), tail: address}.objects(columns[local]{
		3: func(l local) value { return snmpwire.Integer(int32(len(address(l)) - 1)) }, // the family and the octets
		4: always[local](unknownNumbering),
		5: always[local](snmpwire.Integer(0)),
		6: always[local](zeroDotZero),
	})

	return slices.Concat(scalars, ports, addresses)
}

func remoteSystems(tlv compute.TLV) []objects.Object {
	// With every time mark zero, a neighbour keeps its index while it stays.
	group, timeMark := LLDPRoot.Child(1, 4), oid{0}
	systems := view[remote]{entry: group.Child(1, 1), lead: timeMark}.objects(columns[remote]{
		4:  func(r remote) value { return integer(r.ChassisIdSubtype) },
		5:  func(r remote) value { return snmpwire.Octets(string(r.ChassisIdOctets)) },
		6:  func(r remote) value { return integer(r.PortIdSubtype) },
		7:  func(r remote) value { return snmpwire.Octets(string(r.PortIdOctets)) },
		8:  func(r remote) value { return display(r.GetPortDescription()) },
		9:  func(r remote) value { return display(r.GetSystemName()) },
		10: func(r remote) value { return display(r.GetSystemDescription()) },
		11: func(r remote) value { return capabilities(r.GetCapabilities()) },
		12: func(r remote) value { return capabilities(r.GetEnabledCapabilities()) },
	})

	address := func(r remote) oid { return addressIndex(r.GetManagementAddress()) }
	addresses := view[remote]{entry: group.Child(2, 1), lead: timeMark, tail: address}.objects(columns[remote]{
		3: always[remote](unknownNumbering),
		4: always[remote](snmpwire.Integer(0)),
		5: always[remote](zeroDotZero),
	})

	ours := oid{uint32(tlv.OUI[0]), uint32(tlv.OUI[1]), uint32(tlv.OUI[2]), uint32(tlv.Subtype), 1}
	fields := view[remote]{entry: group.Child(4, 1), lead: timeMark, tail: func(remote) oid { return ours }}.
		objects(columns[remote]{4: computeField})
	return slices.Concat(systems, addresses, fields)
}

// id returns one of our own IDs as a frame has it.
func id(text string, isMAC bool) value {
	if isMAC {
		return snmpwire.Octets(macOctets(text))
	}
	return display(text)
}

// integer returns an INTEGER, or no value for an absent leaf.
func integer(leaf *uint32) value {
	if leaf == nil {
		return value{}
	}
	return snmpwire.Integer(int32(*leaf))
}

// capabilities turns a frame's bits into BITS, which count from the other end.
// This edition of the MIB names the first eight.
func capabilities(frame uint32) value {
	return snmpwire.Octets(string([]byte{bits.Reverse8(byte(frame))}))
}

// addressIndex returns an IP address's family, length and octets, or nil.
func addressIndex(s string) oid {
	address, err := netip.ParseAddr(s)
	if err != nil {
		return nil
	}

	index := oid{1, 4}
	if address.Is6() {
		index = oid{2, 16}
	}
	for _, octet := range address.AsSlice() {
		index = append(index, uint32(octet))
	}
	return index
}

func computeField(r remote) value {
	capacity, advertised := compute.Of(r)
	if !advertised {
		return value{}
	}
	field := capacity.Encode()
	return snmpwire.Octets(string(field[:]))
}
