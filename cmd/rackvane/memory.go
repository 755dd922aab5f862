package main

import (
	"os"
	"runtime/debug"
)

// A role's heap is mostly rows and connections that stay, so Go's default would
// keep as much again in reserve.
const gcPercent = 40

// collectEarlier trades some CPU time for memory, unless the operator has chosen.
func collectEarlier() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
}
