package api

import "time"

// MaintenanceList asks what is in maintenance.
type MaintenanceList struct{}

func (MaintenanceList) answeredBy(*MaintenanceAnswer) {}

// A MaintenanceAnswer lists windows, in the natural order of their nodes and ports.
type MaintenanceAnswer struct {
	Windows []Window `json:"windows"`
}

// A Window is the maintenance of a node, or of one of its ports.
type Window struct {
	Name string `json:"name"`
	ID   string `json:"id"`
	Port string `json:"port,omitempty"`
	// Domain is that of the collector that keeps the window.
	Domain string    `json:"domain"`
	Since  time.Time `json:"since"`
	Until  time.Time `json:"until"`
	// User ends in the login that the collector saw: "ann", or "ann via controller".
	User   string `json:"user"`
	Reason string `json:"reason,omitempty"`
}

// MaintenanceStart puts nodes or ports in maintenance. For one that is in it already,
// it sets a new end and reason.
type MaintenanceStart struct {
	// Nodes is a host list of NODE[:PORT], such as gpu[01-04],leaf1:swp7.
	Nodes  string
	For    time.Duration
	Reason string
}

// MaintenanceEnd ends maintenance before its time.
type MaintenanceEnd struct {
	// Nodes is as in MaintenanceStart. A node does not stand for its ports.
	Nodes string
}

// A MaintenanceOutcome is the windows that a request has started or ended.
type MaintenanceOutcome struct {
	Summary string   `json:"summary"`
	Windows []Window `json:"windows"`
}
