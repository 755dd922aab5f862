package cluster

import (
	"context"
	"encoding/json"
	"log/slog"
	"sync"
	"time"

	"github.com/rackvane/rackvane/internal/process/running"
	"github.com/rackvane/rackvane/internal/process/statefile"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
)

const memoVersion = 1

// A memo is what a member has seen in etcd, by which it knows an etcd that has
// since lost some of that. It is kept in a file, and so outlasts a restart.
type memo struct {
	path    string
	log     *slog.Logger
	changed chan struct{}
	failing bool // Whether the last store failed.

	mu   sync.Mutex
	seen seen
}

// seen is a memo as it is stored.
type seen struct {
	// Prefix is the place in etcd of which the rest speaks.
	Prefix string `json:"prefix"`
	// Configuration is the lineage of the member's copy, and Rows its digest.
	Configuration lineage `json:"configuration"`
	Rows          string  `json:"rows"`
	// LedgerRevision is etcd's revision of the last commit to the ledger, as of LedgerTime.
	LedgerRevision int64     `json:"ledger-revision"`
	LedgerTime     time.Time `json:"ledger-time,omitzero"`
}

// openMemo reads the memo that goes with a member's copy of the configuration.
func openMemo(path, prefix string, copied *mib.Snapshot, log *slog.Logger) (*memo, error) {
	m := &memo{path: path, log: log, changed: make(chan struct{}, 1), seen: seen{Prefix: prefix}}
	if _, err := statefile.Load(path, memoVersion, &m.seen); err != nil {
		return nil, err
	}

	switch rows := digestRows(copied); {
	case m.seen.Prefix != prefix: // The copy is another cluster's, and must not be put back in this one.
		m.seen = seen{Prefix: prefix, Rows: rows}
	case m.seen.Rows != rows: // All that is known of the copy is that etcd once had its rows.
		m.seen.Configuration, m.seen.Rows = lineage{}, rows
		if hasRows(copied) {
			m.seen.Configuration.Version = 1
		}
	}
	return m, nil
}

func digestRows(configuration *mib.Snapshot) string {
	encoded, _ := json.Marshal(running.Encode(configuration)) // Strings always encode.
	return text.Digest(string(encoded))
}

func (m *memo) recall() seen {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.seen
}

func (m *memo) noteConfiguration(l lineage, rows *mib.Snapshot) {
	digest := digestRows(rows)
	m.note(func(s *seen) { s.Configuration, s.Rows = l, digest })
}

func (m *memo) noteLedger(revision int64) {
	if revision != m.recall().LedgerRevision {
		m.note(func(s *seen) { s.LedgerRevision, s.LedgerTime = revision, time.Now() })
	}
}

func (m *memo) note(change func(*seen)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change(&m.seen)
	wake(m.changed)
}

// keep stores each change until ctx ends. It runs apart, so that a slow disk costs no lease.
func (m *memo) keep(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-m.changed:
			m.store()
		}
	}
}

// store writes the file. Calls must not overlap.
func (m *memo) store() {
	err := statefile.Save(m.path, memoVersion, m.recall())
	if err != nil && !m.failing {
		m.log.Warn("after a restart, this member might not notice what etcd has lost", "error", err)
	}
	m.failing = err != nil
}
