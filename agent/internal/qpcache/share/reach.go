package share

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"path"
	"strings"

	"github.com/rackvane/rackvane/agent/internal/localsock"
)

func sameProcess(a, b localsock.Process) bool { return a.PID != 0 && a == b }

// isAddress reports whether a bulk task's qp says where it relays. Anything else
// is a name, which means something only within its process.
func isAddress(qp string) bool {
	for _, prefix := range []string{"/", "@", "unix:", "localhost:"} {
		if strings.HasPrefix(qp, prefix) {
			return true
		}
	}
	_, err := netip.ParseAddrPort(qp)
	return err == nil || strings.Contains(qp, "://")
}

// reaches reports whether a process finds the carrier's relay at its path, as
// one in another container may not. What the agent cannot check, the task will.
func reaches(ctx context.Context, process localsock.Process, carrier *task) bool {
	if sameProcess(process, carrier.process) || !path.IsAbs(carrier.QP) {
		return true
	}

	// A file system that hangs must not keep the agent from stopping.
	found := make(chan bool, 1)
	go func() {
		here, there := socketAt(process, carrier.QP), socketAt(carrier.process, carrier.QP)
		found <- !here.absent && !there.absent && (here.file == nil || there.file == nil || os.SameFile(here.file, there.file))
	}()

	select {
	case ok := <-found:
		return ok
	case <-ctx.Done():
		return false
	}
}

// A sighting is what a process has at a path. It is zero if the agent may not look.
type sighting struct {
	file   fs.FileInfo // a socket of the process's user
	absent bool
}

func socketAt(process localsock.Process, name string) sighting {
	root, err := os.OpenRoot(fmt.Sprintf("/proc/%d/root", process.PID))
	if err != nil {
		return sighting{}
	}
	defer root.Close()

	file, err := root.Stat("." + name)
	if err != nil {
		return sighting{absent: errors.Is(err, fs.ErrNotExist)}
	}
	if file.Mode().Type() != fs.ModeSocket || !process.Owns(file) {
		return sighting{absent: true}
	}
	return sighting{file: file}
}
