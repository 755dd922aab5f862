package api

// Place asks for the tightest set of nodes that has some compute free. It reserves
// nothing, and fails with ErrNoRoom if there is none.
type Place struct {
	GPUs      int    `param:"gpus" help:"the {number} of whole GPUs"`
	Dedicated int    `param:"dedicated" help:"the {number} of whole FPGAs, NPUs or other accelerators"`
	CPUs      int    `param:"cpus" help:"the {number} of logical CPUs"`
	Nodes     int    `param:"nodes" help:"in place of those, the {number} of whole nodes; hosts whose load is not known are taken last"`
	Network   string `param:"network" help:"the {name} of the network to go by (default: the compute network)"`
	Model     string `param:"model" help:"{text} that the devices' model must contain"`
	MixModels bool   `param:"mix-models" help:"let the devices be of several models"`
	Domain    string `param:"domain" help:"search only the domain of this {name}"`

	Among      string `param:"among" help:"choose only among these {nodes}, a Slurm host list"`
	Exclude    string `param:"exclude" help:"choose none of these {nodes}, a Slurm host list"`
	WholeNodes bool   `param:"whole-nodes" help:"take only nodes that are wholly idle, and take all of each"`
}

func (Place) answeredBy(*PlaceAnswer) {}

// A PlaceAnswer is the chosen nodes, and why they were chosen.
type PlaceAnswer struct {
	Nodes  []Share `json:"nodes"`
	Reason string  `json:"reason"`
	// Network is the one whose groups counted.
	Network string `json:"network,omitempty"`
}

// A Share is what to take from one node, in whole devices.
type Share struct {
	Name      string `json:"name"`
	ID        string `json:"id"`
	Domain    string `json:"domain"`
	Group     string `json:"group"`
	GPUs      int    `json:"gpus"`
	Dedicated int    `json:"dedicated"`
	CPUs      int    `json:"cpus"`
	// SchedulerName is what a scheduler calls the node, if one reports it.
	SchedulerName string `json:"scheduler-name,omitempty"`
	// NVLinkDomain is that of its GPUs, if they are in one.
	NVLinkDomain string `json:"nvlink-domain,omitempty"`
	// Models are those of its GPUs, or else of its accelerators, where they are known. It takes mix-models for there to be several.
	Models []string `json:"models,omitempty"`
	// Fault is true if the share is the working part of a node in fault.
	Fault bool `json:"fault,omitempty"`
	// Findings are the kinds of those that harm work on the node, which was taken for want of others.
	Findings []string `json:"findings,omitempty"`
	// ByScheduler is true for a node with no agent, of which only its scheduler says what is free.
	ByScheduler bool `json:"by-scheduler,omitempty"`
	// LoadUnknown is true for one that was chosen by its cables alone, and may well be busy.
	LoadUnknown bool `json:"load-unknown,omitempty"`
	// Estimated is true for a node that lists no devices, and was judged by its remaining capacity.
	Estimated bool `json:"estimated,omitempty"`
	Simulated bool `json:"simulated,omitempty"`
}
