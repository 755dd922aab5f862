package api

import "time"

// History asks for the latest changes to nodes, links and grants. A zero time sets no bound.
type History struct {
	Since time.Time `param:"since" help:"leave out earlier changes: an age such as 90m or 7d, or 2026-12-24 [15:04]"`
	Until time.Time `param:"until,end" help:"leave out later changes"`
	Node  string    `param:"node" help:"keep only what concerns these {nodes}: a name, a chassis ID or a Slurm host list"`
}

func (History) answeredBy(*HistoryAnswer) {}

// A HistoryAnswer is a part of the log.
type HistoryAnswer struct {
	Changes []Change `json:"changes"` // The oldest first.
	Flaps   []Flap   `json:"flaps"`   // The most frequent first.
}

// A Change is one entry of the log.
type Change struct {
	Sequence uint32    `json:"sequence"`
	Time     time.Time `json:"time"`
	// Kind is node, link or grant.
	Kind    string `json:"kind"`
	Event   string `json:"event"`
	ID      string `json:"id"`
	Subject string `json:"subject"`
	Detail  string `json:"detail"`
}

// A Flap counts how often, in the changes shown, a link went, or a node went, turned stale or faulted.
type Flap struct {
	Kind    string    `json:"kind"`
	ID      string    `json:"id"`
	Subject string    `json:"subject"`
	Count   int       `json:"count"`
	Last    time.Time `json:"last"`
}
