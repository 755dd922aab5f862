package netns

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/rackvane/rackvane/internal/testenv"
)

// PublicDir returns a temporary folder with a short path, which a peer can still
// write after it has changed user.
func PublicDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "peer") //nolint:usetesting // t.TempDir is private, and too long for a socket
	if err == nil {
		t.Cleanup(func() { _ = os.RemoveAll(dir) })
		err = os.Chmod(dir, 0o777) //nolint:gosec // see above
	}
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// StartLLDPD runs lldpd, without the machine's settings, and waits until it
// speaks. The socket must be in a PublicDir, and the test must have called EnterAsRoot.
func (n *Namespace) StartLLDPD(socket string, args ...string) *Process {
	n.t.Helper()
	p := n.Start(testenv.Program(n.t, "lldpd"), append([]string{"-d", "-O", os.DevNull, "-u", socket}, args...)...)
	testenv.Eventually(n.t, func() error {
		if output := p.Output(); !strings.Contains(output, "should resume operations") {
			return errors.New("lldpd has not started: " + output)
		}
		return nil
	})
	return p
}
