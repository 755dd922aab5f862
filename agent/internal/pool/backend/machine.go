package backend

import (
	"os"
	"sync"
)

// MachineID is equal for agents that share a running kernel, whatever their
// namespaces, and differs between cloned machines. It changes at each boot. It
// is empty where it is unknown, and an empty one matches no other.
func MachineID() string { return machineID() }

var machineID = sync.OnceValue(func() string {
	boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		return ""
	}
	return digest(string(boot))
})
