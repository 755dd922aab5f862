package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/rackvane/rackvane/collector/internal/ledger"
	"github.com/rackvane/rackvane/internal/running"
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
		if due = err != nil; !due {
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
	case <-time.After(etcdPatience):
	case <-ctx.Done():
	}
	return hindrance{errors.New("an earlier write still waits for etcd; check that it has a quorum")}
}

// refresh adopts what etcd has, and returns its version.
func (c *configuration) refresh(ctx context.Context, store ledger.Etcd) (version uint64, _ error) {
	ctx, cancel := context.WithTimeout(ctx, etcdPatience)
	defer cancel()
	contents, err := store.Load(ctx)
	if ctx.Err() != nil {
		return 0, hindrance{c.member.site.explain(ctx.Err())}
	} else if err != nil {
		return 0, hindrance{err}
	}
	snapshot, err := decodeRows(contents.Records)
	if err != nil {
		return 0, mib.Refuse(mib.ErrUnavailable, "%s in etcd: %w; run the release that wrote it", store.Prefix, err)
	}
	c.adopt(snapshot)
	return contents.Epoch, nil
}

func (c *configuration) adopt(snapshot *mib.Snapshot) {
	if err := c.member.env.Running.Adopt(snapshot); err != nil {
		c.member.env.Log.Warn("a start without etcd would find an old running configuration", "error", err)
	}
}

// Edit implements mib.Editor.
func (c *configuration) Edit(ctx context.Context, edit mib.Edit) error {
	return c.member.insist(ctx, func(record) error {
		return c.inTurn(ctx, func(store ledger.Etcd) error {
			version, err := c.refresh(ctx, store)
			if err != nil {
				return err
			}
			delta, err := c.member.env.Running.Propose(edit)
			if err != nil || delta.Before == delta.After {
				return err
			}
			err = store.Commit(ctx, ledger.Batch{From: version, To: version + 1, Records: encodeRows(delta)})
			if errors.Is(err, ledger.ErrDeposed) {
				return hindrance{errors.New("other members keep changing the configuration; try again")}
			} else if err == nil {
				c.adopt(delta.After)
			}
			return err
		})
	})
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
