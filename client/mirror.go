package client

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/yang"
)

// followPause is the least time between two looks at what is followed.
const followPause = 250 * time.Millisecond

// A mirror subscribes to whatever is read through it, and keeps that current. It is
// for one goroutine.
type mirror struct {
	*Client
	streams map[string]*stream
	running sync.WaitGroup

	// alive ends, with the cause, when any stream does.
	alive   context.Context
	lose    context.CancelCauseFunc
	changed chan struct{}
}

// A stream is one subscription.
type stream struct {
	synced chan struct{} // Closed once latest is set.
	latest atomic.Pointer[mib.Snapshot]
}

// follow calls look at first, and after each change to what it has read, for as long as
// it returns true. The error says why ctx, or the contact, ended before that.
func (c *Client) follow(ctx context.Context, look func(*mirror) (again bool)) error {
	m := &mirror{Client: c, streams: map[string]*stream{}, changed: make(chan struct{}, 1)}
	m.alive, m.lose = context.WithCancelCause(ctx)
	defer m.running.Wait()
	defer m.lose(nil)

	for look(m) {
		if !sleep(m.alive, followPause) {
			return context.Cause(m.alive)
		}
		select {
		case <-m.alive.Done():
			return context.Cause(m.alive)
		case <-m.changed:
		}
	}
	return nil
}

// isLost reports whether a reading has failed, or will.
func (m *mirror) isLost() bool { return m.alive.Err() != nil }

func (m *mirror) Read(_ context.Context, tree string, tables []*yang.Table) ([]*mib.Snapshot, error) {
	s, err := m.read(southbound.Query{Node: tree, Tables: tables})
	return []*mib.Snapshot{s}, err
}

// read fails only if the mirror is lost.
func (m *mirror) read(query southbound.Query) (*mib.Snapshot, error) {
	key := query.Node
	for _, table := range query.Tables {
		key += "\n" + table.Path()
	}
	if m.streams[key] == nil {
		m.streams[key] = m.subscribe(query)
	}
	s := m.streams[key]

	select {
	case <-s.synced:
		return s.latest.Load(), nil
	case <-m.alive.Done():
	case <-time.After(m.timeout):
		m.lose(m.timedOut())
	}
	return nil, context.Cause(m.alive)
}

func (m *mirror) subscribe(query southbound.Query) *stream {
	s := &stream{synced: make(chan struct{})}
	publish := func(snapshot *mib.Snapshot) {
		if s.latest.Swap(snapshot) == nil {
			close(s.synced)
			return
		}
		select {
		case m.changed <- struct{}{}:
		default:
		}
	}

	m.running.Go(func() { m.lose(serverError(m.server.Follow(m.alive, query, publish))) })
	return s
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
