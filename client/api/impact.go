package api

// Impact asks what is lost if some nodes or cables fail, all at once.
type Impact struct {
	Node    string `param:"node,arg,list" help:"a host {list} of the nodes that fail, with NODE:PORT for a single cable"`
	Network string `param:"network" help:"the {name} of the network to go by (default: the compute network, unless what fails lies in another)"`
}

func (Impact) answeredBy(*ImpactAnswer) {}

// An ImpactAnswer is what a failure would do to the fabric as it works now.
type ImpactAnswer struct {
	// Network is the one that the answer is of. What fails also has cables in the OtherNetworks.
	Network       string   `json:"network,omitempty"`
	OtherNetworks []string `json:"other-networks,omitempty"`

	// Node is the first thing that fails, and Others are the rest.
	Node   AffectedNode   `json:"node"`
	Others []AffectedNode `json:"others"`
	// NotLive counts their cables that are lost or stale already, and so change nothing here.
	NotLive int `json:"not-live"`

	// CutOff no longer reach the larger part of what they reach now.
	CutOff []AffectedNode `json:"cut-off"`
	// Degraded stay connected, but lose a cable or a way up through the tiers. The
	// next three lists say how.
	Degraded []AffectedNode `json:"degraded"`

	LostRails     []LostRail  `json:"lost-rails"`
	SplitRails    []SplitRail `json:"split-rails"`
	LessBandwidth []Narrowing `json:"less-bandwidth"`
	// LostEntities are active grants whose lender fails, or is parted from their host.
	LostEntities []Entity `json:"lost-entities"`
	// Jobs are those of the schedulers that run on what fails, is cut off or is degraded.
	Jobs []HitJob `json:"jobs"`
}

// A HitJob is a job that a failure would reach.
type HitJob struct {
	Scheduler string `json:"scheduler"`
	ID        string `json:"id"`
	// Lost names its nodes that fail or are cut off, and Degraded those that lose a path.
	Lost     []string `json:"lost"`
	Degraded []string `json:"degraded"`
	// Stale is true if the scheduler's adapter has stopped, so that the job may have ended.
	Stale bool `json:"stale,omitempty"`
}

// An AffectedNode fails, or suffers from a failure.
type AffectedNode struct {
	Name   string `json:"name"`
	ID     string `json:"id"`
	Domain string `json:"domain"`
	// Port is set if only its cable fails.
	Port    string    `json:"port,omitempty"`
	Compute *Capacity `json:"compute,omitempty"`
	// Stale is true if the node is silent, and Compute is what it last told.
	Stale bool `json:"stale,omitempty"`
}

// A LostRail is a host's last cable to a rail, while it stays connected by another.
type LostRail struct {
	Name string `json:"name"`
	ID   string `json:"id"`
	Port string `json:"port"`
	Rail string `json:"rail,omitempty"`
}

// A SplitRail is one whose leaves no longer all reach each other.
type SplitRail struct {
	Rail string `json:"rail"`
	// Parts are at least two, those with the most hosts first.
	Parts []RailPart `json:"parts"`
}

// A RailPart is leaves that still reach each other, and their compute nodes, by name.
type RailPart struct {
	Leaves []string `json:"leaves"`
	Hosts  []string `json:"hosts"`
}

// A Narrowing is a node that is left with fewer uplinks. A host's are its cables to one rail.
type Narrowing struct {
	Name   string `json:"name"`
	ID     string `json:"id"`
	Before int    `json:"uplinks"`
	After  int    `json:"uplinks-left"`
}
