// Package measured runs a program in a process of its own, so that a benchmark
// can tell its CPU time and memory from those of the load. It needs Linux's /proc.
package measured

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/prometheus/procfs"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
)

const logTail = 2000

// A Process is a running program. Its methods fail the test once it has ended.
type Process struct {
	t    testing.TB
	proc procfs.Proc
	// Stop kills the process, as the test's end does, and returns its log.
	Stop func() string
}

// Start runs a command.
func Start(t testing.TB, command *exec.Cmd) *Process {
	t.Helper()
	var log bytes.Buffer
	command.Stderr = &log
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}

	p := &Process{t: t, Stop: sync.OnceValue(func() string {
		_ = command.Process.Kill()
		_ = command.Wait()
		return log.String()
	})}
	t.Cleanup(func() {
		if log := p.Stop(); t.Failed() {
			t.Logf("the log of %s ends:\n%s", command.Path, log[max(0, len(log)-logTail):])
		}
	})

	var err error
	p.proc, err = procfs.NewProc(command.Process.Pid)
	p.check(err)
	return p
}

func (p *Process) check(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

// CPUSeconds returns the user and system time so far.
func (p *Process) CPUSeconds() float64 {
	p.t.Helper()
	stat, err := p.proc.Stat()
	p.check(err)
	return stat.CPUTime()
}

// PeakMiB returns the most that has been resident.
func (p *Process) PeakMiB() float64 {
	p.t.Helper()
	status, err := p.proc.NewStatus()
	p.check(err)
	if status.VmHWM == 0 {
		p.t.Fatal("the process has ended")
	}
	return float64(status.VmHWM) / (1 << 20)
}

// Settings are a settings file, or a part of one.
type Settings = map[string]any

// Role returns the command that runs the real binary in a role, with a state
// folder of its own.
func Role(t testing.TB, role string, settings Settings) *exec.Cmd {
	t.Helper()
	return exec.CommandContext(t.Context(), fixture.Binary(t), role, "--config", WriteJSON(t, settings))
}

// TLS returns the settings for an identity.
func TLS(files rackvane.TLS) Settings {
	return Settings{"cert": files.Cert, "key": files.Key, "ca": files.CA}
}

// WriteJSON returns the path of a new file that holds a value.
func WriteJSON(t testing.TB, value any) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "settings.json")
	content, err := json.Marshal(value)
	if err == nil {
		err = os.WriteFile(path, content, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	return path
}
