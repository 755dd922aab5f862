package lldpmib

import (
	"iter"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/internal/snmpwire"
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
	index                         uint32
	name, description, alias, mac string
	ethernet                      bool
	up                            *bool
}

// answersTo reports whether s is one of the interface's names. A nil one has none.
func (i *iface) answersTo(s string) bool {
	return i != nil && s != "" && slices.Contains([]string{spelling(i.name), spelling(i.description), spelling(i.alias), i.mac}, spelling(s))
}

// spelling lets "Ethernet 1/1" in one MIB be "ethernet1/1" in another.
func spelling(name string) string { return strings.ToLower(strings.ReplaceAll(name, " ", "")) }

// A directory finds interfaces by one of their names.
type directory map[string][]*iface

func (d directory) add(name string, i *iface) {
	if name != "" {
		d[spelling(name)] = append(d[spelling(name)], i)
	}
}

// only returns the one interface of that name, or else the one Ethernet port
// among several, as when a VLAN borrows its MAC. Otherwise it returns nil.
func (d directory) only(name string) *iface {
	found := d[spelling(name)]
	if len(found) > 1 {
		found = slices.DeleteFunc(slices.Clone(found), func(i *iface) bool { return !i.ethernet })
	}
	if len(found) != 1 {
		return nil
	}
	return found[0]
}

type interfaces struct {
	byIndex, byBridgePort                 map[uint32]*iface
	byName, byDescription, byAlias, byMAC directory
}

func readInterfaces(agent Agent) interfaces {
	all := interfaces{map[uint32]*iface{}, map[uint32]*iface{}, directory{}, directory{}, directory{}, directory{}}
	read := func(column snmpwire.OID, set func(*iface, snmpwire.Value)) {
		for index, value := range walkNumbered(agent, column) {
			if all.byIndex[index] == nil {
				all.byIndex[index] = &iface{index: index}
			}
			set(all.byIndex[index], value)
		}
	}
	read(ifEntry.Child(2), func(i *iface, v snmpwire.Value) { i.description = line(v) })
	read(ifEntry.Child(3), func(i *iface, v snmpwire.Value) { i.ethernet = slices.Contains(ethernetTypes, number(v)) })
	read(ifEntry.Child(6), func(i *iface, v snmpwire.Value) { i.mac = macAddress(v) })
	read(ifEntry.Child(8), func(i *iface, v snmpwire.Value) { i.up = new(number(v) == 1) })
	read(ifXEntry.Child(1), func(i *iface, v snmpwire.Value) { i.name = line(v) })
	read(ifXEntry.Child(18), func(i *iface, v snmpwire.Value) { i.alias = line(v) })
	for port, value := range walkNumbered(agent, dot1dBasePortIfIndex) {
		all.byBridgePort[port] = all.byIndex[number(value)]
	}
	for _, i := range all.byIndex {
		all.byName.add(i.name, i)
		all.byDescription.add(i.description, i)
		all.byAlias.add(i.alias, i)
		all.byMAC.add(i.mac, i)
	}
	return all
}

// walkNumbered walks a column whose index is one positive number.
func walkNumbered(agent Agent, column snmpwire.OID) iter.Seq2[uint32, snmpwire.Value] {
	return func(yield func(uint32, snmpwire.Value) bool) {
		for index, value := range agent.Walk(column) {
			if len(index) == 1 && index[0] != 0 && !yield(index[0], value) {
				return
			}
		}
	}
}
