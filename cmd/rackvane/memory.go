package main

import (
	"os"
	"runtime/debug"
	"time"
)

const (
	// A role's heap is mostly rows and connections that stay, so Go's default
	// would keep as much again in reserve.
	gcPercent = 40
	// After startUp, a role has run the code that it needs only once.
	startUp = 3 * time.Second
)

// collectEarlier trades some CPU time for memory, unless the operator has chosen.
func collectEarlier() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
}
