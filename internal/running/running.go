// Package running keeps the running configuration: the rows that clients write
// to configuration tables, checked, stored and published.
package running

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/rackvane/rackvane/internal/statefile"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

const (
	formatVersion = 1
	maxRows       = 100_000 // In one table.
)

// A Check refuses a proposed configuration that the model's own constraints
// would let through.
type Check func(proposed *mib.Snapshot) error

// A Config is the running configuration of one process.
type Config struct {
	path   string
	served *mib.Store
	own    mib.Store // As served, but with the secrets.

	editing sync.Mutex
	checks  map[*yang.Table]Check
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
	c := &Config{path: path, served: served, checks: map[*yang.Table]Check{}}
	c.publish(snapshot)
	return c, nil
}

// AddCheck has every later change to a table pass check.
func (c *Config) AddCheck(table *yang.Table, check Check) {
	c.editing.Lock()
	defer c.editing.Unlock()
	c.checks[table] = check
}

// Snapshot returns the configuration, secrets included.
func (c *Config) Snapshot() *mib.Snapshot { return c.own.Snapshot(mib.Self) }

// Watch follows tables of the configuration, secrets included.
func (c *Config) Watch(tables ...*yang.Table) *mib.Watcher { return c.own.Watch(mib.Self, tables...) }

// Edit implements mib.Editor.
func (c *Config) Edit(_ context.Context, edit mib.Edit) error {
	c.editing.Lock()
	defer c.editing.Unlock()
	current := c.Snapshot()
	proposed, err := edit.Apply(current)
	if err != nil || proposed == current {
		return err
	}
	for table := range (mib.Delta{Before: current, After: proposed}).Tables() {
		if proposed.Len(table) > maxRows {
			return mib.Refuse(mib.ErrExhausted, "%s holds at most %d rows", table.Path(), maxRows)
		}
		if check := c.checks[table]; check != nil {
			if err := check(proposed); err != nil {
				return mib.Refuse(mib.ErrInvalid, "%w", err)
			}
		}
	}
	if err := statefile.Save(c.path, formatVersion, Encode(proposed)); err != nil {
		return err
	}
	c.publish(proposed)
	return nil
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
			leaves := map[string]string{}
			for _, column := range table.Columns {
				if v, ok := column.Get(row); ok {
					leaves[column.Name] = column.Format(v)
				}
			}
			encoded[table.Path()] = append(encoded[table.Path()], leaves)
		}
	}
	return encoded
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
