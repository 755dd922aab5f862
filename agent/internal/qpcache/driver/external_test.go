package driver

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rackvane/rackvane/agent/internal/qpcache/swap"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/yang"
)

func TestMain(m *testing.M) {
	if socket := os.Getenv("TEST_VENDOR_SOCKET"); socket != "" {
		vendor(socket, os.Getenv("TEST_VENDOR_REPORTS") == "true")
		return
	}
	m.Run()
}

// vendor is a driver written from the documented contract alone. If it reports
// accesses, it serves 20 laps of 4 services with 100 QPs each, and prints its
// exchanges and misses. Otherwise it prints the swaps that it is sent.
func vendor(socket string, reports bool) {
	listener, err := net.Listen("unix", socket)
	fmt.Println("listening", err)
	conn, _ := listener.Accept()
	in := json.NewDecoder(conn)
	type line struct {
		Type, NIC, Service string
		Version, Capacity  int
		Load, Evict        []int
	}
	next := func() (l line) {
		if in.Decode(&l) != nil {
			os.Exit(0)
		}
		return l
	}
	hello := next()
	fmt.Println(hello.Type, hello.Version, hello.NIC, hello.Capacity)
	fmt.Fprintf(conn, `{"type":"hello","version":1,"reports-accesses":%t}`+"\n"+`{"type":"from-the-future"}`+"\n", reports)
	for !reports {
		l := next()
		fmt.Println(l.Type, l.Service, len(l.Load), len(l.Evict))
	}

	held, exchanges, misses := map[int]bool{}, 0, 0
	for access := range 20 * 400 {
		qp := access % 400
		fmt.Fprintf(conn, `{"type":"access","service":"s%d","qps":[%d]}`+"\n", qp/100, qp)
		for l := next(); l.Type != "done"; l = next() {
			exchanges++
			for _, qp := range l.Evict {
				delete(held, qp)
			}
			for _, qp := range l.Load {
				held[qp] = true
			}
		}
		if !held[qp] {
			misses++
		}
		held[qp] = true
	}
	fmt.Fprintf(conn, `{"type":"misses","count":%d}`+"\n", exchanges)
	fmt.Println(exchanges, misses)
	next()
}

type process struct {
	*exec.Cmd
	lines *bufio.Scanner
}

func startVendor(t *testing.T, socket string, reports bool) process {
	command := exec.CommandContext(t.Context(), os.Args[0])
	command.Env = append(os.Environ(), "TEST_VENDOR_SOCKET="+socket, fmt.Sprint("TEST_VENDOR_REPORTS=", reports))
	out, _ := command.StdoutPipe()
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = command.Wait() })
	p := process{command, bufio.NewScanner(out)}
	p.expect(t, "listening <nil>")
	return p
}

func (p process) expect(t *testing.T, want string) {
	t.Helper()
	p.lines.Scan()
	if p.lines.Text() != want {
		t.Fatalf("the vendor's process printed %q, want %q", p.lines.Text(), want)
	}
}

func TestProcessThatReportsAccesses(t *testing.T) {
	t.Parallel()
	socket := filepath.Join(t.TempDir(), "s")
	d := NewExternal(swap.NewPolicy(200).Observe, socket, "dpu0", 200)
	defer d.Close()
	p := startVendor(t, socket, true)
	if r := d.Step(t.Context(), time.Second, nil); r.Err != nil || r.Kind != yang.QpDriverExternal || !r.Exact {
		t.Fatalf("got %+v", r)
	}
	p.expect(t, "hello 1 dpu0 200")

	// The first lap, and the start of each turn of the second, are the NIC's own to fetch.
	var exchanges, misses uint64
	p.lines.Scan()
	if _, err := fmt.Sscan(p.lines.Text(), &exchanges, &misses); err != nil || exchanges > 19*4+4*10 || misses > 400+4*20 {
		t.Fatalf("8000 accesses took %d exchanges and %d misses (%v)", exchanges, misses, err)
	}
	testenv.Eventually(t, func() error {
		if r := d.Step(t.Context(), time.Second, nil); r.Misses == nil || *r.Misses != exchanges {
			return fmt.Errorf("got %+v", r)
		}
		return nil
	})
}

func TestProcessThatOnlyTakesSwaps(t *testing.T) {
	t.Parallel()
	socket := filepath.Join(t.TempDir(), "s")
	d := NewExternal(swap.NewPolicy(300).Observe, socket, "mlx5_0", 300)
	defer d.Close()
	step := func(active string) Report { return d.Step(t.Context(), time.Second, sampleOf(active)) }
	if r := step("a"); r.Err == nil || r.Kind != yang.QpDriverAdvice {
		t.Errorf("before the process starts: %v, %v", r.Kind, r.Err)
	}
	p := startVendor(t, socket, false)
	for _, active := range []string{"b", "c", "a"} {
		if r := step(active); r.Err != nil || r.Kind != yang.QpDriverExternal {
			t.Fatalf("got %v, %v", r.Kind, r.Err)
		}
	}
	// The NIC fetches the first 23 itself, while the policy makes sure of the schedule.
	for _, line := range []string{"hello 1 mlx5_0 300", "swap a 256 256", "swap a 21 21"} {
		p.expect(t, line)
	}
	_ = p.Process.Kill()
	testenv.Eventually(t, func() error {
		if r := step("a"); r.Err == nil || r.Kind != yang.QpDriverAdvice {
			return fmt.Errorf("after the process died: %v, %w", r.Kind, r.Err)
		}
		return nil
	})
}

// A script is a process that says its piece and hangs up.
type script struct {
	net.Conn
	in io.Reader
}

func (s script) Read(b []byte) (int, error)     { return s.in.Read(b) }
func (script) Write(b []byte) (int, error)      { return len(b), nil }
func (script) SetReadDeadline(time.Time) error  { return nil }
func (script) SetWriteDeadline(time.Time) error { return nil }

func play(lines string) error {
	s := newSession(script{in: strings.NewReader(lines)})
	if err := s.greet(message{}); err != nil {
		return err
	}
	return s.listen(swap.NewPolicy(2).Observe)
}

var badProcesses = map[string]string{
	"version 2":               `{"type":"hello","version":2}`,
	"it says: no such NIC":    `{"type":"error","error":"no such NIC"}`,
	"not a message":           `{"type":"hello","version":1}` + "\n" + `{"type":"misses","count":-1}`,
	"lacked reports-accesses": `{"type":"hello","version":1}` + "\n" + `{"type":"access"}`,
	"ended: EOF":              `{"type":"hello","version":1,"reports-accesses":true}` + "\n" + `{"type":"access","qps":[1,2,3]}`,
}

func TestBadProcessIsNamed(t *testing.T) {
	for want, lines := range badProcesses {
		if err := play(lines); !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if err := play(strings.Repeat(" ", maxLine+1)); !strings.Contains(err.Error(), "too long") {
		t.Errorf("got %v", err)
	}
}

func FuzzContract(f *testing.F) {
	for _, lines := range badProcesses {
		f.Add(lines)
	}
	f.Fuzz(func(t *testing.T, lines string) {
		if play(lines) == nil {
			t.Error("a session ended without a reason")
		}
	})
}
