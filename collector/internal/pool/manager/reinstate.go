package manager

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/collector/internal/pool/allocation"
	"github.com/rackvane/rackvane/collector/internal/pool/ledger"
	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// auditKeys starts the key of each entry of the audit trail. They sort by sequence.
var auditKeys = strings.TrimRight(allocation.Event{}.Key(), "0")

var errBehind = errors.New("the ledger has lost changes, and is yet to get them back")

// behind reports whether a ledger is older than the pool that is shown, which this
// collector or its leader read from it. Its store was then emptied or rolled back.
func behind(stored ledger.Contents, shown *mib.Snapshot) bool {
	switch epoch := mib.Get(shown, &yang.PoolLocal{}).GetEpoch(); {
	case epoch == 0, grant.NextEpoch(epoch) < epoch: // Nothing was read, or the epochs start again.
		return false
	case stored.Epoch != epoch:
		return stored.Epoch < epoch
	}

	var last allocation.Event
	for entry := range mib.All[*yang.PoolAudit](shown) {
		last.Sequence = entry.GetSequence()
	}
	lastKey := last.Key()
	for key := range stored.Records {
		if strings.HasPrefix(key, auditKeys) && key >= lastKey {
			return false
		}
	}
	return last.Sequence > 0
}

// reinstate makes the pool that is shown the contents of a ledger that is behind
// it, as a restore of a fresh backup would. It returns the ledger's new epoch.
//
// Between its commits the ledger is valid, and still behind.
func reinstate(ctx context.Context, l ledger.Ledger, stored ledger.Contents, shown *mib.Snapshot) (epoch uint64, _ error) {
	wanted, err := Restored(shown)
	if err != nil {
		return 0, err
	}

	epoch = stored.Epoch
	for keys := range slices.Chunk(differing(stored.Records, wanted.Records), ledger.MaxBatch) {
		batch := ledger.Batch{From: epoch, To: max(epoch, 1), Records: map[string][]byte{}}
		for _, key := range keys {
			batch.Records[key] = wanted.Records[key]
		}
		if err := l.Commit(ctx, batch); err != nil {
			return 0, err
		}
		epoch = batch.To
	}
	return wanted.Epoch, l.Commit(ctx, ledger.Batch{From: epoch, To: wanted.Epoch})
}

// differing returns the keys to write or delete, in an order that leaves no grant
// without its demand, and ends with the audit trail.
func differing(stored, wanted map[string][]byte) []string {
	var puts, deletes, trail []string
	for _, key := range slices.Sorted(maps.Keys(wanted)) {
		switch {
		case bytes.Equal(stored[key], wanted[key]):
		case strings.HasPrefix(key, auditKeys):
			trail = append(trail, key)
		default:
			puts = append(puts, key)
		}
	}

	for key := range stored {
		if wanted[key] == nil {
			deletes = append(deletes, key)
		}
	}
	slices.SortFunc(deletes, func(a, b string) int { return cmp.Compare(b, a) })
	return slices.Concat(puts, deletes, trail)
}
