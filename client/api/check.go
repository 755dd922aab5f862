package api

import "time"

// A Status is the outcome of a check.
type Status string

// The statuses, which a Nagios plug-in gives as 0, 1 and 2.
const (
	StatusOK       Status = "ok"
	StatusWarning  Status = "warning"
	StatusCritical Status = "critical"
)

// CheckHealth asks a collector or a controller what is wrong.
type CheckHealth struct {
	Node string `param:"node" help:"only what bears on these {nodes}: a name, a chassis ID or a Slurm host list"`
}

func (CheckHealth) answeredBy(*CheckHealthAnswer) {}

// A CheckHealthAnswer lists what is wrong, the gravest first.
type CheckHealthAnswer struct {
	Status Status `json:"status"`
	// Counts has the number of nodes, of muted findings, and of the others by
	// severity and by kind. That of stale also has the nodes that a cause explains.
	Counts   map[string]int `json:"counts"`
	Findings []Finding      `json:"findings"`
	// Muted are those that maintenance keeps out of the status.
	Muted []Finding `json:"muted"`
	// Uncounted are the subnets of whose errors the status says nothing.
	Uncounted []Uncounted `json:"uncounted,omitempty"`
}

// Uncounted is an InfiniBand subnet whose error counters are not being read.
type Uncounted struct {
	Network string `json:"network"`
	Reason  string `json:"reason"`
}

// A Finding is one thing that is wrong.
type Finding struct {
	// ID stays while the trouble lasts, and is the same on every server.
	ID string `json:"id"`
	// Kind is one of the catalogue, such as lost-cable.
	Kind     string    `json:"kind"`
	Severity Status    `json:"severity"`
	Subject  string    `json:"subject"`
	Reason   string    `json:"reason,omitempty"`
	Remedy   string    `json:"remedy,omitempty"`
	Since    time.Time `json:"since,omitzero"`
	Domain   string    `json:"domain,omitempty"`

	// Node is the ID of the node concerned, if there is one. Of a cable's two, it is
	// the one nearer to the hosts, and Peer is the other.
	Node     string `json:"node,omitempty"`
	NodeName string `json:"node-name,omitempty"`
	Port     string `json:"port,omitempty"`
	Peer     string `json:"peer,omitempty"`
	PeerName string `json:"peer-name,omitempty"`
	PeerPort string `json:"peer-port,omitempty"`
	Link     string `json:"link,omitempty"`

	// Own is true if the fault lies in the node or its cable, and harms work there.
	Own   bool `json:"own"`
	Muted bool `json:"muted"`

	// Hides counts the findings that this one explains, and Effects says of which kinds.
	Hides   uint32 `json:"hides,omitempty"`
	Effects string `json:"effects,omitempty"`
	// Cause is set in an answer about some nodes, where a finding elsewhere explains this one.
	Cause *Cause `json:"cause,omitempty"`
}

// A Cause names the finding that explains another.
type Cause struct {
	ID      string `json:"id"`
	Kind    string `json:"kind,omitempty"`
	Subject string `json:"subject,omitempty"`
}

// CheckCabling holds the cables against a plan.
type CheckCabling struct {
	Plan         []byte `param:"plan,body" help:"the plan, as CSV or in the DOT form of Cumulus PTM"`
	PlannedNodes bool   `param:"planned-nodes" help:"count a cable as unexpected only between nodes that the plan names"`
}

func (CheckCabling) answeredBy(*CheckCablingAnswer) {}

// A CheckCablingAnswer lists the cables that are not known to be as planned.
type CheckCablingAnswer struct {
	Status Status `json:"status"`
	// Counts has the number of cables that are planned, correct, and of each verdict.
	Counts   map[string]int `json:"counts"`
	Findings []CableFinding `json:"findings"`
}

// A CableFinding is one difference from the plan.
type CableFinding struct {
	// Verdict is miswired, missing, unexpected or unverified.
	Verdict string  `json:"verdict"`
	Planned *Cable  `json:"planned,omitempty"`
	Found   []Cable `json:"found"`
	Note    string  `json:"note,omitempty"`
}

// A Cable joins two ports. Its ends give their nodes as a plan would.
type Cable struct {
	A End `json:"a"`
	B End `json:"b"`
}

func (c Cable) String() string { return c.A.String() + " -- " + c.B.String() }
