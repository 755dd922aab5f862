//go:build verbs && linux

package verbs_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rackvane/rackvane/agent/qpshare"
	"github.com/rackvane/rackvane/agent/qpshare/verbs"
	"github.com/rackvane/rackvane/internal/testenv"
)

type process struct {
	*exec.Cmd
	lines *bufio.Scanner
}

func start(t testing.TB, task string, args ...string) process {
	cmd := exec.CommandContext(t.Context(), must(os.Executable()), args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "TEST_TASK="+task), t.Output()
	p := process{Cmd: cmd, lines: bufio.NewScanner(must(cmd.StdoutPipe()))}
	check(cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	return p
}

func expectAll(t *testing.T, want qpshare.Action, processes ...process) {
	t.Helper()
	for _, p := range processes {
		if !p.lines.Scan() || p.lines.Text() != string(want) {
			t.Fatalf("%v said %q, not %s", p.Args[1:], p.lines.Text(), want)
		}
	}
}

func listen(t testing.TB, o verbs.Options) (*verbs.Listener, string) {
	listener := must(verbs.Listen(host+":0", o))
	t.Cleanup(func() { _ = listener.Close() })
	return listener, net.JoinHostPort(host, strconv.Itoa(listener.Port()))
}

// expectListing waits until the kernel lists so many connected QPs in this process,
// which is the far end, one in each of the others, and no more.
func expectListing(t *testing.T, far int, near ...process) {
	t.Helper()
	want := map[int]int{}
	if far > 0 {
		want[os.Getpid()] = far
	}
	for _, p := range near {
		want[p.Process.Pid] = 1
	}

	testenv.Eventually(t, func() error {
		var qps []struct {
			Type, State string
			PID         int
		}
		check(json.Unmarshal(must(exec.CommandContext(t.Context(), "rdma", "-j", "resource", "show", "qp").Output()), &qps))

		got := map[int]int{}
		for _, qp := range qps {
			if qp.Type == "RC" && qp.State != "RTS" {
				return fmt.Errorf("process %d has a QP in state %s", qp.PID, qp.State)
			}
			if qp.Type == "RC" {
				got[processOf(qp.PID)]++
			}
		}
		if !maps.Equal(got, want) {
			return fmt.Errorf("QPs by process: %v, want %v", got, want)
		}
		return nil
	})
}

// processOf returns a thread's process, or 0. The kernel lists the thread that made a QP.
func processOf(thread int) (pid int) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", thread))
	_, rest, _ := strings.Cut(string(status), "Tgid:")
	_, _ = fmt.Sscan(rest, &pid)
	return pid
}

// answerCalls is the far end of tasks that make their own QPs.
func answerCalls(listener *verbs.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}

		go func() {
			defer conn.Close()
			stream := must(conn.Accept())
			if stream.Name() == "train" {
				answerBulk(conn, stream, bulkSize)
			} else {
				answerSmall(stream.Name(), stream)
			}
		}()
	}
}

func TestEightTasksShareOneQP(t *testing.T) {
	listener, address := listen(t, verbs.Options{})
	nearRelay := filepath.Join(t.TempDir(), "near")
	bulk := start(t, "bulk", address, nearRelay)

	conn := must(listener.Accept())
	defer conn.Close()
	farRelay := must(qpshare.NewRelay(conn.Mux, filepath.Join(t.TempDir(), "far")))
	defer farRelay.Close()
	go answerBulk(conn, must(conn.AcceptNamed(t.Context(), "train")), bulkSize)
	go answerCalls(listener)
	expectAll(t, qpshare.Create, bulk)

	var small []process
	answer := []string{farRelay.Path()}
	for i := range 7 {
		name := fmt.Sprint("beat-", i)
		small, answer = append(small, start(t, "small", address, name)), append(answer, name)
	}
	start(t, "answer", answer...)
	expectAll(t, qpshare.Share, small...)
	expectListing(t, 1, bulk)

	protected := start(t, "small", address, "lock-manager")
	expectAll(t, qpshare.Create, protected)
	expectListing(t, 2, bulk, protected)
	check(protected.Process.Kill())

	check(bulk.Process.Kill())
	expectAll(t, qpshare.Create, small...)
	expectListing(t, 7, small...)

	// Without sharing, the same tasks have eight. The new relay replaces the dead one's socket.
	bulk = start(t, "bulk", address, nearRelay)
	expectAll(t, qpshare.Create, bulk)
	expectListing(t, 8, append(small, bulk)...)
}
