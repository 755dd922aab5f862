package answer

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// settlePause separates the readings of a server that is waited for.
const settlePause = 250 * time.Millisecond

// A Reader reads a server's trees.
type Reader interface {
	// Read returns snapshots that hold at least these tables. For mib.Self, and for the
	// name of a target, it is one. Those for mib.Others may be merged, or repeat a row.
	Read(ctx context.Context, tree string, tables []*yang.Table) ([]*mib.Snapshot, error)
}

// Stored reads a role's own store.
type Stored struct {
	Store *mib.Store
	// Own, if set, stands for the role's own tree, so that several answers are of one moment.
	Own *mib.Snapshot
}

// Read implements Reader.
func (s Stored) Read(_ context.Context, tree string, _ []*yang.Table) ([]*mib.Snapshot, error) {
	switch {
	case tree == mib.Self && s.Own != nil:
		return []*mib.Snapshot{s.Own}, nil
	case tree != mib.Others:
		return []*mib.Snapshot{s.Store.Snapshot(tree)}, nil
	}

	var trees []*mib.Snapshot
	for _, target := range s.Store.Targets() {
		trees = append(trees, s.Store.Snapshot(target))
	}
	return trees, nil
}

// noReader stops a question at its first reading.
type noReader struct{}

var errNoReader = errors.New("there is no server to read")

func (noReader) Read(context.Context, string, []*yang.Table) ([]*mib.Snapshot, error) {
	return nil, errNoReader
}

// A source is a reader for the time of one question.
type source struct {
	ctx    context.Context
	reader Reader
	// watched is true if the question is asked again after each change.
	watched bool
}

// tablesOf returns the tables of the given rows.
func tablesOf(rows ...yang.Row) []*yang.Table {
	tables := make([]*yang.Table, len(rows))
	for i, row := range rows {
		tables[i] = yang.TableOf(row)
	}
	return tables
}

// union returns each table of the lists once.
func union(lists ...[]*yang.Table) []*yang.Table {
	var tables []*yang.Table
	for _, table := range slices.Concat(lists...) {
		if !slices.Contains(tables, table) {
			tables = append(tables, table)
		}
	}
	return tables
}

// read returns tables of one tree, as of one moment.
func (src source) read(tree string, tables ...[]*yang.Table) (*mib.Snapshot, error) {
	snapshots, err := src.reader.Read(src.ctx, tree, union(tables...))
	if err != nil {
		return nil, err
	}
	return snapshots[0], nil
}

// readOwn is read for the server's own tree.
func (src source) readOwn(tables ...[]*yang.Table) (*mib.Snapshot, error) {
	return src.read(mib.Self, tables...)
}

var errNoTopology = Errorf(api.ErrWrongServer, "the server has no topology; ask a collector or a controller, not an agent")

// readTopology is readOwn from a server that must be a collector or a controller.
func (src source) readTopology(tables ...[]*yang.Table) (*mib.Snapshot, error) {
	s, err := src.readOwn(tablesOf(&yang.TopologyTotals{}), slices.Concat(tables...))
	if err != nil {
		return nil, err
	}
	if mib.Get(s, &yang.TopologyTotals{}) == nil {
		return nil, errNoTopology
	}
	return s, nil
}

// await is readOwn, repeated until the tables have settled or patience ends. The
// caller judges the last reading either way.
func (src source) await(patience time.Duration, settled func(*mib.Snapshot) bool, tables ...[]*yang.Table) (*mib.Snapshot, error) {
	deadline := time.Now().Add(patience)
	for {
		s, err := src.readOwn(tables...)
		if err != nil || settled(s) || src.watched || !time.Now().Before(deadline) {
			return s, err
		}

		select {
		case <-src.ctx.Done():
			return s, nil
		case <-time.After(min(settlePause, time.Until(deadline))):
		}
	}
}
