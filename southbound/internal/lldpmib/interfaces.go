package lldpmib

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/rackvane/rackvane/internal/fabric/portname"
	"github.com/rackvane/rackvane/internal/wire/snmpwire"
	"github.com/rackvane/rackvane/yang"
)

var (
	ifEntry              = snmpwire.OID{1, 3, 6, 1, 2, 1, 2, 2, 1}
	ifXEntry             = snmpwire.OID{1, 3, 6, 1, 2, 1, 31, 1, 1, 1}
	dot1dBasePortIfIndex = snmpwire.OID{1, 3, 6, 1, 2, 1, 17, 1, 4, 1, 2}

	// ethernetTypes are ethernetCsmacd and the values of ifType that it replaced.
	ethernetTypes = []uint32{6, 7, 62, 69, 117}
)

// An iface is a row of IF-MIB.
type iface struct {
	index, ifType                 uint32
	name, description, alias, mac string
	ethernet                      bool
	up                            *bool

	kind              yang.PortKind
	parent, aggregate string
}

// label returns the name that the interface goes by, or "".
func (i *iface) label() string { return cmp.Or(i.name, i.description) }

// answersTo reports whether s is one of the interface's names. A nil one has none.
func (i *iface) answersTo(s string) bool {
	if i == nil || s == "" {
		return false
	}
	return slices.ContainsFunc([]string{i.name, i.description, i.alias, i.mac}, func(own string) bool { return portname.Fold(own) == portname.Fold(s) })
}

// A directory finds interfaces by one of their names.
type directory map[string][]*iface

func (d directory) add(name string, i *iface) {
	if name != "" {
		d[portname.Fold(name)] = append(d[portname.Fold(name)], i)
	}
}

func (d directory) find(name string) []*iface { return d[portname.Fold(name)] }

// only returns the one interface found, or else the one Ethernet port among
// several, as when a VLAN borrows its MAC. Otherwise it returns nil.
func only(found []*iface) *iface {
	if len(found) > 1 {
		found = slices.DeleteFunc(slices.Clone(found), func(i *iface) bool { return !i.ethernet })
	}
	if len(found) != 1 {
		return nil
	}
	return found[0]
}

type interfaces struct {
	ordered               []*iface
	byIndex, byBridgePort map[uint32]*iface

	byName, byDescription, byAlias, byMAC directory
	byPosition                            directory // "1/2" for Ethernet1/2
}

// abbreviated returns the one interface for whose name s is short, or nil.
func (all interfaces) abbreviated(s string) *iface {
	_, position := portname.Split(s)
	return only(slices.DeleteFunc(slices.Clone(all.byPosition[position]), func(i *iface) bool { return !portname.Same(s, i.label()) }))
}

func readInterfaces(agent Agent) interfaces {
	all := interfaces{
		byIndex: map[uint32]*iface{}, byBridgePort: map[uint32]*iface{},
		byName: directory{}, byDescription: directory{}, byAlias: directory{}, byMAC: directory{}, byPosition: directory{},
	}

	read := func(column snmpwire.OID, set func(*iface, snmpwire.Value)) {
		for index, value := range walkNumbered(agent, column) {
			if all.byIndex[index] == nil {
				all.byIndex[index] = &iface{index: index}
			}
			set(all.byIndex[index], value)
		}
	}

	read(ifEntry.Child(2), func(i *iface, v snmpwire.Value) { i.description = line(v.Octets) })
	read(ifEntry.Child(3), func(i *iface, v snmpwire.Value) { i.ifType = number(v) })
	read(ifEntry.Child(6), func(i *iface, v snmpwire.Value) { i.mac = macAddress(v) })
	read(ifEntry.Child(8), func(i *iface, v snmpwire.Value) { i.up = new(number(v) == 1) })
	read(ifXEntry.Child(1), func(i *iface, v snmpwire.Value) { i.name = line(v.Octets) })
	read(ifXEntry.Child(18), func(i *iface, v snmpwire.Value) { i.alias = line(v.Octets) })

	for port, value := range walkNumbered(agent, dot1dBasePortIfIndex) {
		all.byBridgePort[port] = all.byIndex[number(value)]
	}

	all.ordered = slices.SortedFunc(maps.Values(all.byIndex), func(a, b *iface) int { return cmp.Compare(a.index, b.index) })
	for _, i := range all.ordered {
		i.ethernet = slices.Contains(ethernetTypes, i.ifType)

		_, position := portname.Split(i.label())
		all.byPosition.add(position, i)
		all.byName.add(i.name, i)
		all.byDescription.add(i.description, i)
		all.byAlias.add(i.alias, i)
		all.byMAC.add(i.mac, i)
	}

	all.readLayers(agent)
	return all
}

// numbered reports whether n is in the range of port numbers and ifIndexes.
func numbered(n uint32) bool { return n > 0 && n <= math.MaxInt32 }

// walkNumbered walks a column whose index is one such number.
func walkNumbered(agent Agent, column snmpwire.OID) iter.Seq2[uint32, snmpwire.Value] {
	return func(yield func(uint32, snmpwire.Value) bool) {
		for index, value := range agent.Walk(column) {
			if len(index) == 1 && numbered(index[0]) && !yield(index[0], value) {
				return
			}
		}
	}
}
