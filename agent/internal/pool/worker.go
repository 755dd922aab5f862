package pool

import (
	"context"
	"fmt"
	"time"

	"github.com/rackvane/rackvane/agent/internal/pool/backend"
	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/internal/process/backoff"
	"github.com/rackvane/rackvane/mib"
)

const (
	maxConcurrent = 32
	minBackOff    = 250 * time.Millisecond
	maxBackOff    = 10 * time.Second
	reattachEvery = 30 * time.Second
)

// wake has a key's order carried out, by a worker that lives until there is
// nothing more to do. The lock is held.
func (m *Member) wake(key grant.Key) {
	if m.workers == nil {
		return
	}

	if m.workers[key] == nil {
		woken := make(chan struct{}, 1)
		m.workers[key] = woken
		m.running.Go(func() { m.work(m.ctx, key, woken) })
		return
	}

	select {
	case m.workers[key] <- struct{}{}:
	default:
	}
}

// recheck has the hardware told again of one side's grants. The lock is held.
func (m *Member) recheck(side grant.Side) {
	for _, key := range m.keeper.Recheck(side) {
		m.wake(key)
	}
}

// keepAttached repeats each attachment now and then until ctx ends, which
// reconnects a lost one and shows why if it cannot.
func (m *Member) keepAttached(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(reattachEvery):
			m.mu.Lock()
			m.recheck(grant.Host)
			m.mu.Unlock()
		}
	}
}

func (m *Member) work(ctx context.Context, key grant.Key, woken <-chan struct{}) {
	retry := backoff.Backoff{Min: minBackOff, Max: maxBackOff}
	for {
		order, ok := m.begin(key)
		if !ok {
			return
		}

		result, err := m.carryOut(ctx, order)
		if ctx.Err() != nil {
			return
		}
		if m.finish(order, result, err) == nil {
			continue
		}

		select {
		case <-ctx.Done():
			return
		case <-woken:
		case <-time.After(retry.Next()):
		}
	}
}

func (m *Member) begin(key grant.Key) (grant.Order, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	order, ok := m.keeper.Begin(key)
	if !ok {
		delete(m.workers, key)
	}
	return order, ok
}

func (m *Member) finish(order grant.Order, result string, err error) error {
	m.mu.Lock()
	defer m.mu.Unlock()

	before := m.keeper.Status(order.Key).Err
	if err = m.keeper.Finish(order, result, err); err != nil && err.Error() != before {
		m.log.Warn("a pool order failed; trying again", "entity", order.Entity, "release", order.Release, "error", err)
	}

	m.store.Update(func(txn *mib.Txn) {
		m.publish(txn, order.Key)
		if order.Former.Entity != "" {
			m.publish(txn, grant.Key{Side: grant.Device, Entity: order.Former.Entity})
		}
	})

	// Edits that wait for an outcome look again.
	close(m.progress)
	m.progress = make(chan struct{})
	return err
}

func (m *Member) carryOut(ctx context.Context, o grant.Order) (result string, err error) {
	d := m.devices[o.Place.Device]
	if o.Side == grant.Device {
		if d == nil {
			return "", fmt.Errorf("device %s is no longer in pool.devices; put it back until its entities are free", o.Place.Device)
		}
		select {
		case <-d.enumerated: // After a reboot, that is what carves the entities.
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}

	// Only so many calls to back ends run at once.
	m.callSlots <- struct{}{}
	defer func() { <-m.callSlots }()
	if err := ctx.Err(); err != nil {
		return "", err
	}
	if o.Side == grant.Host {
		a := backend.Attachment{GUID: o.Entity, Generation: o.Generation, Host: m.guid, Token: string(o.Token), Handle: o.Handle}
		if o.Release {
			return "", m.host.Detach(ctx, a)
		}
		return m.host.Attach(ctx, a)
	}

	subject := o.Subject()
	g := backend.Grant{
		Entity: o.Place.Name, GUID: subject.Entity, Generation: subject.Generation,
		Host: o.Host, Token: string(o.Token), Address: m.address(),
		Identity: o.Identity, Replaced: o.Former.Entity != "" && o.Identity == "",
	}

	if o.Release {
		return "", d.Revoke(ctx, g)
	}
	return d.Grant(ctx, g)
}
