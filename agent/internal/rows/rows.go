// Package rows turns what the agent hears and measures into rows of /compute.
package rows

import (
	"net"
	"net/netip"
	"time"

	"github.com/rackvane/rackvane/agent/internal/lldp"
	"github.com/rackvane/rackvane/internal/domain/lldpid"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/yang"
)

// Text makes text fit for a leaf.
func Text(s string) string { return text.Truncate(text.Clean(s), yang.MaxText) }

// OptionalText returns a leaf that is absent where there is nothing to say.
func OptionalText(s string) *string {
	s = Text(s)
	if s == "" {
		return nil
	}
	return &s
}

// Of returns the row of each item.
func Of[T any, R yang.Row](items []T, row func(T) R) []R {
	rows := make([]R, len(items))
	for i, item := range items {
		rows[i] = row(item)
	}
	return rows
}

// ManagementIPs returns those of the addresses that are IP addresses, the best first.
func ManagementIPs(addresses []lldp.ManagementAddress) (ips lldpid.Management) {
	for _, m := range addresses {
		spelled, _ := lldpid.Address(int(m.Family), []byte(m.Octets))
		ip, _ := netip.ParseAddr(spelled) // A MAC gives none.
		ips.Add(ip)
	}
	return ips
}

// Remote returns the row of a neighbour.
func Remote(n *lldp.Neighbor) *yang.ComputeRemote {
	management := ManagementIPs(n.Management)
	row := &yang.ComputeRemote{
		LocalPortIndex: new(uint32(n.LocalIndex)), Index: new(n.Index), LocalPort: OptionalText(n.LocalName),
		ChassisId: new(n.ChassisText()), ChassisIdSubtype: new(uint32(n.Chassis.Subtype)), ChassisIdOctets: []byte(n.Chassis.Octets),
		PortId: new(n.PortText()), PortIdSubtype: new(uint32(n.Port.Subtype)), PortIdOctets: []byte(n.Port.Octets),
		SystemName: OptionalText(n.SystemName), SystemDescription: OptionalText(n.SystemDescription),
		PortDescription:   OptionalText(n.PortDescription),
		ManagementAddress: management.First(), OtherManagementAddresses: management.Others(),
		Capabilities: new(uint32(n.Capabilities)), EnabledCapabilities: new(uint32(n.EnabledCapabilities)),
		Ttl: new(uint32(n.TTL)),
	}

	if n.Capacity != nil {
		n.Capacity.Fill(row)
	}
	return row
}

// Port returns the row of a local port.
func Port(p lldp.PortStatus) *yang.ComputePort {
	row := &yang.ComputePort{
		Index: new(uint32(p.Index)), Name: OptionalText(p.Name), Alias: OptionalText(p.Alias),
		Description: OptionalText(p.Own.PortDescription), Mac: new(net.HardwareAddr(p.MAC[:]).String()), Up: new(p.Up),
	}

	row.Aggregate = OptionalText(p.Bond)
	if p.Parent != "" {
		row.Kind, row.Parent = yang.PortKindLogical, OptionalText(p.Parent)
	}
	if p.Permanent != p.MAC && p.Permanent != [6]byte{} {
		row.PermanentMac = new(net.HardwareAddr(p.Permanent[:]).String())
	}

	if p.Own.Port.Octets != "" {
		row.PortId, row.PortIdSubtype = new(p.Own.PortText()), new(uint32(p.Own.Port.Subtype))
	}
	return row
}

// Statistics returns a port's counters. lastChange is when its neighbours last changed, or zero.
func Statistics(p lldp.PortStatus, lastChange time.Time) *yang.ComputeStatistics {
	c := p.Counters
	row := &yang.ComputeStatistics{
		Index: new(uint32(p.Index)), Port: OptionalText(p.Name),
		FramesOut: &c.FramesOut, FramesIn: &c.FramesIn, FramesDiscarded: &c.FramesDiscarded, FramesInErrors: &c.FramesInErrors,
		TlvsDiscarded: &c.TLVsDiscarded, TlvsUnrecognized: &c.TLVsUnrecognized, ComputeInvalid: &c.ComputeInvalid,
		Inserts: &c.Inserts, Deletes: &c.Deletes, Ageouts: &c.Ageouts, Drops: &c.Drops,
	}
	if !lastChange.IsZero() {
		row.LastChange = new(uint32(lastChange.Unix()))
	}
	return row
}
