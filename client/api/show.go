package api

import "time"

// Show asks for all that is known of one node.
type Show struct {
	Node string `param:"node,arg" help:"the node's {name} or chassis ID"`
}

func (Show) answeredBy(*ShowAnswer) {}

// A ShowAnswer is one node, whole.
type ShowAnswer struct {
	Node        Node   `json:"node"`
	Description string `json:"description,omitempty"`
	// Lost is true if the node has left the map. Node is then as it is remembered, and stale.
	Lost   bool `json:"lost"`
	CutOff bool `json:"cut-off"`

	Position Position `json:"position"`
	Devices  []Device `json:"devices"`
	// Stock sums up the devices by model. A controller has this alone.
	Stock []Stock `json:"stock"`
	Ports []Port  `json:"ports"`

	// Findings include those that are muted, and the effects here of causes elsewhere.
	Findings    []Finding `json:"findings"`
	Maintenance []Window  `json:"maintenance"`
	// Borrowed are the entities that the node holds, and Lent those of its own that a host holds.
	Borrowed []Entity `json:"borrowed"`
	Lent     []Entity `json:"lent"`

	// Unknown has a sentence for each thing that the server cannot tell, or not as it is now.
	Unknown []string `json:"unknown"`
}

// A Position is a node's place in the fabric as built.
type Position struct {
	// Tier is 0 for a host, 1 for a leaf and so on, or nil if it is not known.
	Tier *int   `json:"tier,omitempty"`
	Rail string `json:"rail,omitempty"`
	// Groups hold the node, from the smallest up.
	Groups []string `json:"groups"`
	// Management is true for a switch of the management network.
	Management bool `json:"management,omitempty"`
}

// A Device is a node's CPUs, or one of its GPUs or accelerators.
type Device struct {
	Name string `json:"name"`
	// Class is general, graphics or dedicated.
	Class string `json:"class"`
	Model string `json:"model,omitempty"`
	// State is healthy, degraded or failed.
	State   string `json:"state"`
	Compute Amount `json:"compute"`
	Memory  uint64 `json:"memory,omitempty"` // In bytes.
	// Reason says why it has failed or is degraded, and Note what in its figures is assumed.
	Reason string `json:"reason,omitempty"`
	Note   string `json:"note,omitempty"`

	UUID string `json:"uuid,omitempty"`
	// Processes counts those that hold it. It is nil where that is not known.
	Processes *uint32 `json:"processes,omitempty"`
	// Lent is true while the pool has granted it.
	Lent bool `json:"lent,omitempty"`
	// Slices are what a GPU in MIG mode is.
	Slices   []Slice   `json:"slices,omitempty"`
	Affinity *Affinity `json:"affinity,omitempty"`
}

// A Slice is a part of a GPU in MIG mode.
type Slice struct {
	UUID      string  `json:"uuid"`
	Profile   string  `json:"profile"`
	Memory    uint64  `json:"memory,omitempty"` // In bytes.
	Processes *uint32 `json:"processes,omitempty"`
	Lent      bool    `json:"lent,omitempty"`
}

// An Affinity is a device's place in its machine, and its shortest way into the fabric.
type Affinity struct {
	NUMANode *uint32 `json:"numa-node,omitempty"`
	// NIC is the interface of the nearest NIC, and RDMADevice that NIC's name for RDMA.
	NIC        string `json:"nic,omitempty"`
	RDMADevice string `json:"rdma-device,omitempty"`
	// Path is what lies between the two: switch, host-bridge, numa-node or system.
	Path string `json:"path,omitempty"`
	Rail string `json:"rail,omitempty"`
	// Leaf is the far end of the NIC's cable, if one is known.
	Leaf *Peer `json:"leaf,omitempty"`
}

// A Stock counts a node's devices of one model.
type Stock struct {
	Class   string `json:"class"`
	Model   string `json:"model,omitempty"`
	Devices uint32 `json:"devices"`
	Idle    uint32 `json:"idle"`
}

// A Port is one that its node lists, or that has a cable.
type Port struct {
	Name string `json:"name"`
	// State is up, down, shut or unknown.
	State string `json:"state"`
	MAC   string `json:"mac,omitempty"`
	Speed uint32 `json:"speed,omitempty"` // In megabits per second.
	MTU   uint32 `json:"mtu,omitempty"`
	Peers []Peer `json:"peers"`

	// Counters and Rates go by the names of the leaves in /compute/port-counters and
	// /compute/port-rates. What the device does not count is absent.
	Counters map[string]uint64 `json:"counters,omitempty"`
	Sampled  time.Time         `json:"sampled,omitzero"`
	Rates    map[string]uint64 `json:"rates,omitempty"`
}

// A Peer is the far end of a port's cable.
type Peer struct {
	Name string `json:"name"`
	ID   string `json:"id"`
	Port string `json:"port"`
	// State is the cable's: live, stale or lost.
	State      string    `json:"state"`
	LostSince  time.Time `json:"lost-since,omitzero"`
	Management bool      `json:"management,omitempty"`
}
