package netns

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/rackvane/rackvane/internal/testenv"
)

// insideVariable names the test for which this process was started.
const insideVariable = "NETNS_TEST"

// Enter runs the calling test again in a new process, with user and network
// namespaces of its own, where only loopback exists. There it returns true. In
// the first process it takes over the second's outcome, and returns false.
func Enter(t testing.TB) bool {
	t.Helper()
	return enter(t, &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
	})
}

// EnterAsRoot is Enter for peers such as lldpd, which change user and so need
// the real root. The test also gets a mount namespace of its own.
func EnterAsRoot(t testing.TB) bool {
	t.Helper()
	testenv.Root(t)
	return enter(t, &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWNS})
}

// Inside reports whether this process was started by Enter or EnterAsRoot.
func Inside() bool { return os.Getenv(insideVariable) != "" }

func enter(t testing.TB, attributes *syscall.SysProcAttr) bool {
	t.Helper()
	if Inside() {
		Current(t).SetUp("lo", true)
		return true
	}

	// The signal for a parent's death follows the thread that started the child.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	attributes.Pdeathsig = syscall.SIGKILL

	var output bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "/proc/self/exe", arguments(t)...)
	cmd.Env = append(os.Environ(), insideVariable+"="+t.Name())
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = &output, &output, attributes
	if err := cmd.Start(); err != nil {
		testenv.Missing(t, "cannot make namespaces: %v", err)
	}

	// The marks keep the inner test's verdicts from being read as this process's.
	err := cmd.Wait()
	quoted := "| " + strings.ReplaceAll(strings.TrimSpace(output.String()), "\n", "\n| ")
	switch b, isBenchmark := t.(*testing.B); {
	case err != nil:
		t.Fatalf("in its namespaces: %v\n%s", err, quoted)
	case strings.Contains(quoted, "--- SKIP: "+t.Name()+" "):
		t.Skip(quoted)
	case isBenchmark:
		reportMetrics(b, output.String())
	case testing.Verbose():
		t.Log(quoted)
	}
	return false
}

func arguments(t testing.TB) []string {
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	args := []string{"-test.v", "-test.run=" + pattern}
	if _, isBenchmark := t.(*testing.B); isBenchmark {
		args = []string{"-test.v", "-test.run=^$", "-test.bench=" + pattern}
	}
	for _, name := range []string{"test.benchtime", "test.short", "test.timeout", "test.gocoverdir"} {
		args = append(args, "-"+name+"="+flag.Lookup(name).Value.String())
	}
	return args
}

// reportMetrics makes the inner benchmark's figures the outer one's.
func reportMetrics(b *testing.B, output string) {
	for b.Loop() { // without which the benchmark would be called again
	}
	b.ReportMetric(0, "ns/op") // hides that loop's own figure

	for line := range strings.Lines(output) {
		if fields := strings.Fields(line); len(fields) >= 4 && strings.HasPrefix(line, b.Name()) {
			for i := 2; i+1 < len(fields); i += 2 {
				var value float64
				if _, err := fmt.Sscan(fields[i], &value); err == nil {
					b.ReportMetric(value, fields[i+1])
				}
			}
		}
	}
}
