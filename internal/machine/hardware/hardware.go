// Package hardware is the seam between an agent and its machine. The agent
// implements it on Linux; the testbed implements it in memory.
package hardware

import (
	"context"
	"net/netip"
)

// A Simulation replaces those parts of the machine that it has.
type Simulation struct {
	Network Network
	// Probe replaces all measurement. The node then says that it is simulated.
	Probe Probe
}

// A Network is a machine's Ethernet ports, as far as LLDP needs them.
type Network interface {
	// Run tells r of the ports and of their LLDP frames until ctx ends.
	Run(ctx context.Context, r Receiver) error
	// Send transmits a whole Ethernet frame on the port with the given index.
	// It does not wait for a congested port.
	Send(port int, frame []byte) error
}

// A Receiver learns what happens on a Network. It is safe for concurrent use.
type Receiver interface {
	// SetPorts replaces the list of ports.
	SetPorts(ports []Port)
	// Receive takes a whole Ethernet frame, and keeps no reference to it.
	Receive(port int, frame []byte)
}

// A Port is a network interface on which LLDP is spoken.
type Port struct {
	// Index is the ifIndex.
	Index int
	Name  string
	// Alias is the operator's description, if any.
	Alias string
	MAC   [6]byte
	// Up is true while the port has carrier.
	Up bool
	// CarrierChanges counts, so that a flap between two lists is not missed.
	CarrierChanges uint32
	// Management lists the machine's addresses to advertise on this port, the best first.
	Management []Address

	// Bond names the bond of which it is a member, and Parent the port under a VLAN device.
	Bond, Parent string
	// Permanent is the MAC that the hardware came with, or zero.
	Permanent [6]byte
	// Bridges and Routes say whether the machine passes traffic on between its ports.
	Bridges, Routes bool
}

// An Address is one of a machine's IP addresses.
type Address struct {
	IP netip.Addr
	// Index is the ifIndex of the interface that holds it.
	Index int
}
