package answer

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/yang"
)

func TestHistoryKnowsANodeByEveryNameThatItHad(t *testing.T) {
	var rows []yang.Row
	for i, m := range []mention{
		{id: "gpu1", name: "gpu1"},
		{id: "02:00:00:00:00:01", name: "gpu1"}, // The machine that it replaced.
		{name: "gpu1"},                          // A grant.
		{id: "gpu2", name: "gpu1"},              // Another node, which once had the name.
		{id: "gpu2", name: "spare"},
		{id: "02:00:00:00:00:09", name: "gpu9.example.net"},
	} {
		rows = append(rows, &yang.TopologyChange{Sequence: new(uint32(i)), Peer: &m.id, PeerName: &m.name})
	}
	site := siteOf(append(rows,
		&yang.TopologyNode{Id: new("a"), Name: new("twin")},
		&yang.TopologyNode{Id: new("b"), Name: new("twin")},
	)...)

	for name, want := range map[string][]uint32{
		"GPU1":              {0, 1, 2},
		"gpu2":              {3, 4},
		"spare":             {3, 4},
		"gpu9":              {5},
		"02-00-00-00-00-09": {5},
		"gpu[2,9],leaf1":    {3, 4, 5},
		"leaf1":             {},
	} {
		got := each(mustAsk(t, site, api.History{Node: name}).Changes, func(c api.Change) uint32 { return c.Sequence })
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}

	for name, want := range map[string]error{"gpu[1-3]": api.ErrNotFound, "gpu9.example.org": api.ErrNotFound, "twin": api.ErrAmbiguous} {
		if _, err := Ask(t.Context(), site, api.History{Node: name}); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", name, err, want)
		}
	}
}

func TestUntilIncludesAllThatItNames(t *testing.T) {
	site := siteOf(&yang.TopologyChange{Time: new(uint32(time.Date(2026, 12, 24, 15, 4, 30, 0, time.Local).Unix()))})
	for given, want := range map[string]int{
		"2026-12-24": 1, "2026-12-24 15:04": 1, "2026-12-24t15:04:30": 1,
		"2026-12-23": 0, "2026-12-24 15:03": 0, "2026-12-24 15:04:29": 0,
	} {
		var q api.History
		for _, p := range KindOf(q).Parameters {
			if p.Name == "node" {
				continue
			}
			if err := p.Set(&q, given); err != nil {
				t.Fatal(err)
			}
		}

		if got := mustAsk(t, site, q).Changes; len(got) != want {
			t.Errorf("%s: got %v", given, got)
		}
	}
}

func TestAPeriodThatEndsBeforeItStartsIsNoQuietOne(t *testing.T) {
	now := time.Now()
	if _, err := Ask(t.Context(), siteOf(), api.History{Since: now.Add(-time.Hour), Until: now.Add(-2 * time.Hour)}); !errors.Is(err, api.ErrInvalid) {
		t.Errorf("got %v", err)
	}
}
