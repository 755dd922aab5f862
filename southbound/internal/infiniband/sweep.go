// Package infiniband reads a subnet through the diagnostic tools, or from a file of
// their output. What it publishes is the subnet's own /topology, with a node for each
// switch and each adapter. Folding adapters into hosts is up to the collector.
package infiniband

import (
	"cmp"
	"fmt"
)

// A guid names a switch, an adapter or one of an adapter's ports.
type guid uint64

func (g guid) String() string { return fmt.Sprintf("0x%016x", uint64(g)) }

// A chip is a switch, one chip of a director, a router or an adapter.
type chip struct {
	guid        guid
	forwards    bool
	description string
	// sharp is true for the aggregation node inside a switch.
	sharp bool
}

// A socket is a port of a chip.
type socket struct {
	chip   guid
	number uint8
}

func (s socket) compare(other socket) int {
	return cmp.Or(cmp.Compare(s.chip, other.chip), cmp.Compare(s.number, other.number))
}

// An end is one of a cable's two.
type end struct {
	*chip
	number uint8
	// port is an adapter's port's own GUID, and otherwise the chip's.
	port guid
}

func (e end) socket() socket { return socket{chip: e.guid, number: e.number} }

// A rate is how a link runs. What is not known is zero.
type rate struct {
	lanes     uint32
	laneSpeed uint32 // In megabits per second.
}

func (r rate) speed() uint32 { return r.lanes * r.laneSpeed }

// laneSpeeds are the nominal ones, as sysfs gives them too.
var laneSpeeds = map[string]uint32{
	"SDR": 2_500, "DDR": 5_000, "QDR": 10_000, "FDR10": 10_000, "FDR": 14_000,
	"EDR": 25_000, "HDR": 50_000, "NDR": 100_000, "XDR": 200_000,
}

// A cable joins two ports. The end that listed it first is the first.
type cable struct {
	ends [2]end
	rate
	line int

	// answered is true once its second end has listed it too.
	answered bool
	// kept is true if only an earlier sweep has found it.
	kept bool
	// split is true if it is one half of a port that is split in two.
	split bool
}

// from returns the cable's ends, that at a socket first.
func (c *cable) from(s socket) (near, far end) {
	if c.ends[0].socket() == s {
		return c.ends[0], c.ends[1]
	}
	return c.ends[1], c.ends[0]
}

// A sweep is what one run of ibnetdiscover has found.
type sweep struct {
	chips  map[guid]*chip
	cables []*cable
	at     map[socket]*cable

	// origin is the chip from which it began, if it tells.
	origin guid
	// complaints say why it may have missed something.
	complaints complaints
}

func newSweep() *sweep { return &sweep{chips: map[guid]*chip{}, at: map[socket]*cable{}} }

func (s *sweep) partial() bool { return s.complaints.count > 0 }

func (s *sweep) add(c *cable) {
	s.cables = append(s.cables, c)
	s.at[c.ends[0].socket()], s.at[c.ends[1].socket()] = c, c
}

// keep adds what an earlier sweep had and this one lacks, unless another cable has taken one of its ports.
func (s *sweep) keep(earlier *sweep) {
	for _, old := range earlier.cables {
		if s.at[old.ends[0].socket()] != nil || s.at[old.ends[1].socket()] != nil {
			continue
		}

		c := *old
		c.kept = true
		for i, e := range c.ends {
			c.ends[i].chip = cmp.Or(s.chips[e.guid], e.chip)
		}
		s.add(&c)
	}
}

// markSplits finds the links that are two lanes wide by design: those that a switch has
// in a pair of ports, 1 and 2 or 3 and 4. One stays so while its other half is down.
func (s *sweep) markSplits(earlier *sweep) {
	isHalf := func(c *cable) bool { return c != nil && c.lanes == 2 }

	for _, c := range s.cables {
		for _, e := range c.ends {
			if !isHalf(c) || !e.forwards {
				continue
			}

			other := s.at[socket{chip: e.guid, number: (e.number - 1) ^ 1 + 1}]
			was := earlier.at[e.socket()]
			c.split = c.split || isHalf(other) || other == nil && was != nil && was.split
		}
	}
}
