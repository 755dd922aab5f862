package hardware

import "context"

// A Class is a kind of compute.
type Class uint8

// The classes, in their order in the compute field.
const (
	General Class = iota
	Graphics
	Dedicated
)

func (c Class) String() string { return [...]string{"general", "graphics", "dedicated"}[c] }

// A Probe measures some of a machine's devices. Calls never overlap.
type Probe interface {
	// Measure returns the devices. With an error, it returns those that it could
	// still measure. It should give up when ctx ends.
	Measure(ctx context.Context) ([]Device, error)
}

// ProbeFunc makes a Probe of a function.
type ProbeFunc func(ctx context.Context) ([]Device, error)

// Measure calls f.
func (f ProbeFunc) Measure(ctx context.Context) ([]Device, error) { return f(ctx) }

// A Device is a GPU, an accelerator, or all of a machine's CPUs.
type Device struct {
	// Name is stable, and unique on the machine.
	Name  string
	Class Class
	Model string
	// Max and Remaining are in hundredths of a logical CPU or of a device.
	Max, Remaining uint32
	// MemoryTotal and MemoryFree are in bytes, and zero where unknown.
	MemoryTotal, MemoryFree uint64
	// Fault says why the device cannot be used. It is empty for a healthy one.
	Fault string
	// Unanswered is true if the Fault is only that of its probe, which did not get to it.
	Unanswered bool
	// Warning says what is wrong with a device that can still be used.
	Warning string
	// Note says what in the figures is assumed, not measured.
	Note string

	// Address is the PCI address, as Linux spells it. Here and below, what is empty or nil is not known.
	Address      string
	UUID, Driver string
	// Minor is the N of /dev/nvidiaN.
	Minor *uint32
	// Processes counts those that hold the device, or any slice of it.
	Processes *uint32
	// MIG is true for a GPU that is its Slices, of which it may have none.
	MIG    bool
	Slices []Slice
	// Lent is true while the pool has granted the whole device.
	Lent bool

	Affinity Affinity
	Health   Health
}

// A Slice is a part of a GPU in MIG mode.
type Slice struct {
	UUID string
	// Profile is its size, such as 3g.40gb.
	Profile string
	Index   uint32
	// Share is in hundredths of the GPU.
	Share uint32
	// Memory is in bytes.
	Memory                       uint64
	GPUInstance, ComputeInstance *uint32
	Processes                    *uint32
	Lent                         bool
}

// Affinity is where a device lies in its machine.
type Affinity struct {
	NUMANode *uint32
	// NIC is the interface of the nearest NIC, and RDMADevice that NIC's name for RDMA.
	NIC, RDMADevice string
	Path            Path
}

// A Path is what traffic between two PCI devices has to cross. Zero is unknown.
type Path uint8

// The paths, the shortest first.
const (
	PCISwitch Path = iota + 1
	HostBridge
	NUMANode
	System
)

// Health is what a GPU's driver tells of its condition. The probe has judged it, in
// the device's Fault and Warning.
type Health struct {
	// Clock and MaxClock are those of the multiprocessors, in megahertz.
	Clock, MaxClock         *uint32
	PCIeWidth, PCIeMaxWidth *uint32

	// NVLinkCluster and NVLinkClique name the GPU's NVLink domain, if it is in one.
	NVLinkCluster          string
	NVLinkClique           *uint32
	NVLinksUp, NVLinksDown *uint32
	FabricState            string

	ECCErrors                   *uint64
	RemapPending, RemapFailed   *bool
	RecoveryAction              string
	ThermalSlowdown, PowerBrake *bool
	// Xid is the gravest since the GPU's last reset, or 0.
	Xid *uint32
}
