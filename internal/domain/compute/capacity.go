// Package compute defines a node's compute capacity and the LLDP field that
// carries it. The unit is a hundredth of a logical CPU or of a device.
package compute

import "fmt"

const (
	// Unit is the amount of one logical CPU or one device.
	Unit = 100
	// Limit is the greatest amount. Larger ones saturate.
	Limit = 1<<amountBits - 1
)

// A State says whether a node offers compute. The values are those on the wire.
type State uint8

// The states of a node.
const (
	Forwarding State = iota // not a compute node
	Reserved                // a compute node that offers nothing now
	Serving                 // a compute node that offers its capacity
	Fault                   // some of its compute has failed
)

func (s State) String() string {
	if s > Fault {
		return fmt.Sprintf("state %d", uint8(s))
	}
	return [...]string{"forwarding", "reserved", "serving", "fault"}[s]
}

// An Amount is how much of one class of compute exists, and how much is free.
type Amount struct {
	Max, Remaining uint32
}

// Add returns the saturated sum of two amounts.
func (a Amount) Add(b Amount) Amount {
	return Amount{
		Max:       uint32(min(uint64(a.Max)+uint64(b.Max), Limit)),
		Remaining: uint32(min(uint64(a.Remaining)+uint64(b.Remaining), Limit)),
	}
}

// A Capacity is what a node advertises. The zero value is a forwarding node.
type Capacity struct {
	State                        State
	General, Graphics, Dedicated Amount
}

// amounts lists the classes in their order on the wire.
func (c *Capacity) amounts() [3]*Amount {
	return [...]*Amount{&c.General, &c.Graphics, &c.Dedicated}
}

// Withheld returns c with nothing remaining.
func (c Capacity) Withheld() Capacity {
	for _, a := range c.amounts() {
		a.Remaining = 0
	}
	return c
}

// Sum returns the capacity of a node that stands for the given machines. Its
// state is the highest of theirs, in the order forwarding, reserved, serving,
// fault. What a machine does not offer never becomes free by being summed.
func Sum(machines ...Capacity) Capacity {
	var sum Capacity
	for _, m := range machines {
		sum.State = max(sum.State, m.State)
	}

	for _, m := range machines {
		if m.State < Serving && sum.State >= Serving {
			m = m.Withheld()
		}
		sum.General = sum.General.Add(m.General)
		sum.Graphics = sum.Graphics.Add(m.Graphics)
		sum.Dedicated = sum.Dedicated.Add(m.Dedicated)
	}
	return sum
}

// A DeadBand is the drift of a remaining amount that can wait for the next
// periodic advertisement, in percent of the maximum.
type DeadBand uint8

// DefaultDeadBand applies unless the settings name another.
const DefaultDeadBand DeadBand = 5

// Exceeded reports whether the step from the advertised capacity to the
// current one must be advertised at once.
func (d DeadBand) Exceeded(advertised, current Capacity) bool {
	if advertised.State != current.State {
		return true
	}
	for i, was := range advertised.amounts() {
		is := current.amounts()[i]
		drift := uint64(max(was.Remaining, is.Remaining) - min(was.Remaining, is.Remaining))
		if was.Max != is.Max || 100*drift > uint64(d)*uint64(is.Max) {
			return true
		}
	}
	return false
}
