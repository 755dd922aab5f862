package cluster

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

var poolTables = yang.TableFor[*yang.PoolLocal]().Module.Tables

// A term is one spell as the leader.
type term struct {
	number int64
	over   context.Context
	end    context.CancelFunc
	// floor is etcd's revision of the latest commit to the ledger.
	floor atomic.Int64
	// lasts holds in etcd for as long as nobody else can have become the leader.
	lasts clientv3.Cmp
}

// Leading reports whether this member leads, as far as it knows.
func (m *Member) Leading() bool {
	return m.term.Load() != nil && time.Since(m.standing.Load().heard) < m.site.cfg.Lease
}

func (m *Member) lead(ctx context.Context) {
	for {
		changed := m.changed.wait()
		if number := m.standing.Load().termOf(m.address); number != 0 {
			m.serveTerm(ctx, number)
			changed = m.changed.wait() // One that was deposed first hears from etcd again.
		}
		if !pause(ctx, m.site.cfg.Lease, changed) {
			return
		}
	}
}

func (m *Member) serveTerm(running context.Context, number int64) {
	ctx, end := context.WithCancel(running)
	defer end()
	go func() {
		defer end()
		for changed := m.changed.wait(); m.standing.Load().termOf(m.address) == number && pause(ctx, time.Hour, changed); {
			changed = m.changed.wait()
		}
	}()

	t := &term{
		number: number,
		over:   ctx,
		end:    end,
		lasts:  clientv3.Compare(clientv3.CreateRevision(m.site.membersKey()+m.address), "=", number),
	}
	store := m.site.ledger(m.etcd.Load(), t.lasts)
	store.Floor = &t.floor
	m.setTerm(t)
	defer m.setTerm(nil)
	m.env.Log.Info("this member leads")
	err := m.pool.Run(ctx, store)
	m.env.Log.Info("this member no longer leads", "deposed", err != nil)

	// A member that stops has no further round in which to note its last commits.
	if running.Err() != nil {
		m.memo.noteLedger(max(m.memo.recall().LedgerRevision, t.floor.Load()))
	}
}

func (m *Member) setTerm(t *term) {
	m.leading.Lock()
	defer m.leading.Unlock()
	m.term.Store(t)
	m.mirror.shown = nil
}

// Edit writes the pool's tables, here or through the leader. It waits out an
// election. An edit that a lost leader left in doubt is repeated under the next,
// when the first attempt can no longer take effect.
func (m *Member) Edit(ctx context.Context, edit mib.Edit) error {
	var doubt error
	var doubtedTerm int64
	err := m.retryWrite(ctx, func(leader record) error {
		switch {
		case leader.revision == doubtedTerm:
			return retryable{doubt}
		case leader.Address == m.address:
			return m.editAsLeader(ctx, edit)
		}
		err := m.forward(ctx, leader.Address, edit)
		if errors.Is(err, errInDoubt) {
			doubt, doubtedTerm = err, leader.revision
			return retryable{err}
		}
		return err
	})

	if doubt != nil && errors.Is(err, mib.ErrUnavailable) {
		return doubt
	}
	return err
}

// A retryable error is a refusal that the cluster expects to overcome.
type retryable struct{ error }

func (h retryable) Unwrap() []error { return []error{h.error, mib.ErrUnavailable} }

// retryWrite repeats a write for as long as it is retryable, within writeTimeout. A
// member that has long been out of the cluster refuses at once.
func (m *Member) retryWrite(ctx context.Context, write func(leader record) error) error {
	for deadline := time.Now().Add(writeTimeout); ; {
		changed := m.changed.wait()
		s := m.standing.Load()
		var err error = retryable{s.failure}
		if s.failure == nil {
			err = write(s.members[0])
		}
		if _, again := errors.AsType[retryable](err); !again {
			return err
		}
		if time.Now().After(deadline) || time.Since(s.heard) > writeTimeout || !pause(ctx, tick, changed) {
			return mib.Refuse(mib.ErrUnavailable, "nothing was written: %v", err)
		}
	}
}

// editAsLeader first has etcd confirm the term. The manager answers a repeat or
// a refusal from memory, which in a deposed leader is out of date.
func (m *Member) editAsLeader(ctx context.Context, edit mib.Edit) error {
	t := m.term.Load()
	if t == nil {
		return retryable{fmt.Errorf("the member at %s is not the leader now; try again", m.address)}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(t.over, cancel)()

	bounded, stop := context.WithTimeout(ctx, etcdTimeout)
	defer stop()
	// The read makes etcd ask its quorum.
	answer, err := m.etcd.Load().Txn(bounded).If(t.lasts).Then(clientv3.OpGet(m.site.membersKey())).Commit()
	if err != nil {
		return retryable{m.site.explain(err)}
	} else if !answer.Succeeded {
		return retryable{fmt.Errorf("the member at %s is no longer the leader; try again", m.address)}
	}
	return m.pool.Edit(ctx, edit)
}

// forward has the leader make an edit, and waits until its outcome shows here.
func (m *Member) forward(ctx context.Context, leader string, edit mib.Edit) error {
	l := m.linkTo(leader)
	mark, err := l.edit(ctx, "", edit)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, m.site.cfg.Lease)
	defer cancel()
	for marked := m.marked.wait(); l.mark.Load() < mark && pause(ctx, time.Hour, marked); {
		marked = m.marked.wait()
	}
	return nil
}
