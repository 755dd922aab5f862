package news_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/northbound/internal/news"
	"github.com/rackvane/rackvane/yang"
)

// A subscriber notes what a feed tells it.
type subscriber struct {
	*testing.T
	store mib.Store
	heard chan string
}

// subscribed runs a test in simulated time, on a server that judges and has some rows.
func subscribed(t *testing.T, rows []yang.Row, test func(*subscriber)) {
	synctest.Test(t, func(t *testing.T) {
		s := &subscriber{T: t, heard: make(chan string, 100)}
		s.put(append(rows, &yang.TopologyHealth{})...)

		feed := news.NewFeed(&s.store)
		go s.listen(t.Context(), feed)
		test(s)
	})
}

func (s *subscriber) listen(ctx context.Context, feed *news.Feed) {
	for events := feed.Next(ctx); events != nil; events = feed.Next(ctx) {
		for _, e := range events {
			key := e.Notification.Table.Keys[0]
			value, _ := key.Get(e.Row)
			s.heard <- e.Notification.Name + " " + key.Format(value)
		}
	}
}

// replace makes one commit, and lets the subscriber see it.
func (s *subscriber) replace(gone []yang.Row, rows ...yang.Row) {
	s.store.Update(func(txn *mib.Txn) {
		for _, row := range gone {
			txn.Delete(row)
		}
		for _, row := range rows {
			txn.Put(row)
		}
	})
	time.Sleep(10 * time.Millisecond)
}

func (s *subscriber) put(rows ...yang.Row)    { s.replace(nil, rows...) }
func (s *subscriber) remove(rows ...yang.Row) { s.replace(rows) }

// hears requires these events, and no others, since the last call and for a minute.
func (s *subscriber) hears(want ...string) {
	s.Helper()
	time.Sleep(time.Minute)

	var got []string
	for len(s.heard) > 0 {
		got = append(got, <-s.heard)
	}
	if !slices.Equal(got, want) {
		s.Errorf("heard %q, want %q", got, want)
	}
}

// finding returns one of the domain east, whose ID starts with its kind.
func finding(id string) *yang.TopologyFinding {
	kind, _, _ := strings.Cut(id, "/")
	return &yang.TopologyFinding{Id: &id, Kind: &kind, Severity: yang.SeverityWarning, Domain: new("east")}
}

func effect(of, cause *yang.TopologyFinding) *yang.TopologyEffect {
	return &yang.TopologyEffect{Id: of.Id, Kind: of.Kind, Domain: of.Domain, Cause: cause.Id}
}

func TestAFindingIsRaisedOnceAndAgainWhenItsSeverityChanges(t *testing.T) {
	subscribed(t, nil, func(s *subscriber) {
		s.put(finding("flapping"))
		s.hears("finding-raised flapping")

		moved := finding("flapping")
		moved.Evidence = new("more")
		s.put(moved)
		s.hears()

		graver := finding("flapping")
		graver.Severity = yang.SeverityCritical
		s.put(graver)
		s.hears("finding-raised flapping")

		s.remove(graver)
		s.hears("finding-cleared flapping")
	})
}

func TestABlipIsNoAlarm(t *testing.T) {
	subscribed(t, nil, func(s *subscriber) {
		s.put(finding("lost-cable"))
		s.remove(finding("lost-cable"))
		s.hears()
	})
}

func TestAMutedFindingAlertsNobody(t *testing.T) {
	muted := finding("fault")
	muted.Muted = new(true)

	subscribed(t, nil, func(s *subscriber) {
		s.put(muted)
		s.hears()
		s.put(finding("fault"))
		s.hears("finding-raised fault")
		s.put(muted)
		s.hears("finding-cleared fault")
		s.remove(muted)
		s.hears()

		s.put(finding("fault"))
		s.put(muted)
		s.hears()
	})
}

func TestALateSubscriberHearsOnlyTheEndOfAnOldFinding(t *testing.T) {
	subscribed(t, []yang.Row{finding("fault")}, func(s *subscriber) {
		s.hears()
		s.remove(finding("fault"))
		s.hears("finding-cleared fault")
	})
}

func TestADeadLeafIsOneAlarm(t *testing.T) {
	subscribed(t, nil, func(s *subscriber) {
		s.put(finding("lost-cable/old"))
		s.hears("finding-raised lost-cable/old")

		leaf := finding("lost-switch")
		cables, hidden := []yang.Row{finding("lost-cable/old")}, []yang.Row{leaf, effect(finding("lost-cable/old"), leaf)}
		for i := range 16 {
			cable := finding(fmt.Sprint("lost-cable/", i))
			s.put(cable)
			cables, hidden = append(cables, cable), append(hidden, effect(cable, leaf))
		}
		s.replace(cables, hidden...)
		s.hears("finding-cleared lost-cable/old", "finding-raised lost-switch")

		s.remove(hidden...)
		s.hears("finding-cleared lost-switch")
	})
}

func TestARestartTellsWhatIsWrongAndWhatIsNew(t *testing.T) {
	old, added := new("old"), new("new")
	target := func(address string, state yang.TargetState) yang.Row {
		return &yang.TopologyTarget{Address: &address, State: state}
	}

	subscribed(t, []yang.Row{
		finding("starting"), finding("ending-certificate"),
		&yang.TopologyMemory{Surveyed: new(true)}, &yang.TopologyBuiltNode{Id: old}, &yang.TopologyBuiltLink{Id: old},
		target("up", yang.TargetStateConnecting), target("down", yang.TargetStateConnecting),
	}, func(s *subscriber) {
		s.put(&yang.TopologyNode{Id: old}, &yang.TopologyLink{Id: old}, &yang.PoolDevice{Guid: old}, target("up", yang.TargetStateFresh))
		s.put(&yang.TopologyNode{Id: added})
		s.put(target("down", yang.TargetStateFailed))
		s.remove(finding("starting"))
		s.hears("node-added new", "target-state-changed down", "finding-raised ending-certificate")

		s.remove(&yang.TopologyLink{Id: old})
		s.put(&yang.TopologyLink{Id: old})
		s.hears("link-removed old", "link-added old")
	})
}

func TestAStartThatLastsIsAnAlarm(t *testing.T) {
	subscribed(t, []yang.Row{finding("starting")}, func(s *subscriber) {
		s.hears()
		time.Sleep(4 * time.Minute)
		s.hears("finding-raised starting")
		s.remove(finding("starting"))
		s.hears("finding-cleared starting")
	})
}

func TestAControllerClearsNothingWhileItsDomainRestarts(t *testing.T) {
	stays, ends, silent := finding("fault/stays"), finding("fault/ends"), finding("failed-target")
	silent.Controller = new("top")

	subscribed(t, []yang.Row{stays, ends}, func(s *subscriber) {
		s.replace([]yang.Row{stays, ends}, silent, effect(stays, silent), effect(ends, silent))
		s.hears("finding-raised failed-target")

		s.replace([]yang.Row{silent, effect(stays, silent), effect(ends, silent)}, finding("starting"))
		s.hears("finding-cleared failed-target")

		s.replace([]yang.Row{finding("starting")}, stays)
		s.hears("finding-cleared fault/ends")
	})
}
