package api

import "time"

// A SchedulerReport is all that a scheduler holds now, as its adapter tells it.
type SchedulerReport struct {
	// Name tells the scheduler from the server's others, in at most 32 bytes.
	Name string
	// ValidFor is how long the report counts as current. The default is 30 seconds.
	ValidFor time.Duration
	Nodes    []SchedulerNode
	// Problem says what the adapter has failed to do in the scheduler, and raises a finding.
	Problem string
}

// A SchedulerNode is a node as a scheduler has it.
type SchedulerNode struct {
	// Name is the scheduler's name for it, with or without a DNS domain.
	Name string `json:"name"`
	Jobs []Job  `json:"jobs"`
	// GPUs and CPUs are all that the scheduler can give out there, or 0 if that is not known.
	GPUs int `json:"gpus,omitempty"`
	CPUs int `json:"cpus,omitempty"`
	// Drained is true if no job starts there, whoever or whatever is the cause.
	Drained bool   `json:"drained"`
	Reason  string `json:"reason,omitempty"`

	// Action is what the adapter has done about the node, and Answers is the ID of the
	// Trouble for which it did.
	Action  Action `json:"action,omitempty"`
	Answers string `json:"answers,omitempty"`
}

// A Job is what one job or pod holds on one node.
type Job struct {
	ID   string `json:"id"`
	GPUs int    `json:"gpus"`
	CPUs int    `json:"cpus"`
}

// An Action is what an adapter has done about an unfit node.
type Action string

// The actions.
const (
	ActionTakenOut  Action = "taken-out" // It has taken the node out of service.
	ActionProposed  Action = "proposed"  // It would, if it were allowed to act.
	ActionWithheld  Action = "withheld"  // It would, but as many nodes are out as it may take.
	ActionOverruled Action = "overruled" // A person has put back a node that it took out.
)

// SyncShow asks what the schedulers hold, and which of their nodes are fit for work.
type SyncShow struct {
	Scheduler string `param:"scheduler" help:"only the scheduler of this {name}"`
}

func (SyncShow) answeredBy(*SyncAnswer) {}

// A SyncAnswer lists the schedulers by name. Of namesakes, the server's own is the first.
type SyncAnswer struct {
	Schedulers []Scheduler `json:"schedulers"`
}

// A Scheduler is what its adapter last reported.
type Scheduler struct {
	Name   string `json:"name"`
	Domain string `json:"domain,omitempty"`
	// Stale is true once the adapter has stopped reporting, which it did at StaleSince.
	Stale      bool         `json:"stale"`
	StaleSince time.Time    `json:"stale-since,omitzero"`
	Problem    string       `json:"problem,omitempty"`
	Nodes      []JudgedNode `json:"nodes"`
}

// A JudgedNode is a scheduler's node, with what the server makes of it.
type JudgedNode struct {
	SchedulerNode
	// ID is that of the fabric's node. It is empty if none has the name, or several do.
	ID      string  `json:"id,omitempty"`
	Fitness Fitness `json:"fitness"`
	// Trouble is why the node is unfit.
	Trouble *Trouble `json:"trouble,omitempty"`
}

// Fitness says whether a node should get new work.
type Fitness string

// What is known of a node's fitness.
const (
	Fit Fitness = "fit"
	// Unfit is a node in maintenance, or with a critical finding of its own.
	Unfit Fitness = "unfit"
	// FitnessUnknown is that of a node that is stale or not known, of one whose finding
	// is muted or has its cause elsewhere, and of all while the server starts.
	FitnessUnknown Fitness = "unknown"
)

// TroubleMaintenance is the ID and the kind of the trouble of a node in maintenance.
const TroubleMaintenance = "maintenance"

// A Trouble is a finding, or maintenance.
type Trouble struct {
	ID    string    `json:"id"`
	Kind  string    `json:"kind"`
	Since time.Time `json:"since,omitzero"`
	// Text is one line that starts with the kind.
	Text string `json:"text"`
}
