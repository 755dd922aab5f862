package answer

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// siteOf returns a collector of two hosts on a leaf, with further rows.
func siteOf(rows ...yang.Row) Stored {
	store := new(mib.Store)
	store.Publish(mib.Self, fixture.Topology("gpu1:eth0 leaf1:1", "gpu2:eth0 leaf1:2"))
	store.Update(func(txn *mib.Txn) {
		for _, row := range rows {
			txn.Put(row)
		}
	})
	return Stored{Store: store}
}

func mustAsk[A any](t *testing.T, from Reader, question api.Question[A]) *A {
	t.Helper()
	answered, err := Ask(t.Context(), from, question)
	if err != nil {
		t.Fatalf("%+v: %v", question, err)
	}
	return answered
}

// onlyAsked gives no more tables than were asked for, as gNMI does.
type onlyAsked struct{ Stored }

func (o onlyAsked) Read(ctx context.Context, tree string, tables []*yang.Table) ([]*mib.Snapshot, error) {
	trees, err := o.Stored.Read(ctx, tree, tables)
	txn := new(mib.Snapshot).Begin()
	for _, s := range trees {
		for _, table := range tables {
			for _, row := range s.Rows(table) {
				txn.Put(row)
			}
		}
	}
	return []*mib.Snapshot{txn.Snapshot()}, err
}

// everyQuestion has each kind with its defaults, and what needs parameters to read more.
func everyQuestion() []any {
	questions := []any{
		api.Topology{ComputeOnly: true}, api.Neighbors{Node: "gpu1"}, api.Place{GPUs: 9}, api.Impact{Node: "leaf1"},
		api.Show{Node: "gpu1"}, api.History{Node: "gpu1"}, api.QPShow{Node: "gpu1"}, api.CheckCabling{Plan: []byte("graph G { gpu1:eth0 -- leaf1:2 }")},
	}
	for _, kind := range Kinds {
		questions = append(questions, reflect.New(kind.Question).Interface())
	}
	return questions
}

func TestAnyRowsGiveOneAnswerFromTheTablesThatAreAskedFor(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel() // So that nothing is waited for.

	rapid.Check(t, func(t *rapid.T) {
		site := siteOf(&yang.PoolLocal{Epoch: new(uint64(1))})
		site.Store.Publish(mib.Self, fixture.Change(t, site.Store.Snapshot(mib.Self)))
		site.Store.Publish("below", fixture.Change(t, nil))

		for _, question := range everyQuestion() {
			whole, refused := AskAny(ended, site, question)
			narrow, alsoRefused := AskAny(ended, onlyAsked{site}, question)
			if !cmp.Equal(whole, narrow) || !cmp.Equal(refused, alsoRefused) {
				t.Fatalf("%#v reads a table that it does not ask for: %v, %v\n%s", question, refused, alsoRefused, cmp.Diff(whole, narrow))
			}

			_, isDocument := whole.(*api.Document)
			encoded, err := json.Marshal(whole)
			switch {
			case refused != nil && !errors.As(refused, new(*api.Error)):
				t.Fatalf("%#v: the error has no code: %v", question, refused)
			case refused == nil && !isDocument && (err != nil || strings.Contains(string(encoded), ":null")):
				t.Fatalf("%#v: %s, %v", question, encoded, err)
			}
		}
	})
}

func TestEveryParameterIsNamedDescribedAndCanBeSet(t *testing.T) {
	for _, kind := range Kinds {
		for _, p := range kind.Parameters {
			question := reflect.New(kind.Question).Interface()
			isSet := slices.ContainsFunc([]string{"1", "1h"}, func(given string) bool { return p.Set(question, given) == nil })
			if p.Name == "" || p.Help == "" || !isSet || reflect.ValueOf(question).Elem().IsZero() {
				t.Errorf("%s: %+v", kind.Name, p)
			}
		}
	}
}

func TestAnUnknownNameIsAnErrorInEveryQuestion(t *testing.T) {
	site := siteOf()
	for _, kind := range Kinds {
		for _, p := range kind.Parameters {
			if p.Name != "node" && p.Name != "domain" {
				continue
			}

			question := reflect.New(kind.Question).Interface()
			if placing, ok := question.(*api.Place); ok {
				placing.GPUs = 1
			}
			_ = p.Set(question, "gpu3") // Any text is a name.
			_, err := AskAny(t.Context(), site, question)

			if !errors.Is(err, api.ErrNotFound) {
				t.Errorf("%s: %v", kind.Name, err)
			}
		}
	}
}

