package history

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

type life struct {
	*testing.T
	store mib.Store
	shown *mib.Snapshot
	stop  func()
}

func start(t *testing.T, path string, limit int) *life {
	t.Helper()
	l := &life{T: t}
	r, err := Open(rackvane.History{MaxEntries: limit}, path, &l.store, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	l.stop = fixture.Run(t, r.Run)
	return l
}

// show makes the topology these cables, with these rows put over it.
func (l *life) show(cables []string, rows ...yang.Row) {
	txn := fixture.Topology(cables...).Begin()
	for _, row := range rows {
		txn.Put(row)
	}
	l.store.Update(func(own *mib.Txn) { own.Follow(mib.Delta{Before: l.shown, After: txn.Snapshot()}) })
	l.shown = txn.Snapshot()
	time.Sleep(time.Second)
}

func (l *life) expect(want ...string) {
	l.Helper()
	var got []string
	for c := range mib.All[*yang.TopologyChange](l.store.Snapshot(mib.Self)) {
		got = append(got, fmt.Sprint(c.GetSequence(), " ", c.GetSubject(), " ", c.Event, " ", c.GetDetail(), map[bool]string{true: " !"}[c.GetFlap()]))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		l.Errorf("(-want +got):\n%s", diff)
	}
}

var (
	one = []string{"gpu1:eth0 leaf:1"}
	two = []string{"gpu1:eth0 leaf:1", "gpu2:eth0 leaf:2"}
)

func gpu1(state yang.ComputeState, free uint32) *yang.TopologyNode {
	return &yang.TopologyNode{Id: new("gpu1"), State: state, GraphicsRemaining: &free}
}

func TestStatesAreHistoryAndLoadIsNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := start(t, filepath.Join(t.TempDir(), "history"), 4)
		l.show(one)
		l.show(one, gpu1(yang.ComputeStateServing, 100))
		l.show(one, gpu1(yang.ComputeStateFault, 100))
		l.show(one, &yang.PoolEntity{
			Guid: new("g"), Node: new("shelf"), Device: new("acc0"), Name: new("3"), State: yang.EntityStateActive, Host: new("gpu1"), Request: new("job"),
		})
		l.show(one, &yang.PoolEntity{Guid: new("g"), State: yang.EntityStateFree})
		l.expect("4 gpu1 changed serving -> fault !", "5 gpu1 changed fault -> serving",
			"6 shelf/acc0/3 added active for gpu1 (job)", "7 shelf/acc0/3 removed was active for gpu1 (job)")
	})
}

func TestASilentDomainIsNoFlapOfItsNodes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		domain := func(state yang.TargetState, since uint32) *yang.TopologyTarget {
			return &yang.TopologyTarget{Address: new("east:9340"), State: state, Since: &since}
		}
		silent := func(since uint32) *yang.TopologyNode {
			return &yang.TopologyNode{Id: new("gpu1"), Stale: new(true), StaleSince: &since}
		}

		l := start(t, filepath.Join(t.TempDir(), "history"), 3)
		l.show(one, domain(yang.TargetStateFresh, 100))
		l.show(one, domain(yang.TargetStateFailed, 200), silent(200))
		l.show(one, domain(yang.TargetStateFresh, 300))
		l.show(one, domain(yang.TargetStateFresh, 300), silent(400))
		l.expect("4 gpu1 changed serving -> stale", "5 gpu1 changed stale -> serving", "6 gpu1 changed serving -> stale !")
	})
}

func TestARestartRecordsOnlyWhatChangedMeanwhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "history")
		l := start(t, path, 3)
		l.show(one)
		for range 20 {
			l.show(one)
			l.show(two)
		}
		l.stop()
		stored, _ := os.ReadFile(path)
		if lines := strings.Count(string(stored), "\n"); lines > 20 {
			t.Errorf("the journal has grown to %d lines", lines)
		}
		if err := os.WriteFile(path, append(stored, `{"sequence":99,"ti`...), 0o600); err != nil {
			t.Fatal(err)
		}

		l = start(t, path, 3)
		l.show(one, gpu1(yang.ComputeStateReserved, 0))
		l.expect("80 gpu2 added serving", "81 gpu2:eth0 -- leaf:2 added up", "82 gpu1 changed serving -> reserved")
		time.Sleep(absenceGrace)
		l.stop()
		l = start(t, path, 3)
		l.expect("82 gpu1 changed serving -> reserved", "83 gpu2 removed was serving !", "84 gpu2:eth0 -- leaf:2 removed was up !")
	})
}

func TestWhatALateTargetKnowsIsNotLoggedAsRemoved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "history")
		l := start(t, path, 1)
		l.show(two)
		l.stop()

		l = start(t, path, 1)
		l.show(nil, &yang.TopologySurvey{Complete: new(false)})
		time.Sleep(3 * absenceGrace)
		l.show(one, &yang.TopologySurvey{Complete: new(true)})
		time.Sleep(absenceGrace)
		l.expect("7 gpu2:eth0 -- leaf:2 removed was up !")
	})
}

func TestAFailingDiskLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "later", "history")
		l := start(t, path, 1)
		l.show(one)
		if err := os.Mkdir(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		time.Sleep(retryDelay)
		start(t, path, 1).expect("3 gpu1:eth0 -- leaf:1 added up")
	})
}

func TestStoredFormats(t *testing.T) {
	const formatOne = `{"version":1}` + "\n" + `{"sequence":7,"time":1798200000,"was":"serving","kind":"node","id":"x","state":"stale","label":"gpu1"}` + "\n"
	for content, want := range map[string]string{formatOne: "", "notes\n": "no header", strings.Replace(formatOne, "\n", "\nscribble\n", 1): "line 2", `{"version":2}`: "the release that wrote it"} {
		path := filepath.Join(t.TempDir(), "history")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		l := &life{T: t}
		if _, err := Open(rackvane.History{}, path, &l.store, nil); (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %q", content, err, want)
		} else if err == nil {
			l.expect("7 gpu1 changed serving -> stale !")
		}
	}
}
