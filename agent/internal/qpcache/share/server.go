package share

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/rackvane/rackvane/agent/qpshare"
)

// The limits of the admission socket.
const (
	maxTasks   = 4096 // one connection each
	maxLine    = 4096 // bytes
	maxReports = 1024 // QP numbers for one task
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

	if info, err := os.Lstat(path); err == nil && info.Mode().Type() == fs.ModeSocket {
		conn, err := net.Dial("unix", path)
		if err == nil {
			return nil, errors.Join(fmt.Errorf("another process listens on %s", path), conn.Close())
		}
		if errors.Is(err, syscall.ECONNREFUSED) {
			_ = os.Remove(path) // Listen reports a failure
		}
	}

	listener, err := net.Listen("unix", path)
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(path, 0o666); err != nil { //nolint:gosec // See above.
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

// Serve answers calls until ctx ends, and closes the listener.
func (s *Server) Serve(ctx context.Context, listener net.Listener) {
	var calls sync.WaitGroup
	defer calls.Wait()
	context.AfterFunc(ctx, func() { _ = listener.Close() })

	for slots := make(chan struct{}, s.limit); ; {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(100 * time.Millisecond) // out of descriptors; back off
			continue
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
	user, err := peerUser(conn)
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
	latest := make(chan qpshare.Placement, 1)
	s.mu.Lock()
	k, err := s.table.admit(request, user, func(p qpshare.Placement) {
		select {
		case <-latest:
		default:
		}
		latest <- p
	})
	s.mu.Unlock()
	if err != nil {
		return err
	}

	var answering sync.WaitGroup
	answering.Go(func() {
		for p := range latest {
			// At shutdown every connection closes, but no task has ended.
			if ctx.Err() != nil || send(conn, p) != nil {
				_ = conn.Close()
			}
		}
	})

	err = s.takeReports(k, lines)
	s.mu.Lock()
	s.table.end(k)
	s.mu.Unlock()
	close(latest)
	answering.Wait()
	return err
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
			Number *uint32 `json:"qp-number"`
		}
		if json.Unmarshal(lines.Bytes(), &report) != nil || report.Number == nil || count > maxReports {
			return fmt.Errorf(`only {"qp-number": N} may follow a request, at most %d times`, maxReports)
		}

		s.mu.Lock()
		k.numbers = append(k.numbers, *report.Number)
		s.mu.Unlock()
	}
	return lines.Err()
}
