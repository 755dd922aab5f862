package share

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rackvane/rackvane/agent/internal/localsock"
	"github.com/rackvane/rackvane/agent/qpshare"
	"github.com/rackvane/rackvane/internal/testenv"
)

// TestMain doubles as an application that holds a bulk task until it is killed.
func TestMain(m *testing.M) {
	if socket := os.Getenv("TEST_BULK_TASK"); socket != "" {
		ticket, placement, err := qpshare.Admit(context.Background(), socket, bulk("p", os.Getenv("TEST_QP")))
		fmt.Println(placement.Action, err)
		_, _ = io.Copy(io.Discard, os.Stdin)
		_ = ticket.Close()
		return
	}
	m.Run()
}

func start(t testing.TB, s *Server) (socket string, stop func()) {
	t.Helper()
	socket = filepath.Join(t.TempDir(), "s")
	listener, err := Listen(socket)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() { s.Serve(ctx, listener); close(done) }()
	stop = func() { cancel(); <-done }
	t.Cleanup(stop)
	return socket, stop
}

func admit(t testing.TB, socket string, k qpshare.Task) (*qpshare.Ticket, qpshare.Placement) {
	t.Helper()
	ticket, placement, err := qpshare.Admit(t.Context(), socket, k)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = ticket.Close() })
	return ticket, placement
}

// bulkElsewhere admits a bulk task in another process.
func bulkElsewhere(t *testing.T, socket, qp string) *exec.Cmd {
	t.Helper()
	app := exec.CommandContext(t.Context(), os.Args[0])
	app.Env = append(os.Environ(), "TEST_BULK_TASK="+socket, "TEST_QP="+qp)
	_, _ = app.StdinPipe()
	out, _ := app.StdoutPipe()
	if err := app.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = app.Wait() })

	if line, _ := bufio.NewReader(out).ReadString('\n'); line != "create <nil>\n" {
		t.Fatalf("the application said %q", line)
	}
	return app
}

