package manager

import (
	"context"
	"errors"
	"fmt"
	"math"
	"testing"

	"github.com/rackvane/rackvane/collector/internal/pool/ledger"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A failingLedger takes a number of commits, and no more.
type failingLedger struct {
	ledger.Ledger
	left *int
}

func (l failingLedger) Commit(ctx context.Context, batch ledger.Batch) error {
	*l.left--
	if *l.left < 0 {
		return errors.New("interrupted")
	}
	return l.Ledger.Commit(ctx, batch)
}

func TestAnInterruptedReinstatementLeavesALedgerThatIsValidAndStillBehind(t *testing.T) {
	m, first := newManager(ignore, "a:1"), openLedger(t)
	stop := fixture.Run(t, func(ctx context.Context) error { return m.Run(ctx, first) })
	if err := m.Edit(t.Context(), request("r")); err != nil {
		t.Fatal(err)
	}
	stop()
	m.env.Served.Update(func(txn *mib.Txn) {
		for i := range uint32(ledger.MaxBatch) {
			txn.Put(&yang.PoolAudit{Sequence: new(100 + i), Action: new(fmt.Sprint(i))})
		}
	})
	shown, empty := m.env.Served.Snapshot(mib.Self), openLedger(t)

	for _, c := range []struct {
		commits int
		behind  bool
	}{{commits: 1, behind: true}, {commits: 2, behind: false}} {
		stored, _ := empty.Load(t.Context())
		_, err := reinstate(t.Context(), failingLedger{Ledger: empty, left: &c.commits}, stored, shown)
		stored, _ = empty.Load(t.Context())
		_, invalid := resume(*m.cfg.Load(), stored)
		if (err != nil) != c.behind || behind(stored, shown) != c.behind || invalid != nil || stored.Records["grant/"+entityGUID] == nil {
			t.Fatalf("want behind %v: got %v with %d records; %v, %v", c.behind, behind(stored, shown), len(stored.Records), err, invalid)
		}
	}
}

func TestEpochsThatStartAgainAreNoLoss(t *testing.T) {
	m, l := newManager(ignore, "a:1"), openLedger(t)
	if err := errors.Join(l.Commit(t.Context(), ledger.Batch{To: math.MaxUint64}), m.Show(t.Context(), l)); err != nil {
		t.Fatal(err)
	}
	fixture.Run(t, func(ctx context.Context) error { return m.Run(ctx, l) })
	if err := m.Edit(t.Context(), request("r")); err != nil {
		t.Error(err)
	}
}
