package agent

import (
	"net"
	"net/netip"
	"time"

	"github.com/rackvane/rackvane/agent/internal/lldp"
	"github.com/rackvane/rackvane/internal/domain/lldpid"
	"github.com/rackvane/rackvane/internal/machine/hardware"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/yang"
)

// The model's limits, in bytes.
const (
	maxLeafText   = 1024
	maxDeviceName = 64
)

func leafText(s string) string { return text.Truncate(text.Clean(s), maxLeafText) }

// optionalText returns a leaf that is absent where there is nothing to say.
func optionalText(s string) *string {
	if s = leafText(s); s == "" {
		return nil
	}
	return &s
}

func rowsOf[T any, R yang.Row](items []T, row func(T) R) []R {
	rows := make([]R, len(items))
	for i, item := range items {
		rows[i] = row(item)
	}
	return rows
}

func managementIPs(addresses []lldp.ManagementAddress) (ips lldpid.Management) {
	for _, m := range addresses {
		spelled, _ := lldpid.Address(int(m.Family), []byte(m.Octets))
		ip, _ := netip.ParseAddr(spelled) // A MAC gives none.
		ips.Add(ip)
	}
	return ips
}

func remoteRow(n *lldp.Neighbor) *yang.ComputeRemote {
	management := managementIPs(n.Management)
	row := &yang.ComputeRemote{
		LocalPortIndex: new(uint32(n.LocalIndex)), Index: new(n.Index), LocalPort: optionalText(n.LocalName),
		ChassisId: new(n.ChassisText()), ChassisIdSubtype: new(uint32(n.Chassis.Subtype)), ChassisIdOctets: []byte(n.Chassis.Octets),
		PortId: new(n.PortText()), PortIdSubtype: new(uint32(n.Port.Subtype)), PortIdOctets: []byte(n.Port.Octets),
		SystemName: optionalText(n.SystemName), SystemDescription: optionalText(n.SystemDescription),
		PortDescription:   optionalText(n.PortDescription),
		ManagementAddress: management.First(), OtherManagementAddresses: management.Others(),
		Capabilities: new(uint32(n.Capabilities)), EnabledCapabilities: new(uint32(n.EnabledCapabilities)),
		Ttl: new(uint32(n.TTL)),
	}
	if n.Capacity != nil {
		n.Capacity.Fill(row)
	}
	return row
}

func portRow(p lldp.PortStatus) *yang.ComputePort {
	row := &yang.ComputePort{
		Index: new(uint32(p.Index)), Name: optionalText(p.Name), Alias: optionalText(p.Alias),
		Description: optionalText(p.Own.PortDescription), Mac: new(net.HardwareAddr(p.MAC[:]).String()), Up: new(p.Up),
	}
	if p.Own.Port.Octets != "" {
		row.PortId, row.PortIdSubtype = new(p.Own.PortText()), new(uint32(p.Own.Port.Subtype))
	}
	return row
}

func statisticsRow(p lldp.PortStatus, lastChange time.Time) *yang.ComputeStatistics {
	c := p.Counters
	row := &yang.ComputeStatistics{
		Index: new(uint32(p.Index)), Port: optionalText(p.Name),
		FramesOut: &c.FramesOut, FramesIn: &c.FramesIn, FramesDiscarded: &c.FramesDiscarded, FramesInErrors: &c.FramesInErrors,
		TlvsDiscarded: &c.TLVsDiscarded, TlvsUnrecognized: &c.TLVsUnrecognized, ComputeInvalid: &c.ComputeInvalid,
		Inserts: &c.Inserts, Deletes: &c.Deletes, Ageouts: &c.Ageouts, Drops: &c.Drops,
	}
	if !lastChange.IsZero() {
		row.LastChange = new(uint32(lastChange.Unix()))
	}
	return row
}

func deviceRow(d hardware.Device) *yang.ComputeDevice {
	row := &yang.ComputeDevice{
		Name:  new(text.Shorten(text.Clean(d.Name), maxDeviceName)),
		Class: [...]yang.ComputeClass{yang.ComputeClassGeneral, yang.ComputeClassGraphics, yang.ComputeClassDedicated}[d.Class],
		Model: optionalText(d.Model), Max: &d.Max, Remaining: &d.Remaining,
		Healthy: new(d.Fault == ""), Reason: optionalText(d.Fault), Note: optionalText(d.Note),
	}
	if d.MemoryTotal > 0 {
		row.Memory, row.MemoryFree = &d.MemoryTotal, &d.MemoryFree
	}
	return row
}
