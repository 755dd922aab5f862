package cluster

import (
	"errors"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A mirror shows the leader's pool on another member. Member.leading guards it.
type mirror struct {
	term  int64
	pool  *mib.Snapshot // The latest from that term's leader.
	shown *mib.Snapshot // What the store has, or nil if that may be anything.
}

// reflect takes a leader's pool, unless a later leader is known.
func (m *Member) reflect(number int64, pool *mib.Snapshot) {
	m.leading.Lock()
	defer m.leading.Unlock()
	latest := m.mirror.term
	if s := m.standing.Load(); s.failure == nil {
		latest = s.members[0].revision
	}
	if number >= latest {
		m.mirror.term, m.mirror.pool = number, pool
		m.showMirror()
	}
}

// showMirror keeps the last pool that was known while the leader has not read the ledger.
func (m *Member) showMirror() {
	if m.term.Load() != nil || m.mirror.pool == m.mirror.shown || !isRead(m.mirror.pool) {
		return
	}

	m.env.Served.Update(func(txn *mib.Txn) {
		delta := mib.Delta{Before: m.mirror.shown, After: m.mirror.pool}
		if delta.Before == nil {
			for _, table := range poolTables {
				txn.Clear(table)
			}
		}
		txn.Follow(delta)
	})
	m.mirror.shown = m.mirror.pool
}

// explainPool says, on a member that does not lead, why its pool stands still.
func (m *Member) explainPool(trouble error) {
	m.leading.Lock()
	defer m.leading.Unlock()
	if m.term.Load() != nil {
		m.mirror.pool = nil
		return
	}
	if m.mirror.pool != nil {
		m.showMirror() // One that arrived as this member's own term ended.
	}
	m.env.Served.Update(func(txn *mib.Txn) {
		row := yang.PoolLocal{Name: yang.Optional(m.env.Domain)}
		if shown := mib.Get(txn.Snapshot(), &row); shown != nil {
			row = *shown
		}

		switch leaders := mib.Get(m.mirror.pool, &row); {
		case errors.Is(trouble, errNotYet): // A pool with neither epoch nor reason is being read.
		case trouble != nil:
			row.Reason = phrase(trouble)
		case leaders != nil:
			row.Reason = leaders.Reason
		}
		txn.Put(&row)
	})
}

// isRead reports whether a pool comes from its ledger.
func isRead(pool *mib.Snapshot) bool {
	local := mib.Get(pool, &yang.PoolLocal{})
	return local != nil && local.Epoch != nil
}
