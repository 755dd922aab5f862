package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/rackvane/rackvane/collector/internal/pool/ledger"
	"github.com/rackvane/rackvane/internal/process/running"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A configuration keeps a member's running configuration equal to the cluster's.
// Any member edits that, by a compare-and-swap of its version.
type configuration struct {
	member   *Member
	turn     chan struct{} // A lock that can be waited for with a context.
	outdated chan struct{}
}

func (c *configuration) follow(ctx context.Context) {
	var last string
	for due := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-c.outdated:
		case <-time.After(time.Second):
			if !due {
				continue
			}
		}

		err := c.inTurn(ctx, func(store ledger.Etcd) error {
			_, err := c.refresh(ctx, store)
			return err
		})

		due = err != nil
		if !due {
			last = ""
		} else if ctx.Err() == nil && err.Error() != last {
			last = err.Error()
			c.member.env.Log.Error("the running configuration stays as it was", "error", err)
		}
	}
}

func (c *configuration) inTurn(ctx context.Context, step func(ledger.Etcd) error) error {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
		return step(c.member.site.running(c.member.etcd.Load()))
	case <-time.After(etcdTimeout):
	case <-ctx.Done():
	}
	return retryable{errors.New("an earlier write still waits for etcd; check that it has a quorum")}
}

// refresh adopts what etcd has, once that lacks nothing of this member's copy.
// It returns its lineage.
func (c *configuration) refresh(ctx context.Context, store ledger.Etcd) (lineage, error) {
	ctx, cancel := context.WithTimeout(ctx, etcdTimeout)
	defer cancel()
	stored, err := loadEdition(ctx, store)
	if ctx.Err() != nil {
		return lineage{}, retryable{c.member.site.explain(ctx.Err())}
	} else if err != nil {
		return lineage{}, err
	}

	own := edition{lineage: c.member.memo.recall().Configuration, rows: c.member.env.Running.Snapshot()}
	if !stored.includes(own.lineage) && !stored.outruns(own.lineage) {
		if err := c.member.reportLoss(ctx, configurationPart); err != nil {
			return lineage{}, retryable{c.member.site.explain(err)}
		}
		mended := stored.mendedBy(own)
		if err := commit(ctx, store, stored, mended); err != nil {
			return lineage{}, retryable{err}
		}
		stored = mended
	}

	c.adopt(stored)
	return stored.lineage, nil
}

func (c *configuration) adopt(e edition) {
	if err := c.member.env.Running.Adopt(e.rows); err != nil {
		c.member.env.Log.Warn("a start without etcd would find an old running configuration", "error", err)
	}
	c.member.memo.noteConfiguration(e.lineage, e.rows)
}

// Edit implements mib.Editor.
func (c *configuration) Edit(ctx context.Context, edit mib.Edit) error {
	return c.EditBy(ctx, func(*mib.Snapshot) mib.Edit { return edit })
}

// EditBy implements running.Editor.
func (c *configuration) EditBy(ctx context.Context, plan func(current *mib.Snapshot) mib.Edit) error {
	return c.member.retryWrite(ctx, func(record) error {
		return c.inTurn(ctx, func(store ledger.Etcd) error {
			current, err := c.refresh(ctx, store)
			if err != nil {
				return err
			}
			delta, err := c.member.env.Running.Propose(plan(c.member.env.Running.Snapshot()))
			if err != nil || delta.Before == delta.After {
				return err
			}

			edited := edition{lineage: current.edited(), rows: delta.After}
			if err := commit(ctx, store, edition{lineage: current, rows: delta.Before}, edited); err != nil {
				return err
			}
			c.adopt(edited)
			return nil
		})
	})
}

// An edition is one state of the running configuration.
type edition struct {
	lineage
	rows *mib.Snapshot
}

// mendedBy returns what etcd should hold, given a member's copy that it does not
// include. Where both have edits of their own, no row of either is dropped.
func (e edition) mendedBy(own edition) edition {
	if own.includes(e.lineage) {
		return own
	}
	txn := own.rows.Begin()
	txn.Follow(mib.Delta{After: e.rows})
	return edition{lineage: e.joined(own.lineage), rows: txn.Snapshot()}
}

func loadEdition(ctx context.Context, store ledger.Etcd) (e edition, _ error) {
	contents, note, err := store.LoadNoted(ctx)
	if err != nil {
		return e, retryable{err}
	}

	e.Version = contents.Epoch
	e.rows, err = decodeRows(contents.Records)
	if err == nil && note != nil {
		err = json.Unmarshal(note, &e.Edits)
	}
	if err != nil {
		return e, mib.Refuse(mib.ErrUnavailable, "%s in etcd: %w; run the release that wrote it", store.Prefix, err)
	}
	return e, nil
}

// noted returns a store whose writes carry a lineage.
func noted(store ledger.Etcd, l lineage) ledger.Etcd {
	store.Note, _ = json.Marshal(l.Edits) // Strings always encode.
	return store
}

func commit(ctx context.Context, store ledger.Etcd, from, to edition) error {
	batch := ledger.Batch{From: from.Version, To: to.Version, Records: encodeRows(mib.Delta{Before: from.rows, After: to.rows})}
	err := noted(store, to.lineage).Commit(ctx, batch)
	if errors.Is(err, ledger.ErrDeposed) {
		return retryable{errors.New("other members keep changing the configuration; try again")}
	}
	return err
}

// encodeRows returns a record for each row that differs, under its table's path
// and the digest of its keys.
func encodeRows(delta mib.Delta) map[string][]byte {
	records := map[string][]byte{}
	for table := range delta.Tables() {
		for before, after := range delta.Rows(table) {
			if after == nil {
				records[rowKey(table, before)] = nil
			} else {
				records[rowKey(table, after)], _ = json.Marshal(running.Leaves(after)) // Strings always encode.
			}
		}
	}
	return records
}

func rowKey(table *yang.Table, row yang.Row) string {
	var keys []string
	for _, column := range table.Keys {
		v, _ := column.Get(row)
		keys = append(keys, column.Format(v))
	}
	return table.Path()[1:] + ":" + text.Digest(keys...)
}

func decodeRows(records map[string][]byte) (*mib.Snapshot, error) {
	encoded := running.Encoded{}
	for key, value := range records {
		var leaves map[string]string
		if json.Unmarshal(value, &leaves) != nil { // Its error might quote a secret.
			return nil, fmt.Errorf("record %q is unreadable", key)
		}
		path, _, _ := strings.Cut(key, ":")
		encoded[path] = append(encoded[path], leaves)
	}
	return encoded.Decode()
}
