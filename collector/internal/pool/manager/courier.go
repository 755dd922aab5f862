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

// couriers carry orders to agents, with one edit in flight to each, so that a
// slow agent holds up no other. They never try again: the engine does.
type couriers struct {
	env      Env
	outcomes chan outcome
	running  sync.WaitGroup

	mu   sync.Mutex
	bags map[string]*bag // By agent, for as long as its courier runs.
}

// A bag has the latest order for each row.
type bag struct {
	address string
	epoch   uint64
	rows    map[rowID]yang.Row
}

type rowID struct {
	table *yang.Table
	key   mib.Key
}

type outcome struct{ agent, refusal string }

func newCouriers(env Env) *couriers {
	return &couriers{env: env, outcomes: make(chan outcome), bags: map[string]*bag{}}
}

func (c *couriers) wait() { c.running.Wait() }

func (c *couriers) post(ctx context.Context, agent, address string, epoch uint64, row yang.Row) {
	c.mu.Lock()
	defer c.mu.Unlock()
	b := c.bags[agent]
	if b == nil {
		b = &bag{rows: map[rowID]yang.Row{}}
		c.bags[agent] = b
		c.running.Go(func() { c.carry(ctx, agent) })
	}
	b.address, b.epoch, b.rows[rowID{yang.TableOf(row), mib.KeyOf(row)}] = address, epoch, row
}

// take empties an agent's bag into an edit. One with no ops ends its courier.
func (c *couriers) take(agent string) (address string, edit mib.Edit) {
	c.mu.Lock()
	defer c.mu.Unlock()
	b := c.bags[agent]
	if len(b.rows) == 0 {
		delete(c.bags, agent)
	}
	for id, row := range b.rows {
		delete(b.rows, id)
		if edit.Ops = append(edit.Ops, mib.Overwrite.Op(row)); len(edit.Ops) == maxOps {
			break
		}
	}
	edit.Epoch = b.epoch
	return b.address, edit
}

func (c *couriers) carry(ctx context.Context, agent string) {
	for address, edit := c.take(agent); len(edit.Ops) > 0; address, edit = c.take(agent) {
		result := outcome{agent: agent}
		if err := c.deliver(ctx, address, edit); err != nil && ctx.Err() == nil {
			result.refusal = text.Clean(err.Error())
			c.env.Log.Warn("an agent did not take the pool's orders; trying again", "target", address, "error", err)
		}
		select {
		case c.outcomes <- result:
		case <-ctx.Done():
			return
		}
	}
}

// deliver sends an edit, and halves it for as long as one order's conflict
// refuses the others too.
func (c *couriers) deliver(ctx context.Context, address string, edit mib.Edit) error {
	bounded, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	err := c.env.Send(bounded, address, edit)
	if half := len(edit.Ops) / 2; half > 0 && errors.Is(err, mib.ErrConflict) {
		first, second := edit, edit
		first.Ops, second.Ops = edit.Ops[:half], edit.Ops[half:]
		return cmp.Or(c.deliver(ctx, address, first), c.deliver(ctx, address, second))
	}
	return err
}
