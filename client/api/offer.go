package api

// Offer sets whether nodes offer their capacity. Each agent stores that.
type Offer struct {
	// Nodes is a host list. Without it the server must be an agent, and is the node.
	Nodes string
	// Offer outranks the agent's settings. If it is nil, they decide again.
	Offer *bool
}

// An OfferOutcome is the nodes that have taken an Offer.
type OfferOutcome struct {
	Summary string   `json:"summary"`
	Nodes   []string `json:"nodes"`
}
