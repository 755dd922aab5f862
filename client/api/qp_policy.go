package api

// QPPolicyShow asks for the policy that a server has stored. Its settings lie under that.
type QPPolicyShow struct{}

func (QPPolicyShow) answeredBy(*QPPolicyAnswer) {}

// A QPPolicyAnswer has the policy of all nodes, if there is one, and then each node's override.
type QPPolicyAnswer struct {
	Policies []QPPolicy `json:"policies"`
}

// A QPPolicy says when NICs swap. What it leaves out is inherited.
type QPPolicy struct {
	// Node is a name or a chassis ID. Without it, the policy is for all nodes.
	Node string `json:"node,omitempty"`
	// Threshold is the activity, in exchanges a second, above which a NIC swaps.
	Threshold *uint32 `json:"threshold,omitempty"`
	// Hysteresis is how far below that, in percent, it must fall before the NIC shares again.
	Hysteresis *uint32 `json:"hysteresis,omitempty"`
	// Mode is auto, share or swap.
	Mode string `json:"mode,omitempty"`
	// Protected are the services that need a QP to themselves; * and ? are wildcards.
	Protected []string `json:"protected,omitempty"`
}

// QPPolicySet changes the fields that it has, which are those of a QPPolicy, and leaves the rest.
type QPPolicySet struct {
	// Nodes is a host list. Without it, the change is for all nodes.
	Nodes                 string
	Threshold, Hysteresis *uint32
	Mode                  string
	// Protected replaces the list, unless it is nil.
	Protected []string
}

// QPPolicyReset removes a stored policy. On an agent it also releases the NICs from the
// modes that a collector has selected.
type QPPolicyReset struct {
	// Nodes is a host list, whose overrides go. Without it, the policy of all nodes goes, and the overrides stay.
	Nodes string
}

// A QPPolicyOutcome says what a request has changed.
type QPPolicyOutcome struct {
	Summary string `json:"summary"`
}
