// Package hangup keeps SIGHUP from ending the process, from as early as Go allows.
//
// A package is initialised as soon as its imports are, so this one comes before
// the libraries whose initialisation takes most of the start. It must import no more.
package hangup

import (
	"os"
	"os/signal"
	"syscall"
)

// Nobody reads it: a role that gets a signal this early has yet to read its settings.
var caught = make(chan os.Signal, 1)

func init() { signal.Notify(caught, syscall.SIGHUP) }

// Release gives SIGHUP its usual effect again, for a command that has nothing to reload.
func Release() { signal.Stop(caught) }
