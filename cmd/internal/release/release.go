// Package release says which version a binary is.
package release

import (
	"cmp"
	"runtime/debug"
)

// Version returns what the Makefile has stamped, or else Go's record of the module, as after 'go install'.
func Version(stamp string) string {
	if info, ok := debug.ReadBuildInfo(); ok {
		stamp = cmp.Or(stamp, info.Main.Version)
	}
	return cmp.Or(stamp, "(devel)")
}
