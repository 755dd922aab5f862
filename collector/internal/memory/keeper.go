package memory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/rackvane/rackvane/collector/internal/pool/ledger"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

const (
	// writePause lets a burst of changes share a write, and is how often a member asks etcd for news.
	writePause = 250 * time.Millisecond
	// etcdPatience is how long a member that starts waits for the cluster's memory.
	etcdPatience = 3 * time.Second
)

var filePurpose = ledger.Purpose{Name: "the fabric's memory", Remedy: "move it away, to have the fabric learned anew"}

// Env is what a Keeper takes from its collector.
type Env struct {
	// With lends the memory for a step, after which Kept has its rows to store.
	With func(func(*Memory))
	Kept *mib.Store
	// Cluster is nil for a collector that stands alone.
	Cluster Cluster
	Log     *slog.Logger
}

// A Keeper stores a Memory in a file and, in a cluster, in etcd. The file is then for a
// start without a quorum, and for an etcd that has lost its data.
type Keeper struct {
	env Env

	mu     sync.Mutex // Held for a write.
	file   *ledger.Bolt
	local  shelf
	common *common // Nil outside a cluster.
	giveUp time.Time
	told   Storage
}

// OpenKeeper gives a memory what is stored at path.
func OpenKeeper(path string, env Env) (*Keeper, error) {
	file, err := ledger.OpenBoltFor(filePurpose, path)
	if err != nil {
		return nil, err
	}

	k := &Keeper{env: env, file: file, local: shelf{name: path, ledger: file, batchSize: ledger.MaxBatch}}
	if err := k.local.load(context.Background()); err != nil {
		return nil, errors.Join(err, file.Close())
	}

	if env.Cluster != nil {
		seen := shelf{batchSize: etcdBatch, edition: mib.Get(k.local.rows, &yang.TopologyMemory{}).GetEdition()}
		k.common, k.giveUp = &common{shelf: seen, adopted: k.local.rows, cluster: env.Cluster, adopt: k.adopt}, time.Now().Add(etcdPatience)
	}
	k.report(nil)
	k.adopt(mib.Delta{After: k.local.rows})
	return k, nil
}

func (k *Keeper) adopt(d mib.Delta) { k.env.With(func(m *Memory) { m.Adopt(d) }) }

func (k *Keeper) kept() *mib.Snapshot { return k.env.Kept.Snapshot(mib.Self) }

// Run stores each change until ctx ends.
func (k *Keeper) Run(ctx context.Context) error {
	changes := k.env.Kept.Watch(mib.Self)
	defer changes.Close()

	for {
		// Only a change can call for a lone collector's next write, unless the last has failed.
		if err := k.sync(ctx); err == nil && k.common == nil {
			changes.Next(ctx)
		}

		select {
		case <-ctx.Done():
			return nil
		case <-time.After(writePause):
		}
	}
}

func (k *Keeper) sync(ctx context.Context) error {
	k.mu.Lock()
	defer k.mu.Unlock()

	err := k.writeFile(ctx)
	if c := k.common; c != nil {
		failure := c.write(ctx, func() error {
			if !c.cluster.Leading() {
				return nil
			}
			return c.catchUp(ctx, k.kept())
		})

		// A member that is out of the cluster says so by itself.
		if !errors.Is(failure, errOutOfCluster) && !errors.Is(failure, errUnfinished) && ctx.Err() == nil {
			err = cmp.Or(err, failure)
		}
	}

	k.report(err)
	return err
}

// writeFile also notes how far this member has seen etcd get.
func (k *Keeper) writeFile(ctx context.Context) error {
	txn := k.kept().Begin()
	if row := mib.Get(k.kept(), &yang.TopologyMemory{}); row != nil && k.common != nil {
		txn.Put(&yang.TopologyMemory{Surveyed: row.Surveyed, Edition: new(k.common.edition)})
	}
	return k.local.catchUp(ctx, txn.Snapshot())
}

func (k *Keeper) report(failure error) {
	var now Storage
	if failure != nil {
		now.Failure = failure.Error()
	}
	if c := k.common; c != nil {
		now.Edition, now.Awaited = c.edition, (!c.isLoaded || c.unfinished) && time.Now().Before(k.giveUp)
	}
	if now == k.told {
		return
	}

	if failure != nil && k.told.Failure == "" {
		k.env.Log.Error("a restart would lose the latest of the fabric as built", "error", failure)
	}
	k.told = now
	k.env.With(func(m *Memory) { m.SetStorage(now) })
}

// Change lends the memory for a step, and returns once that is stored. A member that
// cannot reach etcd refuses it.
func (k *Keeper) Change(ctx context.Context, change func(*Memory)) error {
	k.mu.Lock()
	defer k.mu.Unlock()

	var made *mib.Delta
	apply := func() mib.Delta {
		if made == nil {
			made = &mib.Delta{Before: k.kept()}
			k.env.With(change)
			made.After = k.kept()
		}
		return *made
	}

	var err error
	if c := k.common; c != nil {
		err = c.write(ctx, func() error { return c.store(ctx, apply()) })
	} else {
		apply()
	}
	if made == nil {
		return mib.Refuse(mib.ErrUnavailable, "nothing was written: %v", err)
	}

	err = cmp.Or(err, k.writeFile(ctx))
	k.report(err)
	if err != nil {
		return fmt.Errorf("the change is made here, but not stored: %w", err)
	}
	return nil
}

// Close stores what is left, and frees the file.
func (k *Keeper) Close() error {
	k.mu.Lock()
	defer k.mu.Unlock()

	if err := k.writeFile(context.Background()); err != nil {
		k.env.Log.Error("the latest of the fabric as built is lost", "error", err)
	}
	return k.file.Close()
}
