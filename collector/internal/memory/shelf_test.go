package memory

import (
	"context"
	"errors"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rackvane/rackvane/collector/internal/pool/ledger"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A failingLedger refuses the commit that would make one edition.
type failingLedger struct {
	ledger.Ledger
	edition uint64
}

func (f failingLedger) Commit(ctx context.Context, batch ledger.Batch) error {
	if batch.To == f.edition {
		return errors.New("the disk is full")
	}
	return f.Ledger.Commit(ctx, batch)
}

func TestShelfKnowsWhatAFailedWriteHasStored(t *testing.T) {
	file, err := ledger.OpenBolt(filepath.Join(t.TempDir(), "fabric.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()

	txn := new(mib.Snapshot).Begin()
	for id := range 10 {
		txn.Put(&yang.TopologyBuiltNode{Id: new(strconv.Itoa(id))})
	}

	s := shelf{ledger: failingLedger{Ledger: file, edition: 3}, batchSize: 3}
	for _, want := range []int{6, 10} {
		if err := s.catchUp(t.Context(), txn.Snapshot()); (err == nil) != (want == 10) {
			t.Fatalf("on the way to %d rows: %v", want, err)
		}

		loaded, nodes := shelf{ledger: file}, yang.TableFor[*yang.TopologyBuiltNode]()
		if err := loaded.load(t.Context()); err != nil {
			t.Fatal(err)
		}
		if s.rows.Len(nodes) != want || loaded.rows.Len(nodes) != want {
			t.Errorf("the shelf knows of %d rows and the file has %d, want %d", s.rows.Len(nodes), loaded.rows.Len(nodes), want)
		}
		s.ledger = file
	}
}
