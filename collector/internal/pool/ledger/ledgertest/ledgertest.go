// Package ledgertest is the contract that every ledger must keep.
package ledgertest

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/rackvane/rackvane/collector/internal/pool/ledger"
)

type records = map[string][]byte

// Run tests a kind of ledger. fresh makes a place for an empty one, and returns a
// function that opens it, as after a restart: what it returned before is not used again.
func Run(t *testing.T, fresh func(*testing.T) (open func() ledger.Ledger)) {
	for name, test := range map[string]func(*testing.T, func() ledger.Ledger){
		"keeps what was committed": keeps,
		"fences an earlier epoch":  fences,
		"has one successor":        oneSuccessor,
		"commits all or nothing":   allOrNothing,
	} {
		t.Run(name, func(t *testing.T) { test(t, fresh(t)) })
	}
}

func commit(t *testing.T, l ledger.Ledger, batch ledger.Batch) {
	t.Helper()
	if err := l.Commit(t.Context(), batch); err != nil {
		t.Fatal(err)
	}
}

func expect(t *testing.T, l ledger.Ledger, epoch uint64, want records) {
	t.Helper()
	got, err := l.Load(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(ledger.Contents{Epoch: epoch, Records: want}, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatal(diff)
	}
}

func keeps(t *testing.T, open func() ledger.Ledger) {
	l := open()
	expect(t, l, 0, nil)
	commit(t, l, ledger.Batch{To: 1})
	commit(t, l, ledger.Batch{From: 1, To: 1, Records: records{"a/1": []byte("x"), "a/2": []byte("y"), "b/ü /": []byte("z")}})
	commit(t, l, ledger.Batch{From: 1, To: 9, Records: records{"a/1": nil, "a/2": []byte("changed"), "absent": nil}})
	expect(t, open(), 9, records{"a/2": []byte("changed"), "b/ü /": []byte("z")})
}

func fences(t *testing.T, open func() ledger.Ledger) {
	l := open()
	commit(t, l, ledger.Batch{To: 2})
	for _, batch := range []ledger.Batch{{To: 1}, {From: 1, To: 1}, {From: 1, To: 7}, {From: 3, To: 3}} {
		batch.Records = records{"a": []byte("x")}
		if err := l.Commit(t.Context(), batch); !errors.Is(err, ledger.ErrDeposed) {
			t.Errorf("from epoch %d to %d: %v", batch.From, batch.To, err)
		}
	}
	expect(t, l, 2, nil)
}

func oneSuccessor(t *testing.T, open func() ledger.Ledger) {
	l := open()
	var rivals sync.WaitGroup
	var winners atomic.Int32
	for range 8 {
		rivals.Go(func() {
			if l.Commit(t.Context(), ledger.Batch{To: 1}) == nil {
				winners.Add(1)
			}
		})
	}

	rivals.Wait()
	if winners.Load() != 1 {
		t.Errorf("%d managers took epoch 1", winners.Load())
	}
}

func allOrNothing(t *testing.T, open func() ledger.Ledger) {
	l, largest := open(), records{}
	for i := range ledger.MaxBatch {
		largest[fmt.Sprintf("grant/%036d", i)] = bytes.Repeat([]byte("x"), 200)
	}

	committed := make(chan error, 1)
	go func() { committed <- l.Commit(t.Context(), ledger.Batch{To: 1, Records: largest}) }()
	for len(committed) == 0 {
		if got, err := l.Load(t.Context()); err != nil || len(got.Records) != int(got.Epoch)*ledger.MaxBatch {
			t.Errorf("in the midst of a commit: epoch %d, %d records, %v", got.Epoch, len(got.Records), err)
			break
		}
	}

	if err := <-committed; err != nil {
		t.Fatal(err)
	}
	if got, err := l.Load(t.Context()); err != nil || !maps.EqualFunc(got.Records, largest, bytes.Equal) {
		t.Errorf("the largest batch came back as %d records, %v", len(got.Records), err)
	}
}
