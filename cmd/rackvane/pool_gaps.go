package main

import (
	"context"
	"slices"
	"time"

	"github.com/rackvane/rackvane/internal/domain/poolgap"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/yang"
)

// scanPatience is how long a command waits for a server that has only just started.
const scanPatience = 5 * time.Second

// withGaps adds to a query the tables that say how far the pool is known.
func withGaps(query southbound.Query) southbound.Query {
	for _, table := range poolgap.Tables() {
		if !slices.Contains(query.Tables, table) {
			query.Tables = append(slices.Clip(query.Tables), table)
		}
	}
	return query
}

// fetchPool is fetch with the gaps, once the server has had time for its first reading.
func (c *client) fetchPool(ctx context.Context, query southbound.Query) (*mib.Snapshot, error) {
	server, err := c.dial()
	if err != nil {
		return nil, err
	}
	defer server.Close()

	for deadline := time.Now().Add(min(scanPatience, c.timeout)); ; time.Sleep(watchPause) {
		s, err := c.fetchFrom(ctx, server, withGaps(query))
		if err != nil || !slices.ContainsFunc(poolgap.In(s), isScanning) || time.Now().After(deadline) {
			return s, err
		}
	}
}

func isScanning(gap poolgap.Gap) bool { return gap.Kind == yang.GapKindScanning }

type poolGapView struct {
	Domain string `json:"domain,omitempty"`
	Kind   string `json:"kind"`
	Reason string `json:"reason"`
	line   string
}

func viewPoolGaps(s *mib.Snapshot) []poolGapView {
	views := []poolGapView{}
	for _, gap := range poolgap.In(s) {
		views = append(views, poolGapView{Domain: gap.Domain, Kind: gap.Kind.String(), Reason: gap.Reason, line: gap.Error()})
	}
	return views
}
