package lldpmib

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/domain/lldpid"
	"github.com/rackvane/rackvane/internal/wire/snmpwire"
)

// The columns of lldpRemTable.
const (
	chassisIDSubtype = iota + 4
	chassisID
	portIDSubtype
	portID
	portDescription
	systemName
	systemDescription
	capabilitiesSupported
	capabilitiesEnabled
	endOfColumns
)

const (
	maxNeighborRows = 20_000
	maxReadings     = 3 // of a table that keeps changing
	maxIndexArcs    = 4
)

// A slot is a row's index without its time mark, which may differ from column to
// column and from table to table.
type slot struct {
	arcs                       int    // in the whole index
	port, destination, ordinal uint32 // port is zero where the device does not say
}

// splitIndex reads the standard's index, and the shorter ones that devices use.
func splitIndex(index snmpwire.OID) (s slot, timeMark uint32, ok bool) {
	s.arcs = len(index)
	switch s.arcs {
	case 1:
		s.ordinal = index[0]
	case 2:
		s.port, s.ordinal = index[0], index[1]
		if s.port == 0 { // a time mark, then the port
			s.port, s.ordinal = index[1], 0
		}
	case 3:
		timeMark, s.port, s.ordinal = index[0], index[1], index[2]
	case maxIndexArcs:
		timeMark, s.port, s.destination, s.ordinal = index[0], index[1], index[2], index[3]
	default:
		return slot{}, 0, false
	}
	return s, timeMark, true
}

// A neighbor is what the remote tables say under one slot.
type neighbor struct {
	slot
	timeMark   uint32
	columns    [endOfColumns - chassisIDSubtype]cell
	management lldpid.Management
	capacity   *compute.Capacity
}

// A cell is a column's value in a row.
type cell struct {
	octets  string
	number  uint32
	present bool
}

func (n *neighbor) cell(column uint32) *cell { return &n.columns[column-chassisIDSubtype] }

// contradicts reports whether two rows of a slot are about different neighbours.
func (n *neighbor) contradicts(other *neighbor) bool {
	return slices.ContainsFunc([]uint32{chassisID, portID}, func(column uint32) bool {
		a, b := n.cell(column).octets, other.cell(column).octets
		return a != "" && b != "" && a != b
	})
}

// A table holds each slot's neighbours, oldest first. Nearly all have one.
type table map[slot][]*neighbor

// readNeighbors reads the remote tables. A walk goes column by column, so one
// during which a neighbour came or went has half a row: it is made again.
func readNeighbors(agent Agent, v version, tlv compute.TLV) ([]*neighbor, error) {
	for range maxReadings {
		rows, err := readRows(agent, v)
		if err != nil || len(rows) == 0 {
			return nil, cmp.Or(err, agent.Err())
		}

		// The first column that the device serves is walked again, to see whether rows came or went.
		witness := uint32(chassisIDSubtype)
		for len(slotsWith(rows, witness)) == 0 {
			witness++
		}

		before, t := slotsWith(rows, witness), fold(rows)
		t.readAddresses(agent, v)
		t.readCapacity(agent, v, tlv)

		after := map[slot]bool{}
		for row := range walkColumn(agent, v, witness) {
			after[row.slot] = true
		}
		if agent.Err() != nil || maps.Equal(before, after) {
			return slices.Concat(slices.Collect(maps.Values(t))...), agent.Err()
		}
	}
	return nil, fmt.Errorf("the neighbours in %s changed during each of %d walks", v.name, maxReadings)
}

type rowIndex struct {
	slot
	timeMark uint32
}

func readRows(agent Agent, v version) (map[rowIndex]*neighbor, error) {
	rows := map[rowIndex]*neighbor{}
	for column := uint32(chassisIDSubtype); column < endOfColumns; column++ {
		for at, value := range walkColumn(agent, v, column) {
			if rows[at] == nil {
				rows[at] = &neighbor{slot: at.slot, timeMark: at.timeMark}
			}
			*rows[at].cell(column) = cell{octets: value.Octets, number: number(value), present: true}
			if len(rows) > maxNeighborRows {
				return nil, fmt.Errorf("cut off: the neighbour table of %s does not end within %d rows", v.name, maxNeighborRows)
			}
		}
	}
	return rows, nil
}

