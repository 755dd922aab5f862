// Package lldpmib maps a device's LLDP-MIB or LLDP-V2-MIB, with IF-MIB and CDP's
// cache, to /compute/local, /compute/port and /compute/remote. It does no I/O of its own.
//
// Devices stray from the standard in many ways, which docs/switches.md lists.
// Each is recognised by its shape, never by the vendor's name.
package lldpmib

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/wire/snmpwire"
	"github.com/rackvane/rackvane/yang"
)

// An Agent is a device's SNMP agent, for the length of one poll.
type Agent interface {
	// Walk yields the values under prefix, each with the rest of its name.
	// After a failure it yields nothing more.
	Walk(prefix snmpwire.OID) iter.Seq2[snmpwire.OID, snmpwire.Value]
	// Err returns the failure, if there was one.
	Err() error
}

// ErrAbsent says that an agent serves no version of the MIB, and runs no CDP.
var ErrAbsent = errors.New("no LLDP-MIB")

// A version is one of the MIBs, which have the same layout but for this.
type version struct {
	name            string
	root            snmpwire.OID
	locals, remotes snmpwire.OID // the objects about the device, and about its neighbours
	descriptions    snmpwire.OID // a further column of its ports' descriptions, if it has one
	notifications   snmpwire.OID
	shift           uint32 // of the neighbour table's columns
	ifIndex         bool   // whether a port's number is, by definition, its ifIndex
}

var (
	version1 = standard(version{name: "LLDP-MIB", root: snmpwire.OID{1, 0, 8802, 1, 1, 2}})
	version2 = standard(version{name: "LLDP-V2-MIB", root: snmpwire.OID{1, 3, 111, 2, 802, 1, 1, 13}, shift: 1, ifIndex: true})
	versions = []version{version1, version2, timetra}
)

func standard(v version) version {
	v.notifications, v.locals, v.remotes = v.root.Child(0), v.root.Child(1, 3), v.root.Child(1, 4)
	return v
}

func (v version) local(arcs ...uint32) snmpwire.OID  { return v.locals.Child(arcs...) }
func (v version) remote(arcs ...uint32) snmpwire.OID { return v.remotes.Child(arcs...) }

// IsNotification reports whether a value of snmpTrapOID is a notification of
// one of the MIBs, all of which say that a neighbour has changed.
func IsNotification(trap snmpwire.OID) bool {
	return slices.ContainsFunc(versions, func(v version) bool { return trap.HasPrefix(v.notifications) })
}

// Serves reports whether an agent has any object under prefix.
func Serves(agent Agent, prefix snmpwire.OID) bool {
	for range agent.Walk(prefix) {
		return true
	}
	return false
}

// Read returns all of a device's rows, or an error and none. It takes neighbours'
// capacity from the organisationally defined TLV that tlv names.
func Read(agent Agent, tlv compute.TLV) ([]yang.Row, error) {
	v, heard, err := chooseVersion(agent, tlv)
	speaksLLDP := err == nil
	if !speaksLLDP && !errors.Is(err, ErrAbsent) {
		return nil, err
	}

	cdp, err := readCDP(agent)
	if err != nil || !speaksLLDP && !cdp.runs {
		return nil, cmp.Or(err, agent.Err(), ErrAbsent)
	}

	local, advertised := new(yang.ComputeLocal), map[uint32]*port{}
	if speaksLLDP {
		local, advertised = readLocal(agent, v), readLocalPorts(agent, v)

		// A master agent passes over a subagent that has died without a word, so
		// that its tables seem to end early.
		if !Serves(agent, v.root) {
			return nil, cmp.Or(agent.Err(), fmt.Errorf("%s vanished during the walk; did the LLDP daemon stop?", v.name))
		}
	}
	completeLocal(local, agent, cdp, speaksLLDP)

	texts := texts{}
	ports := resolvePorts(v, advertised, heard, readInterfaces(agent)).result(cdp.cache, texts)
	if err := agent.Err(); err != nil {
		return nil, err
	}

	neighbors := cdp.addTo(neighborRows(heard, ports.byNumber, texts), ports.byIndex, texts)
	giveIndexes(neighbors)

	rows := []yang.Row{local}
	for _, row := range ports.byIndex {
		rows = append(rows, row)
	}
	for _, row := range neighbors {
		rows = append(rows, row)
	}
	return rows, nil
}

// chooseVersion returns the first MIB that has neighbours, or else the first
// that is served at all.
func chooseVersion(agent Agent, tlv compute.TLV) (version, []*neighbor, error) {
	var served []version
	for _, v := range versions {
		if !Serves(agent, v.root) {
			continue
		}
		if heard, err := readNeighbors(agent, v, tlv); err != nil || len(heard) > 0 {
			return v, heard, err
		}
		served = append(served, v)
	}

	if len(served) == 0 {
		return version{}, nil, cmp.Or(agent.Err(), ErrAbsent)
	}
	return served[0], nil, nil
}
