// Package daemon is the frame of a role: its state folder, its store, its
// running configuration, its northbound servers and the tasks of its parts.
package daemon

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/faults"
	"github.com/rackvane/rackvane/internal/process/auth"
	"github.com/rackvane/rackvane/internal/process/running"
	"github.com/rackvane/rackvane/internal/process/statefile"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/northbound"
	"github.com/rackvane/rackvane/yang"
)

// RunningFile holds the running configuration, in the role's own folder.
const RunningFile = "running.json"

// A Daemon is put together on one goroutine: New, then each part adds its
// tasks and editors, then Listen. Only then does Run start anything.
type Daemon struct {
	// Source is what the servers will serve; parts may add to it until Listen.
	northbound.Source
	// StateDir exists, and belongs to this process alone.
	StateDir string
	Running  *running.Config
	Log      *slog.Logger

	editor    running.Editor
	server    *northbound.Server
	tasks     []func(context.Context) error
	closers   []func() error
	closeOnce sync.Once
}

var errNoStateDir = errors.New("state-dir is not set; name a folder for what must outlive the process")

// Validate returns every fault in the settings that all roles have.
func Validate(cfg rackvane.Common) error {
	var found faults.List
	if cfg.StateDir == "" {
		found.Add(errNoStateDir)
	}
	found.Add(northbound.Validate(cfg))
	return found.Err()
}

// New takes the role's own folder under the state folder, and loads the running
// configuration.
func New(role string, cfg rackvane.Common) (*Daemon, error) {
	if cfg.StateDir == "" {
		return nil, errNoStateDir
	}

	d := &Daemon{
		Source:   northbound.Source{Role: role, Store: new(mib.Store), Editors: map[*yang.Table]mib.Editor{}},
		StateDir: filepath.Join(cfg.StateDir, role),
		Log:      cmp.Or(cfg.Log, slog.Default()),
	}

	lock, err := statefile.Lock(d.StateDir)
	if err != nil {
		return nil, err
	}
	d.OnClose(lock.Close)

	if d.Running, err = running.Open(filepath.Join(d.StateDir, RunningFile), d.Store); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	d.editor = d.Running
	return d, nil
}

// Delegate makes another the editor of the running configuration. It comes before Configure.
func (d *Daemon) Delegate(editor running.Editor) { d.editor = editor }

// Editor returns the editor of the running configuration.
func (d *Daemon) Editor() running.Editor { return d.editor }

// Go adds a task, which returns nil once ctx ends. An error ends the role.
func (d *Daemon) Go(task func(ctx context.Context) error) { d.tasks = append(d.tasks, task) }

// OnClose adds a clean-up. They run in reverse order, after the tasks have
// ended or when the role fails to start.
func (d *Daemon) OnClose(closer func() error) { d.closers = append(d.closers, closer) }

// Configure lets clients write a table of the running configuration. check may be nil.
func (d *Daemon) Configure(table *yang.Table, check running.Check) {
	d.Running.AddCheck(table, check)
	d.Editors[table] = d.editor
}

// Listen binds the northbound servers.
func (d *Daemon) Listen(cfg rackvane.Common) (err error) {
	cfg.StateDir, cfg.Log = d.StateDir, d.Log
	if d.server, err = northbound.New(cfg, d.Source); err != nil {
		return err
	}
	d.Go(d.server.Run)
	d.OnClose(d.server.Close)
	d.publishExpiry()
	return nil
}

func (d *Daemon) publishExpiry() {
	chains := d.server.Chains()
	d.Store.Update(func(txn *mib.Txn) { auth.PutExpiry(txn, chains) })
}

// Addr returns where a northbound protocol listens, or "".
func (d *Daemon) Addr(protocol string) string { return d.server.Addr(protocol) }

// Reload puts new certificates and users in force.
func (d *Daemon) Reload(cfg rackvane.Common) error {
	defer d.publishExpiry()
	return d.server.Reload(cfg)
}

// Run runs the tasks until ctx ends or one fails, and then closes the daemon.
func (d *Daemon) Run(ctx context.Context) error {
	attributes := []any{"name", d.Name}
	for _, protocol := range []string{"gnmi", "snmp", "netconf", "http"} {
		if address := d.Addr(protocol); address != "" {
			attributes = append(attributes, protocol, address)
		}
	}
	d.Log.Info(d.Role+" started", attributes...)

	group, ctx := errgroup.WithContext(ctx)
	for _, task := range d.tasks {
		group.Go(func() error { return task(ctx) })
	}
	return errors.Join(group.Wait(), d.Close())
}

// Close runs the clean-ups, once.
func (d *Daemon) Close() (err error) {
	d.closeOnce.Do(func() {
		for _, closer := range slices.Backward(d.closers) {
			err = errors.Join(err, closer())
		}
	})
	return err
}
