package ledger_test

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/rackvane/rackvane/collector/internal/pool/ledger"
	"github.com/rackvane/rackvane/collector/internal/pool/ledger/ledgertest"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestBoltKeepsTheContract(t *testing.T) {
	ledgertest.Run(t, func(t *testing.T) func() ledger.Ledger {
		path := filepath.Join(t.TempDir(), "ledger.db")
		var last *ledger.Bolt
		t.Cleanup(func() { must(t, last.Close()) })
		return func() ledger.Ledger {
			if last != nil {
				must(t, last.Close())
			}
			var err error
			last, err = ledger.OpenBolt(path)
			must(t, err)
			return last
		}
	})
}

func load(t *testing.T, path string) (ledger.Contents, error) {
	l, err := ledger.OpenBolt(path)
	if err != nil {
		return ledger.Contents{}, err
	}
	defer l.Close()
	return l.Load(t.Context())
}

func TestDamageIsNeverAnEmptyOrAlteredLedger(t *testing.T) {
	dir, want := t.TempDir(), ledger.Contents{Epoch: 3, Records: map[string][]byte{}}
	for i := range 300 {
		want.Records[fmt.Sprint("grant/", i)] = fmt.Appendf(nil, "%0100d", i)
	}
	must(t, ledger.CreateBolt(filepath.Join(dir, "whole"), want))
	whole, err := os.ReadFile(filepath.Join(dir, "whole"))
	must(t, err)

	damaged := map[string][]byte{"text": []byte("no ledger"), "one digit": bytes.Replace(whole, []byte("00000123"), []byte("00000124"), 1)}
	page := os.Getpagesize()
	for at := 0; at < len(whole); at += page {
		damaged[fmt.Sprint("cut at ", at)] = whole[:at]
		for _, fill := range []byte{0, 0xff} {
			content := bytes.Clone(whole)
			copy(content[at:], bytes.Repeat([]byte{fill}, page))
			damaged[fmt.Sprint("page at ", at, " all ", fill)] = content
		}
	}
	for name, content := range damaged {
		path := filepath.Join(dir, name)
		must(t, os.WriteFile(path, content, 0o600))
		got, err := load(t, path)
		if err == nil && !maps.EqualFunc(got.Records, want.Records, bytes.Equal) { // An unused page may be lost unnoticed.
			t.Errorf("%s: %d records, and no error", name, len(got.Records))
		} else if err != nil && !strings.Contains(err.Error(), "is damaged") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "ledger.db")
	must(t, ledger.CreateBolt(path, ledger.Contents{}))
	db, err := bbolt.Open(path, 0o600, nil)
	must(t, err)
	must(t, db.Update(func(tx *bbolt.Tx) error {
		return tx.Bucket([]byte("header")).Put([]byte("header"), []byte(`{"version":3}`))
	}))
	must(t, db.Close())
	if _, err := load(t, path); err == nil || !strings.Contains(err.Error(), "format version 3") {
		t.Errorf("got %v", err)
	}
}
