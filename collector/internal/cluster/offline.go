package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/rackvane/rackvane/collector/internal/pool/ledger"
	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/mib"
)

// Import gives a cluster that has no members yet a lone collector's ledger and
// running configuration. It overwrites nothing, and may be repeated.
func (s *Site) Import(ctx context.Context, pool ledger.Contents, configuration *mib.Snapshot) error {
	return s.whileVacant(ctx, func(etcd *clientv3.Client, vacant clientv3.Cmp) error {
		parts := []struct {
			store    ledger.Etcd
			contents ledger.Contents
		}{
			{
				store:    noted(s.running(etcd, vacant), lineage{}.edited()),
				contents: ledger.Contents{Records: encodeRows(mib.Delta{After: configuration})},
			},
			{store: s.ledger(etcd, vacant), contents: pool},
		}

		var steps []func() error
		for _, part := range parts {
			there, err := part.store.Load(ctx)
			switch {
			case err != nil && !errors.Is(err, ledger.ErrDamaged):
				return err
			case len(part.contents.Records) == 0:
				continue
			case len(there.Records) > 0 && !maps.EqualFunc(there.Records, part.contents.Records, slices.Equal):
				return fmt.Errorf("etcd already has other records under %s; use another domain or etcd.prefix, or delete those keys", part.store.Prefix)
			}
			part.contents.Epoch = max(part.contents.Epoch, there.Epoch)
			steps = append(steps, func() error { return part.store.Replace(ctx, part.contents) })
		}

		for _, step := range steps {
			if err := step(); err != nil {
				return err
			}
		}
		return nil
	})
}

// Restore replaces the ledger of a cluster whose members are all stopped. It
// first gives keep the one that is there, unless that is damaged.
func (s *Site) Restore(ctx context.Context, pool ledger.Contents, keep func(ledger.Contents) error) error {
	return s.whileVacant(ctx, func(etcd *clientv3.Client, vacant clientv3.Cmp) error {
		store := s.ledger(etcd, vacant)
		there, err := store.Load(ctx)
		if err == nil {
			err = keep(there)
		}
		if err != nil && !errors.Is(err, ledger.ErrDamaged) {
			return err
		}
		// A member that was only frozen must not take this for a ledger that lost changes.
		pool.Epoch = max(pool.Epoch, grant.NextEpoch(there.Epoch))
		return store.Replace(ctx, pool)
	})
}

// An Inspection is what etcd holds for a domain, and whether it takes writes.
type Inspection struct {
	// Failure says why the members cannot write.
	Failure error
	// Loss tells of changes that etcd has lately lost.
	Loss error
}

// Inspect logs in and tries etcd as a member would, changing nothing.
func (s *Site) Inspect(ctx context.Context) Inspection {
	etcd, err := s.connect(ctx)
	if err != nil {
		return Inspection{Failure: s.explain(err)}
	}
	defer etcd.Close()
	answer, err := etcd.Do(ctx, s.getLosses())
	if err != nil {
		return Inspection{Failure: s.explain(err)}
	}

	_, badLedger := s.ledger(etcd).Load(ctx)
	_, badConfiguration := loadEdition(ctx, s.running(etcd))
	return Inspection{
		Failure: cmp.Or(badLedger, badConfiguration, s.ledger(etcd).Check(ctx)),
		Loss:    s.decodeLosses(answer.Get().Kvs).news(time.Now()),
	}
}

// whileVacant runs work if no member does. vacant holds for as long as none has joined.
func (s *Site) whileVacant(ctx context.Context, work func(etcd *clientv3.Client, vacant clientv3.Cmp) error) error {
	etcd, err := s.connect(ctx)
	if err != nil {
		return s.explain(err)
	}
	defer etcd.Close()
	bounded, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	members, err := etcd.Get(bounded, s.membersKey(), clientv3.WithPrefix(), clientv3.WithCountOnly())
	if err != nil {
		return s.explain(err)
	}

	err = ledger.ErrDeposed
	if members.Count == 0 {
		err = work(etcd, clientv3.Compare(clientv3.CreateRevision(s.membersKey()), "=", 0).WithPrefix())
	}
	if errors.Is(err, ledger.ErrDeposed) {
		return fmt.Errorf("the cluster has a running member; stop them all, wait %s for their leases to end, and repeat this", s.cfg.Lease)
	}
	return err
}
