// Package targetfile follows a table of targets that another program, or a person, rewrites.
// While the file is unreadable, faulty or half written, its last targets stay, also
// across a restart.
package targetfile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/process/statefile"
	"github.com/rackvane/rackvane/internal/wire/targettable"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

const (
	// A file is judged once two looks have found it the same.
	lookEvery = time.Second
	// One that was refused is judged again this often, since a file that it names may have come.
	retryEvery = 30 * time.Second

	maxBytes = 16 << 20

	copyFile    = "targets-file.json"
	copyVersion = 1
)

// Env is what a Follower needs of its collector.
type Env struct {
	StateDir string
	Served   *mib.Store
	// Check judges one target, and Apply puts all in force, or on an error none.
	Check func(rackvane.Target) error
	Apply func([]rackvane.Target) error
	Log   *slog.Logger
}

// A Follower keeps the targets of one file in force.
type Follower struct {
	env Env

	mu   sync.Mutex
	path string
	// inForce is the version that table was read from. Both are zero without a file.
	inForce version
	table   *targettable.Table
	seen    sighting
	judged  time.Time // Zero while what was seen has not been.
	fault   error
}

// A version is a file's content at one time. The one in force is stored.
type version struct {
	Path    string `json:"path"`
	Content []byte `json:"content"`
}

// A sighting is what one look has found.
type sighting struct {
	content []byte
	failure error
}

func (s sighting) equals(other sighting) bool {
	return bytes.Equal(s.content, other.content) && fmt.Sprint(s.failure) == fmt.Sprint(other.failure)
}

// Open puts the targets of a file in force, or of none if the path is empty. It fails for a
// faulty file only if no earlier version of it is stored.
func Open(path string, env Env) (*Follower, error) {
	f := &Follower{env: env}

	var stored version
	if _, err := statefile.Load(f.copyPath(), copyVersion, &stored); err != nil {
		return nil, err
	}
	if path == "" || stored.Path == "" {
		return f, f.Follow(path)
	}

	table, err := targettable.Parse(stored.Content, filepath.Dir(stored.Path))
	if err != nil {
		return nil, fmt.Errorf("%s: %w; delete it to start from targets-file alone", f.copyPath(), err)
	}
	f.path, f.inForce, f.table = stored.Path, stored, table
	if err := f.Follow(path); err != nil || f.fault == nil {
		return f, err
	}

	if err := f.apply(table); err != nil {
		return nil, fmt.Errorf("targets-file %s: %w; and its last version: %w", path, f.fault, err)
	}
	return f, nil
}

// Follow reads a file at once, and from now on. If it is another than before, and faulty,
// the error says so and nothing has changed.
func (f *Follower) Follow(path string) error {
	f.mu.Lock()
	defer f.mu.Unlock()

	if path == "" {
		return f.stop()
	}

	seen := look(path)
	fault := f.take(path, seen)
	if fault != nil && path != f.path {
		return fmt.Errorf("targets-file %s: %w", path, fault)
	}

	f.path, f.seen = path, seen
	f.report(fault)
	return nil
}

// Run follows the file until ctx ends.
func (f *Follower) Run(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(lookEvery):
			f.step()
		}
	}
}

func (f *Follower) step() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.path == "" {
		return
	}

	switch seen := look(f.path); {
	case !seen.equals(f.seen):
		f.seen, f.judged = seen, time.Time{}
	case f.judged.IsZero(), f.fault != nil && time.Since(f.judged) >= retryEvery:
		f.report(f.take(f.path, seen))
	}
}

func look(path string) sighting {
	switch info, err := os.Stat(path); {
	case err != nil:
		return sighting{failure: withoutPath(err)}
	case !info.Mode().IsRegular():
		return sighting{failure: errors.New("it is no regular file")}
	case info.Size() > maxBytes:
		return sighting{failure: fmt.Errorf("it has more than %d MiB, which is the limit", maxBytes>>20)}
	}

	content, err := os.ReadFile(path)
	return sighting{content: content, failure: withoutPath(err)}
}

func withoutPath(err error) error {
	if failure, is := errors.AsType[*fs.PathError](err); is {
		return fmt.Errorf("it cannot be read: %w", failure.Err)
	}
	return err
}

// take puts what was seen in force, or says why not.
func (f *Follower) take(path string, seen sighting) error {
	if seen.failure != nil {
		return seen.failure
	}

	table, err := targettable.Parse(seen.content, filepath.Dir(path))
	if err != nil {
		return err
	}
	if path == f.inForce.Path {
		if err := checkWhole(f.table, table); err != nil {
			return err
		}
	}
	if err := f.apply(table); err != nil {
		return err
	}

	isNew := path != f.inForce.Path || !bytes.Equal(seen.content, f.inForce.Content)
	f.inForce, f.table = version{Path: path, Content: seen.content}, table
	if !isNew {
		return nil
	}

	f.env.Log.Info("the targets-file is in force", "file", path, "targets", len(table.Rows), "ignored-columns", strings.Join(table.Ignored, ","))
	if err := statefile.Save(f.copyPath(), copyVersion, f.inForce); err != nil { // A full disk must not hold targets back.
		f.env.Log.Warn("no copy of the targets-file is kept, for a start while it is faulty", "error", err)
	}
	return nil
}

func (f *Follower) apply(table *targettable.Table) error {
	targets := make([]rackvane.Target, len(table.Rows))
	for i, row := range table.Rows {
		if err := f.env.Check(row.Target); err != nil {
			return fmt.Errorf("line %d: %w", row.Line, err)
		}
		targets[i] = row.Target
	}
	return f.env.Apply(targets)
}

// report serves and logs the outcome of a judgement.
func (f *Follower) report(fault error) {
	row := &yang.TopologyTargetFile{
		Path:    new(yang.ColumnFor[*yang.TopologyTargetFile]("path").Fit(f.path)),
		Targets: new(uint32(len(f.table.Rows))),
	}
	if fault != nil {
		row.Reason = new(yang.ColumnFor[*yang.TopologyTargetFile]("reason").Fit(fault.Error()))
	}
	f.env.Served.Update(func(txn *mib.Txn) { txn.Put(row) })

	if fault != nil && fmt.Sprint(f.fault) != fault.Error() {
		f.env.Log.Error("the targets-file is not in force, and its last targets stay", "file", f.path, "error", fault)
	}
	f.fault, f.judged = fault, time.Now()
}

// stop drops the file's targets, and the copy with its passwords.
func (f *Follower) stop() error {
	if f.path != "" {
		if err := f.env.Apply(nil); err != nil {
			return err
		}
		f.env.Served.Update(func(txn *mib.Txn) { txn.Delete(&yang.TopologyTargetFile{}) })
	}

	f.path, f.inForce, f.table, f.fault = "", version{}, nil, nil
	if err := os.Remove(f.copyPath()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		f.env.Log.Warn("the copy of the former targets-file stays", "error", err)
	}
	return nil
}

func (f *Follower) copyPath() string { return filepath.Join(f.env.StateDir, copyFile) }
