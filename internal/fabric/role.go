package fabric

import (
	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/yang"
)

// RoleOf decides what a node is. Its position says so, since a switch may tell of
// its CPUs and a host of nothing. Where that is nil or has no tier, a node that
// tells of compute is a host. The answer is served as the node's leaf role.
func RoleOf(node *yang.TopologyNode, position *yang.TopologyPosition) yang.NodeRole {
	isHost := compute.TellsOfCompute(node)
	switch {
	case position.GetManagement():
		isHost = false
	case position != nil && position.Tier != nil:
		isHost = *position.Tier == Host
	}

	if isHost {
		return yang.NodeRoleHost
	}
	return yang.NodeRoleSwitch
}
