package rows

import (
	"github.com/rackvane/rackvane/internal/machine/hardware"
	"github.com/rackvane/rackvane/yang"
)

var (
	classes = [...]yang.ComputeClass{
		hardware.General: yang.ComputeClassGeneral, hardware.Graphics: yang.ComputeClassGraphics, hardware.Dedicated: yang.ComputeClassDedicated,
	}
	paths = [...]yang.PciPath{
		hardware.PCISwitch: yang.PciPathSwitch, hardware.HostBridge: yang.PciPathHostBridge,
		hardware.NUMANode: yang.PciPathNumaNode, hardware.System: yang.PciPathSystem,
	}
)

// Device returns the row of a measured device.
func Device(d hardware.Device) *yang.ComputeDevice {
	h := d.Health
	row := &yang.ComputeDevice{
		Name: deviceName(d), Class: classes[d.Class], Model: OptionalText(d.Model), Max: &d.Max, Remaining: &d.Remaining,
		Healthy: new(d.Fault == ""), Reason: OptionalText(d.Fault), Warning: OptionalText(d.Warning), Note: OptionalText(d.Note),

		Uuid: OptionalText(d.UUID), PciAddress: OptionalText(d.Address), Minor: d.Minor, DriverVersion: OptionalText(d.Driver),
		Processes: d.Processes, Mig: ifTrue(d.MIG), Lent: ifTrue(d.Lent),

		NumaNode: d.Affinity.NUMANode, NicPath: paths[d.Affinity.Path],
		Nic: OptionalText(d.Affinity.NIC), NicRdmaDevice: OptionalText(d.Affinity.RDMADevice),

		Clock: h.Clock, MaxClock: h.MaxClock, PcieWidth: h.PCIeWidth, PcieMaxWidth: h.PCIeMaxWidth,
		NvlinkCluster: OptionalText(h.NVLinkCluster), NvlinkClique: h.NVLinkClique,
		NvlinksUp: h.NVLinksUp, NvlinksDown: h.NVLinksDown, FabricState: OptionalText(h.FabricState),
		EccErrors: h.ECCErrors, RemapPending: h.RemapPending, RemapFailed: h.RemapFailed, RecoveryAction: OptionalText(h.RecoveryAction),
		ThermalSlowdown: h.ThermalSlowdown, PowerBrake: h.PowerBrake, Xid: h.Xid,
	}
	if d.MemoryTotal > 0 {
		row.Memory, row.MemoryFree = &d.MemoryTotal, &d.MemoryFree
	}
	return row
}

// Slices returns the rows of the devices' MIG slices.
func Slices(devices []hardware.Device) []*yang.ComputeSlice {
	var rows []*yang.ComputeSlice
	for _, d := range devices {
		for _, s := range d.Slices {
			row := &yang.ComputeSlice{
				Name: new(yang.ColumnFor[*yang.ComputeSlice]("name").Fit(s.UUID)), Device: deviceName(d), Index: &s.Index,
				Profile: OptionalText(s.Profile), Share: &s.Share, GpuInstance: s.GPUInstance, ComputeInstance: s.ComputeInstance,
				Processes: s.Processes, Lent: ifTrue(s.Lent),
			}
			if s.Memory > 0 {
				row.Memory = &s.Memory
			}
			rows = append(rows, row)
		}
	}
	return rows
}

func deviceName(d hardware.Device) *string {
	return new(yang.ColumnFor[*yang.ComputeDevice]("name").Fit(d.Name))
}

func ifTrue(b bool) *bool {
	if !b {
		return nil
	}
	return &b
}
