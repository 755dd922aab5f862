package api

// Impact asks which compute is cut off, or loses a path, if a node fails.
type Impact struct {
	Node string `param:"node,arg" help:"the {name} or chassis ID of the node that fails"`
}

func (Impact) answeredBy(*ImpactAnswer) {}

// An ImpactAnswer is what the failure of a node would do.
type ImpactAnswer struct {
	Node AffectedNode `json:"node"`
	// CutOff no longer reach the larger part of what they reach now.
	CutOff []AffectedNode `json:"cut-off"`
	// Degraded stay connected, but lose a cable or a way up through the tiers.
	Degraded []AffectedNode `json:"degraded"`
}

// An AffectedNode fails, or suffers from a failure.
type AffectedNode struct {
	Name    string    `json:"name"`
	ID      string    `json:"id"`
	Domain  string    `json:"domain"`
	Compute *Capacity `json:"compute,omitempty"`
}
