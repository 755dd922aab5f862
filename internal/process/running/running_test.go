package running_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rackvane/rackvane/internal/process/running"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// formatOne is a file as the first release wrote it. It must always open.
const formatOne = `{"version":1,"data":{"/compute/config":[{"offer":"false"}],` +
	`"/topology/added-target":[{"address":"leaf1:161","community":"hush","protocol":"snmp"}]}}` + "\n"

var (
	withheld = &yang.ComputeConfig{Offer: new(false)}
	target   = &yang.TopologyAddedTarget{Address: new("leaf1:161"), Protocol: yang.TargetProtocolSnmp, Community: new("hush")}
	edit     = mib.Edit{Ops: []mib.Op{mib.Merge.Op(withheld), mib.Merge.Op(target)}}
)

func open(t *testing.T, path string) (*running.Config, *mib.Store) {
	t.Helper()
	served := new(mib.Store)
	config, err := running.Open(path, served)
	if err != nil {
		t.Fatal(err)
	}
	return config, served
}

func TestEditsAreStoredAndSecretsAreNotServed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "running.json")
	config, _ := open(t, path)
	if err := config.Edit(t.Context(), edit); err != nil {
		t.Fatal(err)
	}
	if stored, err := os.ReadFile(path); string(stored) != formatOne {
		t.Fatalf("stored %s, %v", stored, err)
	}
	config, served := open(t, path)
	if err := fixture.Same(fixture.Snapshot(withheld, target), config.Snapshot()); err != nil {
		t.Error(err)
	}
	if row := mib.Get(served.Snapshot(mib.Self), target); row == nil || row.Community != nil {
		t.Errorf("served %s", fixture.Describe(row))
	}
}

func TestAFailedEditChangesNothing(t *testing.T) {
	refusing, served := open(t, filepath.Join(t.TempDir(), "running.json"))
	refusing.AddCheck(yang.TableOf(target), func(*mib.Snapshot) error { return errors.New("no") })
	if err := refusing.Edit(t.Context(), edit); !errors.Is(err, mib.ErrInvalid) || served.Snapshot(mib.Self).Len(yang.TableOf(withheld)) > 0 {
		t.Errorf("refused by a check: got %v", err)
	}
	unwritable, served := open(t, filepath.Join(t.TempDir(), "gone", "running.json"))
	if err := unwritable.Edit(t.Context(), edit); err == nil || served.Snapshot(mib.Self).Len(yang.TableOf(withheld)) > 0 {
		t.Errorf("not stored: got %v", err)
	}
}

func TestALowerEpochIsFencedForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config, _ := open(t, filepath.Join(t.TempDir(), "running.json"))
		for _, step := range []struct {
			after time.Duration
			epoch uint64
			want  error
		}{{after: 0, epoch: 5, want: nil}, {after: 0, epoch: 4, want: mib.ErrFenced}, {after: 0, epoch: 0, want: nil}, {after: 0, epoch: 5, want: nil}, {after: time.Minute, epoch: 2, want: nil}} {
			time.Sleep(step.after)
			if err := config.Edit(t.Context(), mib.Edit{Ops: edit.Ops, Epoch: step.epoch}); !errors.Is(err, step.want) {
				t.Errorf("%+v: %v", step, err)
			}
		}
	})
}
