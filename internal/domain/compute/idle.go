package compute

import "github.com/rackvane/rackvane/yang"

// idlePercent is how much of a device must be unused for it to be idle: one at rest
// still has a little of its memory taken by its driver.
const idlePercent = 95

// IdleUnits returns how many whole devices of a row a job could have to itself. A
// device with a process on it is not idle, however little that uses.
func IdleUnits(device *yang.ComputeDevice) uint32 {
	if !device.GetHealthy() || device.GetProcesses() > 0 || device.GetMig() {
		return 0
	}
	return min(device.GetMax(), device.GetRemaining()+Unit-idlePercent) / Unit
}

// IsAtRest reports whether a device's load is that of one that is idle.
func IsAtRest(most, remaining uint32) bool { return remaining+Unit-idlePercent >= most }

// IsUnused reports whether next to nothing of a capacity is in use.
func IsUnused(remaining, capacity uint32) bool {
	return uint64(remaining)*100 >= uint64(capacity)*idlePercent
}

// IdleGPUs returns how many of a node's GPUs are whole and idle. For a node that lists
// none, that is an estimate from its remaining capacity.
func IdleGPUs(node *yang.TopologyNode) uint32 {
	if node.IdleGpus == nil {
		return node.GetGraphicsRemaining() / Unit
	}
	if node.State == yang.ComputeStateFault && node.GetGraphicsRemaining() == 0 {
		return 0 // So a node in fault says that it offers nothing, however idle its devices.
	}
	return *node.IdleGpus
}
