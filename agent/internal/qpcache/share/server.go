package share

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/rackvane/rackvane/agent/internal/localsock"
	"github.com/rackvane/rackvane/agent/qpshare"
)

// The limits of the admission socket.
const (
	maxTasks   = 4096 // one connection each
	maxLine    = 4096 // bytes
	maxReports = 1024 // from one task
	ioTimeout  = 10 * time.Second
)

// A Server answers admission calls. A task lasts as long as its connection, so
// the kernel reports the death of its process.
type Server struct {
	limit int

	mu    sync.Mutex
	table *table
}

// NewServer returns a server without tasks.
func NewServer() *Server { return &Server{limit: maxTasks, table: newTable(rand.Uint32())} }

// SetRules takes effect at once.
func (s *Server) SetRules(rules Rules) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.table.setRules(rules)
}

// Status reports on one NIC.
func (s *Server) Status(nic string) Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.table.status(nic)
}

// Listen makes the socket, in place of one that nobody answers. Any local user
// who can reach its directory may connect, since each sees only their own tasks.
func Listen(path string) (net.Listener, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil { //nolint:gosec // Applications must reach the socket.
		return nil, err
	}
	return localsock.Listen(path, 0o666)
}

// Serve answers calls until ctx ends, and closes the listener.
func (s *Server) Serve(ctx context.Context, listener net.Listener) {
	var calls sync.WaitGroup
	defer calls.Wait()
	context.AfterFunc(ctx, func() { _ = listener.Close() })

	for slots := make(chan struct{}, s.limit); ; {
		conn := localsock.Accept(listener)
		if conn == nil {
			return
		}

		select {
		case slots <- struct{}{}:
			calls.Go(func() {
				defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
				hangUp(conn, s.serve(ctx, conn))
				<-slots
			})
		default:
			hangUp(conn, fmt.Errorf("%d tasks are admitted, which is the limit", s.limit))
		}
	}
}

func send(conn net.Conn, answer any) error {
	_ = conn.SetWriteDeadline(time.Now().Add(ioTimeout))
	return json.NewEncoder(conn).Encode(answer)
}

func hangUp(conn net.Conn, reason error) {
	if reason != nil {
		_ = send(conn, map[string]string{"error": reason.Error()})
	}
	_ = conn.Close()
}

func (s *Server) serve(ctx context.Context, conn net.Conn) error {
	process, err := localsock.Peer(conn)
	if err != nil {
		return err
	}

	lines := bufio.NewScanner(conn)
	lines.Buffer(make([]byte, 256), maxLine)
	_ = conn.SetReadDeadline(time.Now().Add(ioTimeout))
	if !lines.Scan() {
		return lines.Err()
	}

	request, err := parseRequest(lines.Bytes())
	if err != nil {
		return err
	}
	_ = conn.SetReadDeadline(time.Time{})

	// Only the latest placement matters, so a task that does not read delays nobody.
	latest := make(chan offer, 1)
	s.mu.Lock()
	k, err := s.table.admit(request, process, func(o offer) {
		select {
		case <-latest:
		default:
		}
		latest <- o
	})
	s.mu.Unlock()
	if err != nil {
		return err
	}

	var answering sync.WaitGroup
	answering.Go(func() { s.answer(ctx, conn, k, latest) })

	err = s.takeReports(k, lines)
	s.mu.Lock()
	s.table.end(k)
	s.mu.Unlock()
	close(latest)
	answering.Wait()
	return err
}

// answer passes on the offers that the task can reach. It looks outside the
// lock, so that a slow file system holds up no other task.
func (s *Server) answer(ctx context.Context, conn net.Conn, k *task, offers <-chan offer) {
	for o := range offers {
		reachable := o.carrier == nil || reaches(ctx, k.process, o.carrier)

		s.mu.Lock()
		if reachable {
			s.table.told(k, o)
		} else {
			s.table.passOver(k, o.Tag)
		}
		s.mu.Unlock()

		// At shutdown every connection closes, but no task has ended.
		if ctx.Err() != nil || reachable && send(conn, o.Placement) != nil {
			_ = conn.Close()
		}
	}
}

func parseRequest(line []byte) (qpshare.Task, error) {
	var request struct {
		Version int `json:"version"`
		qpshare.Task
	}
	if err := json.Unmarshal(line, &request); err != nil {
		return qpshare.Task{}, fmt.Errorf("a request is one line of JSON: %w", err)
	}
	if request.Version != 1 {
		return qpshare.Task{}, fmt.Errorf("version %d is unknown; this agent speaks version 1", request.Version)
	}
	return request.Task, nil
}

func (s *Server) takeReports(k *task, lines *bufio.Scanner) error {
	for count := 1; lines.Scan(); count++ {
		var report struct {
			Number      *uint32 `json:"qp-number"`
			Unreachable *uint32 `json:"unreachable"`
		}
		if json.Unmarshal(lines.Bytes(), &report) != nil || report.Number == nil && report.Unreachable == nil || count > maxReports {
			return fmt.Errorf(`only {"qp-number": N} or {"unreachable": TAG} may follow a request, at most %d times`, maxReports)
		}

		s.mu.Lock()
		if report.Number != nil {
			k.numbers = append(k.numbers, *report.Number)
		}
		if report.Unreachable != nil {
			s.table.passOver(k, *report.Unreachable)
		}
		s.mu.Unlock()
	}
	return lines.Err()
}
