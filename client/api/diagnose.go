package api

import (
	"strings"
	"time"
)

// Diagnose asks what may be slowing or breaking a job. It takes Hosts or Job.
type Diagnose struct {
	Hosts string    `param:"hosts,arg,list,optional" help:"the job's nodes, as a Slurm host {list}"`
	Job   string    `param:"job" help:"take the nodes of the scheduler's running job with this {ID}"`
	Since time.Time `param:"since" help:"how far back to look in the history: an age such as 90m or 7d, or 2026-12-24 [15:04] (default 1h)"`

	Network string `param:"network" help:"the {name} of the network to go by (default: the compute network)"`
}

func (Diagnose) answeredBy(*DiagnoseAnswer) {}

// A DiagnoseAnswer names the suspects among a job's hosts and the switches between them.
type DiagnoseAnswer struct {
	Suspects []Suspect `json:"suspects"` // The likeliest first.
	Spread   Spread    `json:"spread"`
	// Network is the one whose cables and switches were examined.
	Network string `json:"network,omitempty"`
	// Checked has a phrase for each thing that was examined, and Unknown a sentence for each that could not be.
	Checked []string `json:"checked"`
	Unknown []string `json:"unknown"`
}

// A Suspect is a node, with all that speaks against it, its devices or its cables.
type Suspect struct {
	// Node is its name, or its ID if it has none.
	Node   string `json:"node"`
	ID     string `json:"id"`
	Domain string `json:"domain,omitempty"`
	// Role is host or switch.
	Role string `json:"role"`

	// Findings include those that are muted.
	Findings    []Finding    `json:"findings"`
	Differences []Difference `json:"differences"`
	Flaps       []Flap       `json:"flaps"`
}

// A Difference is a way in which a host falls short of the job's others, or is unlike them.
type Difference struct {
	// What is GPU count, model, driver version, PCIe width, maximum clock, clock under load or link speed.
	What string `json:"what"`
	// Parts are the GPUs or the ports that differ.
	Parts []string `json:"parts"`
	Value string   `json:"value"`
	Usual string   `json:"usual"`
}

func (d Difference) String() string {
	what := d.What
	if len(d.Parts) > 0 {
		what += " of " + strings.Join(d.Parts, ", ")
	}
	return what + " is " + d.Value + ", and elsewhere in the job " + d.Usual
}

// A Spread is how much of the fabric as built a job's traffic may cross.
type Spread struct {
	Hosts      int `json:"hosts"`
	LeafGroups int `json:"leaf-groups"`
	Switches   int `json:"switches"`
	Cables     int `json:"cables"`
	// Hops is the most switches on a shortest path between two of the hosts.
	Hops int `json:"hops"`
	// Within is the smallest group that holds all the hosts, if one does.
	Within string `json:"within,omitempty"`
	// Summary says all that in a sentence.
	Summary string `json:"summary"`
}
