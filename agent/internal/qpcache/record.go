package qpcache

import (
	"context"
	"sync"
	"time"

	"github.com/rackvane/rackvane/agent/internal/qpcache/swap"
	"github.com/rackvane/rackvane/internal/domain/qptrace"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// keptChunks is how much of each recording the model holds.
const keptChunks = 2048

// An accessLog takes one sample's accesses while a NIC is recorded.
type accessLog struct {
	on       bool
	chunks   []qptrace.Chunk
	overflow bool
}

func (t *accessLog) add(a swap.Access) {
	switch {
	case !t.on, t.overflow, len(t.chunks) > 0 && t.chunks[len(t.chunks)-1].Add(a):
	case len(t.chunks) == keptChunks-1:
		t.overflow = true
	default:
		t.chunks = append(t.chunks, qptrace.Chunk{})
		t.chunks[len(t.chunks)-1].Add(a)
	}
}

// A Recorder publishes the accesses of the NICs in /qp-cache/recording. Leases
// are not stored, so that neither a restart nor a lost client leaves one running.
type Recorder struct {
	store *mib.Store

	mu     sync.Mutex
	leases map[string]*lease
}

type lease struct {
	ends     time.Time
	sequence uint32 // of the last chunk
}

func newRecorder(store *mib.Store) *Recorder {
	return &Recorder{store: store, leases: map[string]*lease{}}
}

// Edit implements mib.Editor.
func (r *Recorder) Edit(_ context.Context, edit mib.Edit) error {
	r.mu.Lock()
	defer r.mu.Unlock()

	before := r.store.Snapshot(mib.Self)
	after, err := edit.Apply(before)
	if err != nil {
		return err
	}

	for _, row := range mib.Changes[*yang.QpCacheRecording](mib.Delta{Before: before, After: after}) {
		if row != nil && !hasNIC(before, row.GetNic()) {
			return mib.Refuse(mib.ErrInvalid, "this node has no RDMA NIC %q", row.GetNic())
		}
	}

	// Each write of a recording renews its lease.
	for _, op := range edit.Ops {
		written, _ := op.Row.(*yang.QpCacheRecording)
		if written == nil || mib.Get(after, written) == nil {
			continue
		}
		if r.leases[*written.Nic] == nil {
			r.leases[*written.Nic] = new(lease)
		}
		r.leases[*written.Nic].ends = time.Now().Add(time.Duration(mib.Get(after, written).GetLease()) * time.Second)
	}

	r.store.Update(func(txn *mib.Txn) {
		txn.Follow(mib.Delta{Before: before, After: after})
		r.expire(txn)
	})
	return nil
}

func hasNIC(snapshot *mib.Snapshot, name string) bool {
	for nic := range mib.All[*yang.QpCacheNic](snapshot) {
		if nic.GetName() == name {
			return true
		}
	}
	return false
}

// expire ends the recordings that were removed, or not renewed.
func (r *Recorder) expire(txn *mib.Txn) {
	for nic, l := range r.leases {
		row := &yang.QpCacheRecording{Nic: &nic}
		if time.Now().Before(l.ends) && mib.Get(txn.Snapshot(), row) != nil {
			continue
		}
		delete(r.leases, nic)
		txn.Delete(row)
		for back := range min(l.sequence, keptChunks) {
			txn.Delete(&yang.QpCacheTrace{Nic: &nic, Sequence: new(l.sequence - back)})
		}
	}
}

// collect publishes the accesses of a sample, and starts those of the next.
func (r *Recorder) collect(monitors map[string]*monitor, at time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()

	r.store.Update(func(txn *mib.Txn) {
		r.expire(txn)
		for _, m := range monitors {
			l := r.leases[m.name]
			m.mu.Lock()
			recorded := m.accessLog
			m.accessLog = accessLog{on: l != nil}
			m.mu.Unlock()

			if l == nil {
				continue
			}
			for _, chunk := range recorded.chunks {
				l.advance(txn, m.name)
				txn.Put(&yang.QpCacheTrace{Nic: new(m.name), Sequence: new(l.sequence), Time: new(uint64(at.Microseconds())), Accesses: chunk.Bytes})
			}
			if recorded.overflow {
				l.advance(txn, m.name) // the gap tells of the loss
			}
		}
	})
}

func (l *lease) advance(txn *mib.Txn, nic string) {
	l.sequence++
	txn.Delete(&yang.QpCacheTrace{Nic: &nic, Sequence: new(l.sequence - keptChunks)})
}
