// Package ifstat reads what IF-MIB says of an interface and the model does not.
// Traffic counters never rest, so they are read on request and not stored.
package ifstat

// A Reader returns a machine's interfaces by ifIndex.
type Reader func() (map[uint32]*Interface, error)

// An Interface is the state and the traffic of one network interface.
type Interface struct {
	Name        string
	MTU         uint32
	Megabits    uint32 // a second; zero if unknown
	Enabled     bool
	Promiscuous bool
	In, Out     Traffic
	// InMulticast is a part of In.Packets.
	InMulticast uint64
}

// Traffic counts one direction.
type Traffic struct{ Octets, Packets, Errors, Discards uint64 }
