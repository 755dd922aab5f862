package memory

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/rackvane/rackvane/collector/internal/pool/ledger"
	"github.com/rackvane/rackvane/mib"
)

const (
	// writePause lets a burst of changes share a write.
	writePause = 200 * time.Millisecond
	// retryPause follows a write that has failed.
	retryPause = time.Second
)

var filePurpose = ledger.Purpose{Name: "the fabric's memory", Remedy: "move it away, to have the fabric learned anew"}

// A Keeper stores a Memory in a file.
type Keeper struct {
	// with lends the memory for a step.
	with func(func(*Memory))
	kept *mib.Store
	log  *slog.Logger

	mu      sync.Mutex // Held for a write.
	file    *ledger.Bolt
	local   shelf
	failure error
}

// OpenKeeper gives a memory what is stored at path. From then on, its Kept rows must be published in kept.
func OpenKeeper(path string, with func(func(*Memory)), kept *mib.Store, log *slog.Logger) (*Keeper, error) {
	file, err := ledger.OpenBoltFor(filePurpose, path)
	if err != nil {
		return nil, err
	}

	k := &Keeper{with: with, kept: kept, log: log, file: file, local: shelf{name: path, ledger: file, batchSize: ledger.MaxBatch}}
	if err := k.local.load(context.Background()); err != nil {
		return nil, errors.Join(err, file.Close())
	}

	with(func(m *Memory) { m.Adopt(mib.Delta{After: k.local.rows}) })
	return k, nil
}

// Run stores each change until ctx ends.
func (k *Keeper) Run(ctx context.Context) error {
	changes := k.kept.Watch(mib.Self)
	defer changes.Close()

	for retry := (<-chan time.Time)(nil); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-changes.Ready():
		case <-retry:
		}

		select {
		case <-ctx.Done():
			return nil
		case <-time.After(writePause):
		}

		changes.Take()
		if retry = nil; k.Flush(ctx) != nil {
			retry = time.After(retryPause)
		}
	}
}

// Flush returns once all that the memory has now is stored.
func (k *Keeper) Flush(ctx context.Context) error {
	k.mu.Lock()
	defer k.mu.Unlock()

	err := k.local.catchUp(ctx, k.kept.Snapshot(mib.Self))
	if fmt.Sprint(err) != fmt.Sprint(k.failure) {
		k.with(func(m *Memory) { m.SetStorage(err, 0) })
		if err != nil {
			k.log.Error("a restart would lose the latest of the fabric as built", "error", err)
		}
	}
	k.failure = err
	return err
}

// Close stores what is left, and frees the file.
func (k *Keeper) Close() error {
	k.mu.Lock()
	defer k.mu.Unlock()

	if err := k.local.catchUp(context.Background(), k.kept.Snapshot(mib.Self)); err != nil {
		k.log.Error("the latest of the fabric as built is lost", "error", err)
	}
	return k.file.Close()
}

// Change lends the memory for a step, and returns once that is stored.
func (k *Keeper) Change(ctx context.Context, change func(*Memory)) error {
	k.with(change)
	return k.Flush(ctx)
}
