//go:build !linux

package ifstat

// Read is the Reader of this machine, which knows no interface.
func Read() (map[uint32]*Interface, error) { return nil, nil }