func walkColumn(agent Agent, v version, column uint32) iter.Seq2[rowIndex, snmpwire.Value] {
	return func(yield func(rowIndex, snmpwire.Value) bool) {
		for index, value := range walkOnce(agent, v.remote(1, 1, column+v.shift)) {
			if s, timeMark, ok := splitIndex(index); ok && !yield(rowIndex{s, timeMark}, value) {
				return
			}
		}
	}
}

// walkOnce walks a column whose index begins with a time mark. An agent that
// takes TimeFilter (RFC 2021) to the letter has every row under mark 0, then again
// under 1, 2 and each tick up to its last change: millions of copies.
func walkOnce(agent Agent, column snmpwire.OID) iter.Seq2[snmpwire.OID, snmpwire.Value] {
	return func(yield func(snmpwire.OID, snmpwire.Value) bool) {
		var underZero []snmpwire.OID
		for index, value := range agent.Walk(column) {
			switch {
			case len(index) < 3:
			case index[0] == 0:
				underZero = append(underZero, index[1:])
			case index[0] == 1 && slices.ContainsFunc(underZero, func(o snmpwire.OID) bool { return slices.Equal(o, index[1:]) }):
				return
			default:
				underZero = nil
			}
			if !yield(index, value) {
				return
			}
		}
	}
}

func slotsWith(rows map[rowIndex]*neighbor, column uint32) map[slot]bool {
	slots := map[slot]bool{}
	for _, row := range rows {
		if row.cell(column).present {
			slots[row.slot] = true
		}
	}
	return slots
}

// fold joins the rows that a slot has under several time marks; the later values
// win. Some devices give every neighbour of a port the same slot: those stay apart.
func fold(rows map[rowIndex]*neighbor) table {
	t := table{}
	for _, row := range slices.SortedFunc(maps.Values(rows), byAge) {
		if known := t[row.slot]; len(known) > 0 && !known[len(known)-1].contradicts(row) {
			last := known[len(known)-1]
			last.timeMark = row.timeMark
			for i, c := range row.columns {
				if c.present && (c.octets != "" || last.columns[i].octets == "") {
					last.columns[i] = c
				}
			}
		} else {
			t[row.slot] = append(known, row)
		}
	}
	return t
}

func byAge(a, b *neighbor) int {
	return cmp.Or(cmp.Compare(a.timeMark, b.timeMark), cmp.Compare(a.ordinal, b.ordinal),
		cmp.Compare(a.destination, b.destination), cmp.Compare(a.port, b.port), cmp.Compare(a.arcs, b.arcs))
}

// owner returns the neighbour that a row of another table is about, or nil, and
// the rest of that row's index.
func (t table) owner(index snmpwire.OID) (*neighbor, snmpwire.OID) {
	for arcs := min(maxIndexArcs, len(index)); arcs > 0; arcs-- {
		s, timeMark, _ := splitIndex(index[:arcs])
		if known := t[s]; len(known) > 0 {
			i, _ := slices.BinarySearchFunc(known, timeMark, func(n *neighbor, mark uint32) int { return cmp.Compare(n.timeMark, mark) })
			return known[min(i, len(known)-1)], index[arcs:]
		}
	}
	return nil, nil
}

func (t table) readAddresses(agent Agent, v version) {
	// The address is in the index, so any one column will do.
	for column, found := uint32(3), false; column <= 5 && !found; column++ {
		for index := range walkOnce(agent, v.remote(2, 1, column)) {
			found = true
			if n, rest := t.owner(index); n != nil {
				n.management.Add(addressInIndex(rest))
			}
		}
	}
}

func (t table) readCapacity(agent Agent, v version, tlv compute.TLV) {
	for index, value := range walkOnce(agent, v.remote(4, 1, 4)) {
		if n, rest := t.owner(index); n != nil && namesTLV(rest, tlv) {
			if capacity, err := compute.Decode([]byte(value.Octets)); err == nil {
				n.capacity = &capacity
			}
		}
	}
}
