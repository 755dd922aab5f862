package ledger_test

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync/atomic"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/collector/internal/pool/ledger"
	"github.com/rackvane/rackvane/collector/internal/pool/ledger/ledgertest"
	"github.com/rackvane/rackvane/internal/testenv/etcd"
)

func TestEtcd(t *testing.T) {
	client := etcd.Start(t, "127.0.0.1", 1, rackvane.TLS{})[0].Client(rackvane.TLS{})
	fresh := func(t *testing.T) ledger.Etcd { return ledger.Etcd{KV: client, Prefix: t.Name() + "/"} }
	ledgertest.Run(t, func(t *testing.T) func() ledger.Ledger { return func() ledger.Ledger { return fresh(t) } })

	t.Run("takes more than a transaction holds", func(t *testing.T) {
		l, want := fresh(t), map[string][]byte{}
		for i := range ledger.MaxBatch { // 4 MB, against etcd's 1.5.
			want[fmt.Sprint("event/", i)] = fmt.Appendf(nil, "%1000d", i)
		}
		for _, batch := range []ledger.Batch{
			{To: 1, Records: map[string][]byte{"old": []byte("x")}},
			{From: 1, To: 1, Records: with(want, "old", nil)},
			{From: 1, To: 2, Records: map[string][]byte{"event/7": []byte("later")}},
		} {
			if err := l.Commit(t.Context(), batch); err != nil {
				t.Fatal(err)
			}
		}
		got, err := l.Load(t.Context())
		if err != nil || got.Epoch != 2 || !maps.EqualFunc(got.Records, with(want, "event/7", []byte("later")), bytes.Equal) {
			t.Errorf("epoch %d, %d records, %v", got.Epoch, len(got.Records), err)
		}
	})

	t.Run("obeys its guards", func(t *testing.T) {
		l := fresh(t)
		l.Guards = []clientv3.Cmp{clientv3.Compare(clientv3.CreateRevision("a leader that is gone"), "=", 7)}
		if err := l.Commit(t.Context(), ledger.Batch{To: 1}); !errors.Is(err, ledger.ErrDeposed) {
			t.Errorf("Commit: %v", err)
		}
		if err := l.Replace(t.Context(), ledger.Contents{}); !errors.Is(err, ledger.ErrDeposed) {
			t.Errorf("Replace: %v", err)
		}
	})

	t.Run("commits nothing below its floor", func(t *testing.T) {
		l := fresh(t)
		l.Floor = new(atomic.Int64)
		if err := errors.Join(l.Commit(t.Context(), ledger.Batch{To: 1}), l.Check(t.Context()), l.Commit(t.Context(), ledger.Batch{From: 1, To: 1})); err != nil {
			t.Fatal(err)
		}
		l.Floor.Add(1) // As if etcd had lost one more commit.
		if err := l.Commit(t.Context(), ledger.Batch{From: 1, To: 1}); !errors.Is(err, ledger.ErrDeposed) {
			t.Errorf("Commit: %v", err)
		}
	})

	for name, c := range map[string]struct{ key, value, want string }{
		"no header":     {key: "records/a", value: "x", want: "is damaged"},
		"half restored": {key: "header", value: "{}", want: "is damaged"},
		"newer":         {key: "header", value: `{"version":3,"epoch":1}`, want: "format version 3"},
	} {
		t.Run("is not empty when "+name, func(t *testing.T) {
			l := fresh(t)
			if _, err := client.Put(t.Context(), l.Prefix+c.key, c.value); err != nil {
				t.Fatal(err)
			}
			if _, err := l.Load(t.Context()); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
			if err := l.Replace(t.Context(), ledger.Contents{Epoch: 5, Records: with(nil, "b", []byte("y"))}); err != nil {
				t.Fatal(err)
			}
			if got, err := l.Load(t.Context()); err != nil || got.Epoch != 5 || len(got.Records) != 1 {
				t.Errorf("replaced: %v, %v", got, err)
			}
		})
	}
}

func with(records map[string][]byte, key string, value []byte) map[string][]byte {
	more := map[string][]byte{}
	maps.Copy(more, records)
	more[key] = value
	return more
}
