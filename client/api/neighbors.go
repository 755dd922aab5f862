package api

// Neighbors asks an agent, or the collector that reads it, what its LLDP hears.
type Neighbors struct {
	Node string `param:"node" help:"on a collector, the {name} of the node whose neighbours to show"`
}

func (Neighbors) answeredBy(*NeighborsAnswer) {}

// A NeighborsAnswer has one entry for each neighbour.
type NeighborsAnswer struct {
	Neighbors []Neighbor `json:"neighbors"`
	// Stale is true if the node is silent, and these are what it last told its collector.
	Stale bool `json:"stale,omitempty"`
}

// A Neighbor is what a port hears, as the sender tells it.
type Neighbor struct {
	LocalPort         string `json:"local-port"`
	ChassisID         string `json:"chassis-id"`
	PortID            string `json:"port-id"`
	SystemName        string `json:"system-name"`
	SystemDescription string `json:"system-description,omitempty"`
	PortDescription   string `json:"port-description,omitempty"`
	ManagementAddress string `json:"management-address,omitempty"`
	// Compute is nil for a neighbour that sends no compute field.
	Compute *Capacity `json:"compute,omitempty"`
}
