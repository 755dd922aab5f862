package fabric

import (
	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/domain/lldpid"
	"github.com/rackvane/rackvane/internal/text/pattern"
	"github.com/rackvane/rackvane/yang"
)

// RoleOf decides what a node is. Its position says so, since a switch may tell of
// its CPUs and a host of nothing. Where that is nil or has no tier, a node that
// tells of compute, or says that it is a station, is a host.
// The answer is served as the node's leaf role.
func RoleOf(node *yang.TopologyNode, position *yang.TopologyPosition) yang.NodeRole {
	isHost := compute.TellsOfCompute(node) || SaysStation(node)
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

// SaysStation reports whether a node that sends no compute field has the capabilities
// of one that passes nothing on.
func SaysStation(node *yang.TopologyNode) bool {
	return node.GetState() == 0 && lldpid.IsStation(node.GetEnabledCapabilities())
}

var controllerWords = pattern.New(`(?i)(^|[^a-z])((open|i)?bmc|i?drac|ilom?|ipmi|xcc|imm|cimc|irmc)([^a-z]|$)|` +
	`^ilo[a-z]{2,3}\d|^ami[\da-f]{12}|connectx|fw_version|ethernet (network )?(controller|adapter)`)

// IsController reports whether a node that is only heard calls itself a BMC or a NIC's
// firmware, either of which speaks on its host's cable.
func IsController(node *yang.TopologyNode) bool {
	if node.Source != yang.NodeSourceNeighbor || node.State != 0 || lldpid.Forwards(node.GetEnabledCapabilities()) {
		return false
	}
	return controllerWords.MatchString(node.GetName()) || controllerWords.MatchString(node.GetDescription())
}
