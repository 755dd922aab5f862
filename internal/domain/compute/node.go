package compute

import "github.com/rackvane/rackvane/yang"

// IsComputeNode reports whether a node is known to do more than forward.
func IsComputeNode(row *yang.TopologyNode) bool {
	return row.GetState() != 0 && row.State != yang.ComputeStateForwarding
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
