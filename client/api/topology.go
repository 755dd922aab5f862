package api

import (
	"cmp"
	"time"
)

// Topology asks a collector or a controller for the nodes, their free compute and their cables.
type Topology struct {
	ComputeOnly bool `param:"compute-only" help:"leave out the nodes that only forward, and show their segments instead"`
}

func (Topology) answeredBy(*TopologyAnswer) {}

// A TopologyAnswer is the map of the fabric.
type TopologyAnswer struct {
	Nodes []Node `json:"nodes"` // By domain and name.
	// Links has none that is known not to work.
	Links []Link `json:"links"`
	// LostNodes and LostLinks are what the fabric as built has, and the map lacks.
	LostNodes []LostNode `json:"lost-nodes"`
	LostLinks []LostLink `json:"lost-links"`
	// SetAside is empty with ComputeOnly.
	SetAside []Sighting `json:"set-aside"`
	// Segments is nil without ComputeOnly.
	Segments []Segment `json:"segments,omitzero"`
	Networks []Network `json:"networks"`
	Targets  []Target  `json:"targets"`
	// Undiscovered is nil unless a collector's discovery leaves neighbours out.
	Undiscovered []Undiscovered `json:"undiscovered,omitzero"`
	Totals       Totals         `json:"totals"`
}

// A Network is switches and cables that have tiers, rails and groups of their own.
type Network struct {
	Name   string `json:"name"`
	Medium string `json:"medium,omitempty"`
	Hosts  int    `json:"hosts"`
	// Compute is true if jobs are placed on it, and Stated if the settings say so.
	Compute bool `json:"compute"`
	Stated  bool `json:"stated,omitempty"`
}

// Labels returns, by ID, what to call each node: its name, with its ID if another
// has the same name, or its ID alone if it has none.
func (t *TopologyAnswer) Labels() map[string]string {
	namesakes := make(map[string]int, len(t.Nodes))
	for _, n := range t.Nodes {
		namesakes[n.Name]++
	}

	labels := make(map[string]string, len(t.Nodes))
	for _, n := range t.Nodes {
		labels[n.ID] = cmp.Or(n.Name, n.ID)
		if n.Name != "" && namesakes[n.Name] > 1 {
			labels[n.ID] += " (" + n.ID + ")"
		}
	}
	return labels
}

// A Node is a host or a switch.
type Node struct {
	// ID is the chassis ID or, where that is not the node's alone, one made from its name.
	ID string `json:"id"`
	// OtherIDs are the further chassis IDs that the node sends.
	OtherIDs []string `json:"other-ids,omitempty"`
	Name     string   `json:"name"`
	Domain   string   `json:"domain"`
	// Role is host or switch.
	Role string `json:"role"`
	// Stale is true while the node is silent. Its capacity is then in no total.
	Stale      bool      `json:"stale"`
	StaleSince time.Time `json:"stale-since,omitzero"`
	// Source is who tells of the node: self, neighbor or group.
	Source            string `json:"source"`
	Simulated         bool   `json:"simulated,omitempty"`
	ManagementAddress string `json:"management-address,omitempty"`
	// MemberOf is the ID of the node in whose capacity this one's is counted.
	MemberOf string `json:"member-of,omitempty"`
	// Reason is the cause of a fault.
	Reason string `json:"reason,omitempty"`
	// Compute is nil where it is not known.
	Compute *Capacity `json:"compute,omitempty"`
}

// A Link is a cable. Its ends give their nodes by ID.
type Link struct {
	A End `json:"a"`
	B End `json:"b"`
	// SeenBy is a, b, both or operator.
	SeenBy      string `json:"seen-by"`
	Stale       bool   `json:"stale"`
	CrossDomain bool   `json:"cross-domain"`
	// Medium is ethernet, infiniband or nvlink. A server of the first release tells neither it nor Network.
	Medium string `json:"medium,omitempty"`
	// Network is management, which carries no work, the name that the link's source gives, or else ethernet.
	Network string `json:"network,omitempty"`
	// Speed, in megabits per second, and Lanes are told of an InfiniBand link.
	Speed uint32 `json:"speed,omitempty"`
	Lanes uint32 `json:"lanes,omitempty"`
	// Confidence is confirmed, one-sided, listed, shared, guessed or disputed. A server of the
	// first release tells neither it nor Evidence.
	Confidence string `json:"confidence,omitempty"`
	// Evidence has the protocols that show the link, and what it took to name its ends.
	Evidence []string `json:"evidence,omitempty"`
	// ASpellings and BSpellings are the further names of the two ports, by which a plan may call them.
	ASpellings []string `json:"a-spellings,omitempty"`
	BSpellings []string `json:"b-spellings,omitempty"`
	// ADoubt and BDoubt are unnamed or aggregate for an end that is no physical port by its name.
	ADoubt string `json:"a-doubt,omitempty"`
	BDoubt string `json:"b-doubt,omitempty"`
}

// A LostNode is one that has left the map. One that is only stale is still on it.
type LostNode struct {
	ID     string    `json:"id"`
	Name   string    `json:"name"`
	Domain string    `json:"domain"`
	Since  time.Time `json:"since"`
}

// A LostLink is a cable that is known not to work. Its ends give their nodes by ID.
type LostLink struct {
	A     End       `json:"a"`
	B     End       `json:"b"`
	AName string    `json:"a-name"`
	BName string    `json:"b-name"`
	Since time.Time `json:"since"`
	// NoCarrier is false if its ends only no longer hear each other.
	NoCarrier bool `json:"no-carrier"`
}

// A Sighting is something that a port hears, and that is no cable.
type Sighting struct {
	At End `json:"at"`
	// Heard gives an ID that is no node's for a second speaker, and for frames that identify nobody.
	Heard     End    `json:"heard"`
	HeardName string `json:"heard-name,omitempty"`
	// Reason is forwarded, second-speaker, same-node, same-segment, contradicted, undecided,
	// tunnel, echo or anonymous.
	Reason string `json:"reason"`
}

// An End is a port of a node.
type End struct {
	Node string `json:"node"`
	Port string `json:"port"`
}

func (e End) String() string { return e.Node + ":" + e.Port }

// A Segment is a set of forwarding nodes, through which compute nodes reach each other.
type Segment struct {
	ID    string   `json:"id"`
	Nodes []string `json:"nodes"` // The IDs of those compute nodes.
}

// An Undiscovered is a target's neighbour that discovery does not dial.
type Undiscovered struct {
	ChassisID string   `json:"chassis-id"`
	Name      string   `json:"name"`
	Addresses []string `json:"addresses"`
	// Reason is not-allowed, no-address or over-limit.
	Reason string `json:"reason"`
}

// Totals sums up the whole fabric.
type Totals struct {
	General   Total `json:"general"`
	Graphics  Total `json:"graphics"`
	Dedicated Total `json:"dedicated"`
	// IdleGPUs counts the whole GPUs on offer that nothing holds. Graphics.Free also has the unused share of busy ones.
	IdleGPUs uint64 `json:"idle-gpus"`
	// UnresolvedLinks counts the listed links whose ends name no known node, or several.
	UnresolvedLinks uint32 `json:"unresolved-links"`
}

// A Total is one class of compute, in hundredths of a device.
type Total struct {
	Max  uint64 `json:"max"`
	Free uint64 `json:"free"`
}
