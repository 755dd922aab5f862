// Package openconfig turns a switch's OpenConfig notifications into our tables
// /compute/local, remote, port, port-counters and port-rates. It does no I/O.
package openconfig

import (
	"cmp"
	"time"

	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/domain/portrate"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// Trees is what a switch has said, by subscription. One that it lacks is nil.
type Trees struct {
	// LLDP holds the neighbours. LLDPState holds /lldp/state, if that came apart.
	LLDP, LLDPState *Tree
	System          *Tree
	Interfaces, QoS *Tree
}

// A Switch makes the rows of one device, for one goroutine.
type Switch struct {
	// TLV is the one that carries a neighbour's capacity.
	TLV compute.TLV
	// Interval is the time between two samples.
	Interval time.Duration
	// Base has rows that every snapshot shall have. It may be nil.
	Base *mib.Snapshot

	snapshot *mib.Snapshot
	sources  Trees
	meters   map[string]*meter // By the port's name.
}

// Snapshot returns the trees as rows. It is the last one if no row has changed.
func (s *Switch) Snapshot(trees Trees, now time.Time) *mib.Snapshot {
	txn := cmp.Or(s.snapshot, s.Base, new(mib.Snapshot)).Begin()
	ports := trees.ports()

	// Rows of neighbours are the costly ones, and a sample of counters leaves them be.
	portsChanged := s.putPorts(txn, ports, now)
	if trees.takeLLDPChange() || portsChanged || trees != s.sources {
		hostname := cmp.Or(trees.System.at("system").leaf("state", "hostname"), trees.System.at("system").leaf("config", "hostname"))
		mib.Replace(txn, local(cmp.Or(trees.LLDPState, trees.LLDP).at("lldp"), hostname))
		mib.Replace(txn, s.remotes(ports))
	}

	s.snapshot, s.sources = txn.Snapshot(), trees
	return s.snapshot
}

// takeLLDPChange reports whether local and remote may differ since the last call.
func (t Trees) takeLLDPChange() (changed bool) {
	for _, tree := range []*Tree{t.LLDP, t.LLDPState, t.System} {
		if tree != nil {
			changed, tree.changed = changed || tree.changed, false
		}
	}
	return changed
}

// putPorts writes the three tables of ports, and reports whether /compute/port changed.
func (s *Switch) putPorts(txn *mib.Txn, ports []*port, now time.Time) bool {
	var (
		rows     []*yang.ComputePort
		counters []*yang.ComputePortCounters
		rates    []*yang.ComputePortRates
	)
	meters := make(map[string]*meter, len(ports))
	for _, p := range ports {
		row := p.row(mib.Numbered[*yang.ComputePort](s.snapshot, p.index), now)
		rows = append(rows, row)

		// A sample that arrives in two parts must not end two periods.
		m := s.meters[p.name]
		if m == nil {
			m = &meter{Meter: portrate.Meter{Period: s.Interval * 3 / 4}}
		}
		m.read(p, row, now)
		meters[p.name] = m
		counters, rates = append(counters, m.counters...), append(rates, m.rates...)
	}
	s.meters = meters

	before := txn.Snapshot()
	mib.Replace(txn, rows)
	changed := txn.Snapshot() != before

	mib.Replace(txn, counters)
	mib.Replace(txn, rates)
	return changed
}

func (s *Switch) remotes(ports []*port) (rows []*yang.ComputeRemote) {
	for _, p := range ports {
		index, name := p.index, clean(p.name) // Copies, so that no row keeps a tree alive.
		for _, row := range neighbors(p.lldp, s.TLV) {
			row.LocalPortIndex, row.LocalPort = &index, name
			rows = append(rows, row)
		}
	}
	return rows
}
