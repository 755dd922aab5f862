// Package running keeps the running configuration: the rows that clients write
// to configuration tables, checked, stored and published.
package running

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rackvane/rackvane/internal/process/statefile"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

const (
	formatVersion = 1
	maxRows       = 100_000 // In one table.
	// fenceFor outlasts any write in flight from a deposed leader. It is not for
	// ever, since a ledger that is restored may go on from a lower epoch.
	fenceFor = time.Minute
)

// A Check refuses a proposed configuration that the model's own constraints
// would let through.
type Check func(proposed *mib.Snapshot) error

// An Amendment completes a user's change to a table with what the server has to add,
// or refuses it. It returns the configuration that is to count.
type Amendment func(user string, change mib.Delta) (*mib.Snapshot, error)

// An Editor writes the running configuration, wherever that is kept.
type Editor interface {
	mib.Editor
	// EditBy makes the edit that plan returns for the latest configuration, secrets
	// included, with no other in between. Of several calls of plan the last counts.
	EditBy(ctx context.Context, plan func(current *mib.Snapshot) mib.Edit) error
}

// A Config is the running configuration of one process.
type Config struct {
	path   string
	served *mib.Store
	own    mib.Store // As served, but with the secrets.

	editing    sync.Mutex
	checks     map[*yang.Table]Check
	amendments map[*yang.Table]Amendment
	epoch      uint64
	epochSeen  time.Time
}

// Open reads the stored configuration, and publishes it in served.
func Open(path string, served *mib.Store) (*Config, error) {
	var stored Encoded
	if _, err := statefile.Load(path, formatVersion, &stored); err != nil {
		return nil, err
	}
	snapshot, err := stored.Decode()
	if err != nil {
		return nil, fmt.Errorf("%s: %w; run the release that wrote it, or restore it from a backup", path, err)
	}
	c := &Config{path: path, served: served, checks: map[*yang.Table]Check{}, amendments: map[*yang.Table]Amendment{}}
	c.publish(snapshot)
	return c, nil
}

// AddCheck has every later change to a table pass check.
func (c *Config) AddCheck(table *yang.Table, check Check) {
	c.editing.Lock()
	defer c.editing.Unlock()
	c.checks[table] = check
}

// AddAmendment has amend complete every later change to a table, before any check.
func (c *Config) AddAmendment(table *yang.Table, amend Amendment) {
	c.editing.Lock()
	defer c.editing.Unlock()
	c.amendments[table] = amend
}

// Snapshot returns the configuration, secrets included.
func (c *Config) Snapshot() *mib.Snapshot { return c.own.Snapshot(mib.Self) }

// Watch follows tables of the configuration, secrets included.
func (c *Config) Watch(tables ...*yang.Table) *mib.Watcher { return c.own.Watch(mib.Self, tables...) }

// Edit implements mib.Editor. One that has an epoch is refused while a higher
// one has written within fenceFor.
func (c *Config) Edit(ctx context.Context, edit mib.Edit) error {
	return c.EditBy(ctx, func(*mib.Snapshot) mib.Edit { return edit })
}

// EditBy implements Editor.
func (c *Config) EditBy(_ context.Context, plan func(current *mib.Snapshot) mib.Edit) error {
	c.editing.Lock()
	defer c.editing.Unlock()

	edit := plan(c.Snapshot())
	if edit.Epoch != 0 {
		if edit.Epoch < c.epoch && time.Since(c.epochSeen) < fenceFor {
			return mib.Refuse(mib.ErrFenced, "a later leader, with election ID %d, writes here", c.epoch)
		}
		c.epoch, c.epochSeen = edit.Epoch, time.Now()
	}

	delta, err := c.propose(edit)
	if err != nil || delta.After == delta.Before {
		return err
	}

	if err := statefile.SaveJSON(c.path, formatVersion, encodeJSON(delta.After)); err != nil {
		return err
	}
	c.publish(delta.After)
	return nil
}

// Propose checks an edit, and returns the step that it would make.
func (c *Config) Propose(edit mib.Edit) (mib.Delta, error) {
	c.editing.Lock()
	defer c.editing.Unlock()
	return c.propose(edit)
}

func (c *Config) propose(edit mib.Edit) (delta mib.Delta, err error) {
	delta.Before = c.Snapshot()
	if delta.After, err = edit.Apply(delta.Before); err != nil {
		return delta, err
	}

	for _, table := range slices.Collect(delta.Tables()) {
		if amend := c.amendments[table]; amend != nil {
			if delta.After, err = amend(edit.User, delta); err != nil {
				return delta, err
			}
		}
		if delta.After.Len(table) > maxRows {
			return delta, mib.Refuse(mib.ErrExhausted, "%s holds at most %d rows", table.Path(), maxRows)
		}
		if check := c.checks[table]; check != nil {
			if err := check(delta.After); err != nil {
				return delta, mib.Refuse(mib.ErrInvalid, "%w", err)
			}
		}
	}
	return delta, nil
}

// Adopt puts in force a configuration that is kept elsewhere. The file is then
// only a copy, so the configuration counts even if storing it fails.
func (c *Config) Adopt(snapshot *mib.Snapshot) error {
	c.editing.Lock()
	defer c.editing.Unlock()
	current := c.Snapshot()
	txn := current.Begin()
	txn.Follow(mib.Delta{Before: current, After: snapshot}) // Equal rows wake nobody.
	if txn.Snapshot() == current {
		return nil
	}
	c.publish(txn.Snapshot())
	return statefile.SaveJSON(c.path, formatVersion, encodeJSON(snapshot))
}

func (c *Config) publish(snapshot *mib.Snapshot) {
	delta := mib.Delta{Before: c.Snapshot(), After: snapshot}
	c.served.Update(func(txn *mib.Txn) { txn.Follow(delta) })
	c.own.Publish(mib.Self, snapshot)
}

// Encoded is a configuration as it is stored: for each table's path, its rows,
// as leaves in YANG's canonical text.
type Encoded map[string][]map[string]string

// Encode returns a snapshot's configuration tables.
func Encode(snapshot *mib.Snapshot) Encoded {
	encoded := Encoded{}
	for table := range yang.Tables() {
		for _, row := range snapshot.Rows(table) {
			encoded[table.Path()] = append(encoded[table.Path()], Leaves(row))
		}
	}
	return encoded
}

// Leaves returns one row as Encoded has it.
func Leaves(row yang.Row) map[string]string {
	leaves := map[string]string{}
	for _, column := range yang.TableOf(row).Columns {
		if v, ok := column.Get(row); ok {
			leaves[column.Name] = column.Format(v)
		}
	}
	return leaves
}

// Decode is the inverse of Encode. It refuses what it does not know, since
// dropping that would lose it at the next save.
func (e Encoded) Decode() (*mib.Snapshot, error) {
	txn := new(mib.Snapshot).Begin()
	for path, rows := range e {
		root, name, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
		table := yang.Find(root, name)
		if table == nil {
			return nil, fmt.Errorf("unknown table %q", path)
		}

		for _, leaves := range rows {
			row := table.New()
			for name, text := range leaves {
				column := table.Column(name)
				if column == nil {
					return nil, fmt.Errorf("unknown leaf %q in %s", name, path)
				}
				v, err := column.Parse(text)
				if err != nil {
					return nil, err
				}
				column.Set(row, v)
			}
			txn.Put(row)
		}
	}
	return txn.Snapshot(), nil
}
