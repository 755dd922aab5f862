package cluster_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/process/running"
	"github.com/rackvane/rackvane/internal/process/statefile"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// released holds what one member of commit acc3e35 had stored at one moment: its
// keys in etcd, with an edit still in the journal, its copy of the configuration,
// and a backup.
const released = "testdata/acc3e35"

// showsAllOf demands every leaf of every row in a sample file, but for secrets
// and for what depends on the agents.
func showsAllOf(t *testing.T, name string) func(*mib.Snapshot) error {
	var encoded running.Encoded
	if found, err := statefile.Load(filepath.Join(released, name), 1, &encoded); err != nil || !found {
		t.Fatalf("%s: found %v, %v", name, found, err)
	}
	want, err := encoded.Decode()
	if err != nil {
		t.Fatal(err)
	}

	passing := []string{"/pool/local/epoch", "/pool/demand/stale", "/pool/demand/reason", "/pool/demand/state", "/pool/demand/active"}
	return func(s *mib.Snapshot) error {
		for table := range (mib.Delta{After: want}).Tables() {
			for key, row := range want.Rows(table) {
				shown := s.Row(table, key)
				if shown == nil {
					return fmt.Errorf("%s lacks %v", table.Path(), running.Leaves(row))
				}
				for leaf, value := range running.Leaves(row) {
					column := table.Column(leaf)
					if got := running.Leaves(shown)[leaf]; got != value && !column.Secret && !slices.Contains(passing, column.Path()) {
						return fmt.Errorf("%s is %q, want %q", column.Path(), got, value)
					}
				}
			}
		}
		return nil
	}
}

// withReleasedCopy puts the sample in a member's state folder.
func (p *process) withReleasedCopy() *process {
	dir := p.path(".state/collector")
	content, err := os.ReadFile(filepath.Join(released, "cluster-running.json"))
	if err := errors.Join(err, os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, "cluster-running.json"), content, 0o600)); err != nil {
		p.Fatal(err)
	}
	return p
}

func (r *rig) withReleasedKeys() *rig {
	var keys []struct {
		Key, Text string
		Bytes     []byte
	}
	content, err := os.ReadFile(filepath.Join(released, "etcd.json"))
	if err := errors.Join(err, json.Unmarshal(content, &keys)); err != nil {
		r.Fatal(err)
	}
	client := r.etcd[0].Client(rackvane.TLS{})
	for _, k := range keys {
		if _, err := client.Put(r.Context(), k.Key, k.Text+string(k.Bytes)); err != nil {
			r.Fatal(err)
		}
	}
	return r
}

// The sample has a target on loopback, so this test has a network of its own.
func TestWhatWasReleasedOpensWhole(t *testing.T) {
	if !inNamespaces(t) {
		return
	}
	pool, configuration := showsAllOf(t, "backup.json"), showsAllOf(t, "cluster-running.json")

	t.Run("from etcd", func(t *testing.T) {
		r := newRig(t, loopback(), 0).withEtcd(1).withReleasedKeys()
		fresh, upgraded := r.plan("fresh").launch(), r.plan("upgraded").withReleasedCopy().launch()
		for _, m := range []*process{fresh, upgraded} {
			m.await(pool)
			m.await(configuration)
		}

		fresh.await(func(*mib.Snapshot) error { // Its copy has the secrets too.
			want, _ := os.ReadFile(filepath.Join(released, "cluster-running.json"))
			got, err := os.ReadFile(fresh.path(".state/collector/cluster-running.json"))
			if diff := cmp.Diff(string(want), string(got)); diff != "" {
				return errors.Join(err, errors.New(diff))
			}
			return nil
		})

		upgraded.must(mib.Merge.Op(&yang.QpCacheOverride{Node: new("later"), Threshold: new(uint32(5))}))
		upgraded.await(configuration)
		if loss := mib.Get(upgraded.latest(), &yang.ClusterLocal{}).GetLoss(); loss != "" {
			t.Errorf("an upgrade shows as a loss: %s", loss)
		}
	})

	t.Run("from a member's copy and a backup", func(t *testing.T) {
		r := newRig(t, loopback(), 0).withEtcd(1)
		upgraded := r.plan("upgraded").withReleasedCopy()
		upgraded.configure()
		if _, err := r.command("pool", "restore", filepath.Join(released, "backup.json"), "--config", upgraded.path(".yaml")); err != nil {
			t.Fatal(err)
		}
		for _, m := range []*process{upgraded.launch(), r.plan("fresh").launch()} {
			m.await(pool)
			m.await(configuration)
		}
	})
}
