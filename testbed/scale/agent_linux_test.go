package scale

import (
	"fmt"
	"math/rand/v2"
	"net"
	"time"

	"github.com/rackvane/rackvane/internal/domain/lldpid"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// agentTree returns what the node's agent would serve, with the leaves that a real one fills in.
func (n node) agentTree() *mib.Snapshot {
	rows := []yang.Row{n.local()}

	var index uint32
	for c := range n.cables() {
		index++
		rows = append(rows, n.port(index, c), c.remote(index))
		rows = append(rows, sample(index, c.port)...)
	}

	for i := 0; n.isHost() && i < gpus; i++ {
		rows = append(rows, n.gpu(uint32(i)))
	}
	return fixture.Snapshot(rows...)
}

func (n node) address() *string {
	return new(fmt.Sprintf("10.%d.%d.%d", n.domain, uint8(n.place>>8), uint8(n.place)))
}

func (n node) description() *string {
	if n.isHost() {
		return new("Ubuntu 24.04.1 LTS Linux 6.8.0-51-generic x86_64")
	}
	return new("Debian GNU/Linux 12 (bookworm) Linux 6.1.0-28-amd64 x86_64")
}

// capabilities returns LLDP's bit for a station or for a bridge.
func (n node) capabilities() *uint32 {
	if n.isHost() {
		return new(uint32(1 << 7))
	}
	return new(uint32(1 << 2))
}

func (n node) local() yang.Row {
	return n.withCapacity(&yang.ComputeLocal{
		ChassisId: n.id(), ChassisIdSubtype: new(uint32(lldpid.ChassisMAC)), Name: n.name(),
		Description: n.description(), ManagementAddress: n.address(),
		Capabilities: n.capabilities(), EnabledCapabilities: n.capabilities(),
		Offer: new(true), CapacityChanges: new(uint64(1)), LldpInterval: new(uint32(30)), LldpHold: new(uint32(4)),
	})
}

func (n node) port(index uint32, c cable) yang.Row {
	return &yang.ComputePort{
		Index: &index, IfIndex: &index, Name: &c.port, Description: &c.port,
		PortId: &c.port, PortIdSubtype: new(uint32(lldpid.PortInterfaceName)), Mac: new(net.HardwareAddr(n.mac(index)).String()),
		Up: new(true), Enabled: new(true), Promiscuous: new(false), Speed: new(uint32(400_000)), Mtu: new(uint32(9000)),
	}
}

func (c cable) remote(index uint32) yang.Row {
	return c.peer.withCapacity(&yang.ComputeRemote{
		LocalPortIndex: &index, Index: new(uint32(1)), LocalPort: &c.port,
		ChassisId: c.peer.id(), ChassisIdSubtype: new(uint32(lldpid.ChassisMAC)), ChassisIdOctets: c.peer.mac(0),
		PortId: &c.peerPort, PortIdSubtype: new(uint32(lldpid.PortInterfaceName)), PortIdOctets: []byte(c.peerPort), PortDescription: &c.peerPort,
		SystemName: c.peer.name(), SystemDescription: c.peer.description(), ManagementAddress: c.peer.address(),
		Capabilities: c.peer.capabilities(), EnabledCapabilities: c.peer.capabilities(), Ttl: new(uint32(120)),
	})
}

// sample returns the counters, rates and LLDP statistics of a port that is busy and sound.
func sample(index uint32, port string) []yang.Row {
	now, none, never := new(uint32(time.Now().Unix())), new(uint64), new(uint32)
	many := func() *uint64 { return new(rand.Uint64N(1 << 40)) }
	traffic := func() *uint32 { return new(10_000 * rand.Uint32N(30)) }

	return []yang.Row{
		&yang.ComputePortCounters{
			Index: &index, Name: &port, Sampled: now, CarrierChanges: new(uint64(2)),
			InOctets: many(), OutOctets: many(), InPackets: many(), OutPackets: many(), InMulticast: many(),
			InPauses: many(), OutPauses: many(), InCnps: many(), OutCnps: many(), EcnMarked: many(),
			InErrors: none, OutErrors: none, InDiscards: none, OutDiscards: none, CrcErrors: none, SymbolErrors: none,
		},
		&yang.ComputePortRates{
			Index: &index, Name: &port, InTraffic: traffic(), OutTraffic: traffic(),
			Errors: never, Discards: never, CarrierChanges: never, InPauses: never, OutPauses: never, InCnps: never, EcnMarked: never,
		},
		&yang.ComputeStatistics{
			Index: &index, Port: &port, FramesOut: many(), FramesIn: many(), Inserts: new(uint64(1)), LastChange: now,
			FramesDiscarded: none, FramesInErrors: none, TlvsDiscarded: none, TlvsUnrecognized: none, ComputeInvalid: none,
			Deletes: none, Ageouts: none, Drops: none,
		},
	}
}

// resample gives each of an agent's ports a new sample.
func resample(agent *mib.Store) {
	agent.Update(func(txn *mib.Txn) {
		for port := range mib.All[*yang.ComputePort](txn.Snapshot()) {
			for _, row := range sample(port.GetIndex(), port.GetName()) {
				txn.Put(row)
			}
		}
	})
}

func (n node) gpu(i uint32) yang.Row {
	row := &yang.ComputeDevice{
		Name: new(fmt.Sprint("gpu", i)), Class: yang.ComputeClassGraphics, Model: new("simulated"), DriverVersion: new("570.86.15"),
		Uuid:       new(fmt.Sprintf("GPU-%08x-0000-4000-8000-%x", i, n.mac(0))),
		PciAddress: new(fmt.Sprintf("0000:%02x:00.0", 0x18+0x10*i)), Minor: &i, NumaNode: new(i / 4),
		Nic: new(fmt.Sprint("eth", int(i)%n.Rails)), NicRdmaDevice: new(fmt.Sprint("mlx5_", int(i)%n.Rails)),
		Healthy: new(true), Max: new(uint32(100)), Remaining: new(uint32(100)), Processes: new(uint32),
		Memory: new(uint64(80 << 30)), MemoryFree: new(80<<30 - rand.Uint64N(1<<30)),
		Clock: new(uint32(1980)), MaxClock: new(uint32(1980)), PcieWidth: new(uint32(16)), PcieMaxWidth: new(uint32(16)),
		NvlinksUp: new(uint32(18)), NvlinksDown: new(uint32), EccErrors: new(uint64),
		RemapPending: new(false), RemapFailed: new(false), ThermalSlowdown: new(false), PowerBrake: new(false),
	}

	if n.isFlawed() && i == 0 {
		row.PcieWidth, row.Warning = new(uint32(8)), new("its PCIe link has 8 of 16 lanes")
	}
	return row
}
