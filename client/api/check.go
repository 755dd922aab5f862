package api

// A Status is the outcome of a check.
type Status string

// The statuses, which a Nagios plug-in gives as 0, 1 and 2.
const (
	StatusOK       Status = "ok"
	StatusWarning  Status = "warning"
	StatusCritical Status = "critical"
)

// CheckHealth asks a collector or a controller what is wrong.
type CheckHealth struct{}

func (CheckHealth) answeredBy(*CheckHealthAnswer) {}

// A CheckHealthAnswer lists what is wrong.
type CheckHealthAnswer struct {
	Status Status `json:"status"`
	// Counts has the number of nodes, and of findings of each kind.
	Counts   map[string]int `json:"counts"`
	Findings []Finding      `json:"findings"`
}

// A Finding is one thing that is wrong.
type Finding struct {
	// Kind is fault, failed-target, stale, over-threshold, pool-stalled or cluster.
	Kind    string `json:"kind"`
	Subject string `json:"subject"`
	Reason  string `json:"reason,omitempty"`
	// Node is the ID of the node concerned, if there is one.
	Node string `json:"node,omitempty"`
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
