package driver

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/rackvane/rackvane/agent/internal/qpcache/rdma"
	"github.com/rackvane/rackvane/agent/internal/qpcache/swap"
	"github.com/rackvane/rackvane/yang"
)

// The limits of the external contract, which docs/qp-sockets.md describes.
const (
	contractVersion = 1
	maxLine         = 1 << 20 // bytes
	maxCounted      = 1 << 18 // in one sample
	ioTimeout       = 5 * time.Second
)

// A message is one line of JSON, in either direction.
type message struct {
	Type            string    `json:"type"`
	Version         int       `json:"version,omitempty"`
	NIC             string    `json:"nic,omitempty"`
	Capacity        int       `json:"capacity,omitempty"`
	ReportsAccesses bool      `json:"reports-accesses,omitempty"`
	Service         string    `json:"service,omitempty"`
	Numbers         []swap.QP `json:"qps,omitempty"`
	Load            []swap.QP `json:"load,omitempty"`
	Evict           []swap.QP `json:"evict,omitempty"`
	Count           *uint64   `json:"count,omitempty"`
	Error           string    `json:"error,omitempty"`
}

type external struct {
	advice
	socket  string
	hello   message
	session *session // nil while the process is away
}

// NewExternal returns a driver that hands swaps to the process that listens on a
// Unix socket. While that is away it gives advice, and calls again at each step.
func NewExternal(policy Policy, socket, nic string, capacity int) Driver {
	return &external{
		advice: advice{policy: policy},
		socket: socket,
		hello:  message{Type: "hello", Version: contractVersion, NIC: nic, Capacity: capacity},
	}
}

func (e *external) Close() {
	if e.session != nil {
		_ = e.session.conn.Close()
		<-e.session.ended
		e.session = nil
	}
}

func (e *external) Step(ctx context.Context, elapsed time.Duration, qps []rdma.QP) Report {
	report, err := e.step(ctx, qps)
	if err != nil {
		e.Close()
		report = e.advice.Step(ctx, elapsed, qps)
		report.Err = fmt.Errorf("driver at %s: %w", e.socket, err)
	}
	return report
}

func (e *external) step(ctx context.Context, qps []rdma.QP) (Report, error) {
	if e.session == nil {
		if err := e.connect(ctx); err != nil {
			return Report{}, err
		}
	}

	s := e.session
	select {
	case <-s.ended:
		return Report{}, s.err
	default:
	}

	report := Report{Kind: yang.QpDriverExternal, Pairs: qps, Exact: s.reportsAccesses}
	if !s.reportsAccesses {
		// The sample is past, so only a whole set is still worth bringing in.
		for _, access := range e.accesses(qps) {
			if plan := e.policy(access); plan != nil && plan.Service != "" && report.Err == nil {
				report.Err = s.sendSwap(plan)
			}
		}
		if report.Err != nil {
			e.Close()
			report.Kind = yang.QpDriverAdvice
		}
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	report.Misses = s.misses
	if len(qps) == 0 {
		report.Pairs = slices.SortedFunc(maps.Values(s.seen), func(a, b rdma.QP) int { return cmp.Compare(a.Number, b.Number) })
	}
	clear(s.seen)
	return report, nil
}

func (e *external) connect(ctx context.Context) error {
	conn, err := (&net.Dialer{Timeout: ioTimeout}).DialContext(ctx, "unix", e.socket)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()

	s := newSession(conn)
	if err := s.greet(e.hello); err != nil {
		return errors.Join(err, conn.Close())
	}

	e.session = s
	go func() {
		defer close(s.ended)
		s.err = s.listen(e.policy)
		_ = conn.Close()
	}()
	return nil
}

// A session is one connection to the process. Swaps are sent by listen if the
// process reports accesses, and otherwise by Step.
type session struct {
	conn            net.Conn
	lines           *bufio.Scanner
	reportsAccesses bool
	ended           chan struct{}
	err             error // why it ended

	mu     sync.Mutex
	misses *uint64
	seen   map[swap.QP]rdma.QP // since the last step
}

func newSession(conn net.Conn) *session {
	s := &session{conn: conn, lines: bufio.NewScanner(conn), ended: make(chan struct{}), seen: map[swap.QP]rdma.QP{}}
	s.lines.Buffer(nil, maxLine)
	return s
}

func (s *session) greet(hello message) error {
	if err := s.send(hello); err != nil {
		return err
	}

	_ = s.conn.SetReadDeadline(time.Now().Add(ioTimeout))
	reply, err := s.receive()
	if err != nil {
		return err
	}

	if reply.Type != "hello" || reply.Version != contractVersion {
		return fmt.Errorf("it began with %.40q of version %d, not hello of version %d", reply.Type, reply.Version, contractVersion)
	}
	s.reportsAccesses = reply.ReportsAccesses
	return s.conn.SetReadDeadline(time.Time{})
}

func (s *session) listen(policy Policy) error {
	for {
		m, err := s.receive()
		switch {
		case err != nil:
		case m.Type == "access" && !s.reportsAccesses:
			err = errors.New("it sent accesses, but its hello lacked reports-accesses")
		case m.Type == "access":
			err = s.answer(policy, rdma.ServiceName(m.Service), m.Numbers)
		case m.Type == "misses":
			s.mu.Lock()
			s.misses = m.Count
			s.mu.Unlock()
		}
		if err != nil {
			return err
		}
	}
}

func (s *session) answer(policy Policy, service string, numbers []swap.QP) error {
	s.mu.Lock()
	for _, number := range numbers {
		if qp, ok := s.seen[number]; ok || len(s.seen) < maxCounted {
			s.seen[number] = rdma.QP{Number: number, Service: service, Packets: qp.Packets + 1}
		}
	}
	s.mu.Unlock()

	for _, number := range numbers {
		if plan := policy(swap.Access{Service: service, QP: number}); plan != nil {
			if err := s.sendSwap(plan); err != nil {
				return err
			}
		}
	}
	return s.send(message{Type: "done"})
}

// sendSwap sends one message for each exchange.
func (s *session) sendSwap(plan *swap.Swap) error {
	evict := plan.Evict
	for load := range slices.Chunk(plan.Load, swap.MaxBatch) {
		n := min(len(load), len(evict))
		if err := s.send(message{Type: "swap", Service: plan.Service, Load: load, Evict: evict[:n]}); err != nil {
			return err
		}
		evict = evict[n:]
	}
	return nil
}

func (s *session) send(m message) error {
	_ = s.conn.SetWriteDeadline(time.Now().Add(ioTimeout))
	return json.NewEncoder(s.conn).Encode(m)
}

func (s *session) receive() (m message, err error) {
	if !s.lines.Scan() {
		return m, fmt.Errorf("the connection ended: %w", cmp.Or(s.lines.Err(), io.EOF))
	}
	if err := json.Unmarshal(s.lines.Bytes(), &m); err != nil {
		return m, fmt.Errorf("it sent a line that is not a message: %w", err)
	}
	if m.Type == "error" {
		return m, fmt.Errorf("it says: %.200s", m.Error)
	}
	return m, nil
}
