package memory

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/rackvane/rackvane/collector/internal/pool/ledger"
	"github.com/rackvane/rackvane/mib"
)

// etcdBatch keeps a commit within etcd's default limits, of 128 operations and 1.5 MiB.
const etcdBatch = 100

// A Cluster is the collectors that share a memory.
type Cluster interface {
	// Fabric returns where etcd holds it, or why that is out of reach.
	Fabric() (ledger.Etcd, clientv3.Watcher, error)
	Leading() bool
}

// A common is the memory that etcd holds. Every member follows the map for itself, and
// adopts what is written there. The leader writes what it sees, and any member what it is told to forget.
type common struct {
	shelf
	cluster Cluster
	adopt   func(mib.Delta)

	revision atomic.Int64 // That of the shelf's edition.
	isLoaded bool
	adopted  *mib.Snapshot // The rows as the memory last had word of them.
}

// pull reads what others have written.
func (c *common) pull(ctx context.Context, etcd ledger.Etcd, watcher clientv3.Watcher) error {
	etcd.Floor = &c.revision
	c.ledger, c.name = etcd, etcd.Prefix+" in etcd"
	if !c.isLoaded {
		return c.reload(ctx)
	}

	changes, err := etcd.LoadChanges(ctx, watcher, c.edition)
	if errors.Is(err, ledger.ErrLostTrack) {
		return c.reload(ctx)
	} else if err != nil || changes.Epoch == c.edition {
		return err
	}

	rows, err := decode(c.rows, changes.Records)
	if err != nil {
		return c.reload(ctx) // Which says what is wrong.
	}
	c.edition, c.rows, c.unfinished = changes.Epoch, rows, changes.Records[unfinishedKey] != nil
	return nil
}

// reload reads all. What etcd lacks was forgotten only if it has got further than this member
// had seen. Otherwise it has lost that, or never had it, and the leader writes it again.
func (c *common) reload(ctx context.Context) error {
	edition := c.edition
	c.isLoaded = false
	c.revision.Store(0)
	if err := c.load(ctx); err != nil {
		return err
	}

	if edition == 0 || c.edition <= edition {
		c.adopted = nil
	}
	c.isLoaded = true
	return nil
}

// write pulls, adopts and then stores, and again if another member comes between.
func (c *common) write(ctx context.Context, store func() error) error {
	const attempts = 5
	for range attempts {
		etcd, watcher, err := c.cluster.Fabric()
		if err != nil {
			return fmt.Errorf("%w: %w", errOutOfCluster, err)
		}
		if err := c.pull(ctx, etcd, watcher); err != nil {
			return err
		}

		// Half a write has nodes without their cables. If its writer is gone, the leader ends it.
		if c.unfinished && !c.cluster.Leading() {
			return errUnfinished
		}
		if c.adopted != c.rows {
			c.adopt(mib.Delta{Before: c.adopted, After: c.rows})
		}

		err = store()
		c.adopted = c.rows
		if !errors.Is(err, ledger.ErrDeposed) {
			return err
		}
	}
	return errors.New("other members keep changing the fabric as built; try again")
}

var (
	errOutOfCluster = errors.New("this member is out of the cluster")
	errUnfinished   = errors.New("the leader is still writing the fabric as built; try again")
)
