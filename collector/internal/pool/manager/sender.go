package manager

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

const (
	sendTimeout = 15 * time.Second
	maxOps      = 256 // In one edit.
)

// A sender takes orders to agents, with one edit in flight to each, so that a
// slow agent holds up no other. It never tries again: the engine does.
type sender struct {
	env      Env
	outcomes chan outcome
	running  sync.WaitGroup

	mu     sync.Mutex
	queues map[string]*queue // By agent, for as long as a goroutine drains it.
}

// A queue has an agent's unsent orders: the latest for each row.
type queue struct {
	address string
	epoch   uint64
	rows    map[rowID]yang.Row
}

type rowID struct {
	table *yang.Table
	key   mib.Key
}

// An outcome is that of one edit. Its refusal is empty if the agent took it.
type outcome struct{ agent, refusal string }

func newSender(env Env) *sender {
	return &sender{env: env, outcomes: make(chan outcome), queues: map[string]*queue{}}
}

func (s *sender) wait() { s.running.Wait() }

func (s *sender) enqueue(ctx context.Context, agent, address string, epoch uint64, row yang.Row) {
	s.mu.Lock()
	defer s.mu.Unlock()

	q := s.queues[agent]
	if q == nil {
		q = &queue{rows: map[rowID]yang.Row{}}
		s.queues[agent] = q
		s.running.Go(func() { s.drain(ctx, agent) })
	}

	q.address, q.epoch = address, epoch
	q.rows[rowID{table: yang.TableOf(row), key: mib.KeyOf(row)}] = row
}

// take makes an edit of an agent's next orders. If there are none, it drops the queue.
func (s *sender) take(agent string) (address string, edit mib.Edit) {
	s.mu.Lock()
	defer s.mu.Unlock()

	q := s.queues[agent]
	if len(q.rows) == 0 {
		delete(s.queues, agent)
	}

	edit.Epoch = q.epoch
	for id, row := range q.rows {
		if len(edit.Ops) == maxOps {
			break
		}
		edit.Ops = append(edit.Ops, mib.Overwrite.Op(row))
		delete(q.rows, id)
	}
	return q.address, edit
}

func (s *sender) drain(ctx context.Context, agent string) {
	for {
		address, edit := s.take(agent)
		if len(edit.Ops) == 0 {
			return
		}

		result := outcome{agent: agent}
		if err := s.send(ctx, address, edit); err != nil && ctx.Err() == nil {
			result.refusal = text.Clean(err.Error())
			s.env.Log.Warn("an agent did not take the pool's orders; trying again", "target", address, "error", err)
		}

		select {
		case s.outcomes <- result:
		case <-ctx.Done():
			return
		}
	}
}

// send halves an edit for as long as one order's conflict refuses the others too.
func (s *sender) send(ctx context.Context, address string, edit mib.Edit) error {
	bounded, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()

	err := s.env.Send(bounded, address, edit)
	if len(edit.Ops) < 2 || !errors.Is(err, mib.ErrConflict) {
		return err
	}

	first, second, half := edit, edit, len(edit.Ops)/2
	first.Ops, second.Ops = edit.Ops[:half], edit.Ops[half:]
	return cmp.Or(s.send(ctx, address, first), s.send(ctx, address, second))
}
