package compute

import "github.com/rackvane/rackvane/yang"

// TellsOfCompute reports whether a node's own word is that it does more than
// forward. A switch that runs the agent says so of its CPUs.
func TellsOfCompute(row *yang.TopologyNode) bool {
	return row.GetState() != 0 && row.State != yang.ComputeStateForwarding
}

// IsComputeNode reports whether a node is a host that tells of compute.
func IsComputeNode(row *yang.TopologyNode) bool {
	return TellsOfCompute(row) && row.Role != yang.NodeRoleSwitch
}

// Counts reports whether a node's capacity belongs in a sum: it is fresh, and no
// other node's includes it.
func Counts(row *yang.TopologyNode) bool {
	return IsComputeNode(row) && !row.GetStale() && row.MemberOf == nil
}

// Offers reports whether what remains of a node's capacity is free to be used.
func Offers(row *yang.TopologyNode) bool {
	return Counts(row) && row.State != yang.ComputeStateReserved
}
