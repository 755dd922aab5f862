package api

// Forget takes nodes or cables out of the fabric as built. Of a node that still
// answers, only what it has lost goes.
type Forget struct {
	// Nodes is a host list of NODE[:PORT], such as gpu[01-04],leaf1:swp7.
	Nodes string
	// Reason goes in the server's log.
	Reason string
}

// A ForgetOutcome is what has gone.
type ForgetOutcome struct {
	Summary string `json:"summary"`
	// Nodes has their names.
	Nodes []string `json:"nodes"`
	// Links has the cables, whose ends give their nodes by name.
	Links []Cable `json:"links"`
	// DevicesOf has the names of the nodes that stay, and whose lost devices are no longer missed.
	DevicesOf []string `json:"devices-of,omitempty"`
	// FailedTargets has those of Nodes that were targets, and did not answer. Forgetting removes no target.
	FailedTargets []string `json:"failed-targets,omitempty"`
}