// relaySocket stands for a bulk task's relay.
func relaySocket(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("unix", filepath.Join(t.TempDir(), "r"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener.Addr().String()
}

func TestOnlyAQPInReachIsOffered(t *testing.T) {
	s := NewServer()
	socket, _ := start(t, s)
	for _, qp := range []string{"train-0", filepath.Join(t.TempDir(), "gone"), t.TempDir()} {
		bulkElsewhere(t, socket, qp)
	}
	if _, got := admit(t, socket, small("p", "beat")); got.Action != qpshare.Create {
		t.Errorf("with no relay: %+v", got)
	}

	relay := relaySocket(t)
	bulkElsewhere(t, socket, relay)
	ticket, placement := admit(t, socket, small("p", "beat"))
	if placement.QP != relay {
		t.Fatalf("with a relay: %+v", placement)
	}

	_ = ticket.Unreachable(placement)
	if got, err := ticket.Next(t.Context()); got.Action != qpshare.Create {
		t.Errorf("after the task could not reach it: %+v, %v", got, err)
	}
	if got := s.Status(""); got.Peers["p"].Sharing != 0 || got.Counters != (Counters{Admitted: 6, Refused: 1, PlacedAgain: 1}) {
		t.Errorf("status %+v", got)
	}
}

func TestSharersArePlacedAgain(t *testing.T) {
	s := NewServer()
	socket, _ := start(t, s)
	doomed := relaySocket(t)
	app := bulkElsewhere(t, socket, doomed)
	sharer, placement := admit(t, socket, small("p", "beat"))
	if placement.QP != doomed {
		t.Fatalf("got %+v", placement)
	}
	second, _ := admit(t, socket, bulk("p", "second"))

	_, _ = app.Process.Kill(), app.Wait()
	if got, err := sharer.Next(t.Context()); got.Action != qpshare.Share || got.QP != "second" {
		t.Fatalf("after the process died: %+v, %v", got, err)
	}
	_ = second.Close()
	if got, err := sharer.Next(t.Context()); got.Action != qpshare.Create {
		t.Fatalf("after the last bulk task ended: %+v, %v", got, err)
	}
	_ = sharer.Report(42)
	testenv.Eventually(t, func() error {
		if got := s.Status(""); got.PeerOf[42] != "p" || got.Counters != (Counters{Admitted: 3, Refused: 1, PlacedAgain: 2}) {
			return fmt.Errorf("status %+v", got)
		}
		return nil
	})
}

func TestShutdownMovesNobody(t *testing.T) {
	socket, stop := start(t, NewServer())
	admit(t, socket, bulk("p", "q"))
	sharer, _ := admit(t, socket, small("p", "beat"))
	stop()
	if got, err := sharer.Next(t.Context()); err == nil || !strings.Contains(err.Error(), "lost the agent") {
		t.Errorf("got %+v, %v", got, err)
	}
}

func qpsOfCluster(t testing.TB) (qps int) {
	socket, stop := start(t, NewServer())
	defer stop()
	for _, k := range cluster() {
		ticket, placement := admit(t, socket, k)
		defer ticket.Close()
		if placement.Action == qpshare.Create {
			qps++
		}
	}
	return qps
}

func TestOneQPForEachPeer(t *testing.T) {
	if got := qpsOfCluster(t); got != 64 {
		t.Errorf("512 tasks to 64 peers made %d QPs", got)
	}
}

func BenchmarkAdmission(b *testing.B) {
	qps := 0
	for b.Loop() {
		qps = qpsOfCluster(b)
	}
	b.ReportMetric(float64(qps), "QPs")
	b.ReportMetric(float64(len(cluster())), "tasks")
}

var badRequests = map[string]string{
	"one line of JSON":       "hello",
	"version 2":              `{"version":2}`,
	"needs a peer":           `{"version":1,"service":"s","class":"bulk"}`,
	"neither small nor bulk": `{"version":1,"peer":"p","service":"s","class":"huge"}`,
	"not one line":           `{"version":1,"peer":"p\u001b","service":"s","class":"bulk"}`,
	"no RDMA NIC":            `{"version":1,"peer":"p","service":"s","class":"bulk","nic":"b"}`,
	"may follow":             `{"version":1,"peer":"p","service":"s","class":"bulk"}` + "\n{}",
	"too long":               strings.Repeat(" ", maxLine),
}

func TestBadRequestIsNamed(t *testing.T) {
	s := NewServer()
	s.SetRules(Rules{NICs: []NIC{{"a", true}}})
	socket, _ := start(t, s)
	for want, request := range badRequests {
		conn, err := net.Dial("unix", socket)
		if err != nil {
			t.Fatal(err)
		}
		fmt.Fprintln(conn, request)
		if got, _ := io.ReadAll(conn); !strings.Contains(string(got), want) {
			t.Errorf("got %s, want %q", got, want)
		}
		_ = conn.Close()
	}
}

func TestLimitOfTasks(t *testing.T) {
	s := NewServer()
	s.limit = 1
	socket, _ := start(t, s)
	admit(t, socket, bulk("p", "q"))
	if _, _, err := qpshare.Admit(t.Context(), socket, bulk("p", "r")); err == nil || !strings.Contains(err.Error(), "the limit") {
		t.Errorf("got %v", err)
	}
}

func TestListenReplacesOnlyADeadSocket(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "s")
	first, err := net.ListenUnix("unix", &net.UnixAddr{Name: socket})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Listen(socket); err == nil {
		t.Error("took over a live socket")
	}
	first.SetUnlinkOnClose(false)
	_ = first.Close()
	second, err := Listen(socket)
	if err != nil {
		t.Fatal(err)
	}
	_ = second.Close()
	_ = os.WriteFile(socket, []byte("kept"), 0o600)
	if _, err := Listen(socket); err == nil {
		t.Error("replaced a file")
	}
}

func FuzzRequest(f *testing.F) {
	for _, request := range badRequests {
		f.Add([]byte(request))
	}
	f.Add([]byte(`{"version":1,"peer":"::1","service":"s","class":"bulk","qp":"q"}`))
	f.Fuzz(func(t *testing.T, line []byte) {
		request, err := parseRequest(line)
		if err != nil {
			return
		}
		if k, err := newTable(0).admit(request, localsock.Process{}, func(offer) {}); err == nil && k.offer.Action != qpshare.Create {
			t.Errorf("the only task was told %+v", k.offer)
		}
	})
}
