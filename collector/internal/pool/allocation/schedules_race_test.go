//go:build race

package allocation

// The simulation has one goroutine, so the race detector only slows it.
const defaultSchedules = 300