func TestAnAgentAnswersOnlyToItsOwnName(t *testing.T) {
	agent := Stored{Own: fixture.Snapshot(&yang.ComputeLocal{Name: new("gpu1"), ChassisId: new("02:00:00:00:00:01")})}
	for name, want := range map[string]error{"": nil, "GPU1.example.net": nil, "02-00-00-00-00-01": nil, "gpu2": api.ErrNotFound} {
		if _, err := Ask(t.Context(), agent, api.Neighbors{Node: name}); !errors.Is(err, want) {
			t.Errorf("%q: %v", name, err)
		}
	}
}

func TestAnExportWaitsForTheSurvey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		site := siteOf(&yang.TopologySurvey{Complete: new(false)})
		time.AfterFunc(3*time.Second, func() {
			site.Store.Update(func(txn *mib.Txn) { txn.Put(&yang.TopologySurvey{Complete: new(true)}) })
		})

		start := time.Now()
		if _, err := Ask(t.Context(), site, api.ExportCSV{Export: api.Export{Wait: time.Second}}); !errors.Is(err, api.ErrNotReady) || time.Since(start) != time.Second {
			t.Errorf("after %s: %v", time.Since(start), err)
		}

		mustAsk(t, site, api.ExportCSV{Export: api.Export{Wait: time.Hour}})
		if waited := time.Since(start); waited > 3*time.Second+settlePause {
			t.Errorf("it waited for %s", waited)
		}
	})
}

func TestAControllerShowsItsNICsAndNamesSilentDomains(t *testing.T) {
	busy := func(node string) yang.Row {
		return &yang.QpCacheNic{Node: &node, NodeName: &node, Name: new("mlx5_0"), AboveThreshold: new(true)}
	}
	site := siteOf(
		&yang.TopologyTarget{Address: new("a:1"), Name: new("east"), State: yang.TargetStateFresh},
		&yang.TopologyTarget{Address: new("b:1"), Name: new("west"), State: yang.TargetStateFailed},
		&yang.TopologyRoute{Key: new("self")}, busy("gpu1"), busy("gpu2"),
	)

	if shown := mustAsk(t, site, api.QPShow{}); len(shown.NICs) != 2 || !slices.Equal(shown.Silent, []string{"west"}) {
		t.Errorf("got %+v", shown)
	}
}

func TestANICHasEveryLeafOfTheModel(t *testing.T) {
	parts := map[*yang.Table]string{
		yang.TableFor[*yang.QpCacheNic]():      "",
		yang.TableFor[*yang.QpCacheCounters](): "counters",
		yang.TableFor[*yang.QpCacheNextSwap](): "next-swap",
		yang.TableFor[*yang.QpCacheService]():  "services",
		yang.TableFor[*yang.QpCacheSet]():      "sets",
		yang.TableFor[*yang.QpCachePeer]():     "peers",
		yang.TableFor[*yang.QpCacheBusiest]():  "busiest",
	}
	valueOf := func(column *yang.Column) yang.Value {
		if column.Kind == yang.Bool || column.Kind == yang.Enum || column.Key {
			return yang.Value{Text: "key", Number: 1}
		}
		return yang.Value{Text: column.Name, Number: uint64(column.Arc)}
	}
	var rows []yang.Row
	for table := range parts {
		row := table.New()
		for _, column := range table.Columns {
			column.Set(row, valueOf(column))
		}
		rows = append(rows, row)
	}

	var shown struct{ NICs []map[string]any }
	encoded, _ := json.Marshal(mustAsk(t, siteOf(rows...), api.QPShow{}))
	if err := json.Unmarshal(encoded, &shown); err != nil {
		t.Fatal(err)
	}

	for table, part := range parts {
		leaves, columns := shown.NICs[0], table.Columns
		switch nested := leaves[part].(type) {
		case []any:
			leaves, columns = nested[0].(map[string]any), columns[2:]
		case map[string]any:
			leaves, columns = nested, columns[2:]
		}

		for _, column := range columns {
			if got, _ := json.Marshal(leaves[column.Name]); strings.Trim(string(got), `"`) != column.Format(valueOf(column)) {
				t.Errorf("%s is %s", column.Path(), got)
			}
		}
	}
}
