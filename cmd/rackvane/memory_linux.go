package main

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// releaseProgramPages unmaps the program's own read-only pages, most of which
// only start-up has touched. They stay in the page cache, where the kernel may
// reclaim them, and those still in use come back at their next touch.
func releaseProgramPages() {
	program, _ := os.Executable()
	smaps, _ := os.ReadFile("/proc/self/smaps") // Without it, nothing is released.
	for _, m := range pristineMappings(string(smaps), program) {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, m.start, m.end-m.start, unix.MADV_DONTNEED)
	}
}

type mapping struct{ start, end uintptr }

// pristineMappings returns a file's read-only mappings that are still the same
// as the file. One that was relocated, or has a debugger's breakpoint, is not.
func pristineMappings(smaps, file string) (found []mapping) {
	var current mapping
	candidate := false
	for line := range strings.Lines(smaps) {
		var permissions string
		var m mapping
		if n, _ := fmt.Sscanf(line, "%x-%x %s", &m.start, &m.end, &permissions); n == 3 {
			current, candidate = m, !strings.Contains(permissions, "w") && strings.HasSuffix(line, " "+file+"\n")
		} else if fields := strings.Fields(line); len(fields) == 3 && (fields[0] == "Anonymous:" || fields[0] == "Swap:") {
			if candidate = candidate && fields[1] == "0"; candidate && fields[0] == "Swap:" {
				found = append(found, current)
			}
		}
	}
	return found
}
