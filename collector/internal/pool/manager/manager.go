// Package manager runs a domain's pool: it feeds the allocation engine from the
// agents' tables, commits what it decides, sends its orders and publishes the
// outcome. On a controller, an Overview stands in its place.
package manager

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rackvane/rackvane/collector/internal/pool/allocation"
	"github.com/rackvane/rackvane/collector/internal/pool/ledger"
	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

const (
	// resumeAfter is the pause before the ledger is tried again after a failure.
	resumeAfter = 2 * time.Second
	// checkEvery is how often the ledger is asked whether it could be written.
	checkEvery = 2 * time.Second
)

// Env is what a Manager or an Overview takes from its collector.
type Env struct {
	// Served is the collector's own store, which has the topology and gets the pool.
	Served *mib.Store
	// Targets has each target's tables, and Send writes to one, by its address.
	Targets *mib.Store
	Send    func(ctx context.Context, address string, edit mib.Edit) error
	Log     *slog.Logger
}

// Tables returns those that operators write.
func Tables() []*yang.Table { return []*yang.Table{requests, releases, drains, quotas} }

var (
	requests = yang.TableFor[*yang.PoolRequest]()
	releases = yang.TableFor[*yang.PoolRelease]()
	drains   = yang.TableFor[*yang.PoolDrain]()
	quotas   = yang.TableFor[*yang.PoolQuota]()
)

// A Manager is a domain's management host.
type Manager struct {
	cfg        atomic.Pointer[allocation.Config]
	configured chan struct{}
	env        Env
	calls      chan call
	epoch      atomic.Uint64
}

// A call is an operator's edit on its way to the engine.
type call struct {
	edit  mib.Edit
	reply chan error
}

// New returns a manager that has no ledger yet.
func New(cfg allocation.Config, env Env) *Manager {
	m := &Manager{configured: make(chan struct{}, 1), env: env, calls: make(chan call)}
	m.cfg.Store(&cfg)
	return m
}

// Configure puts new settings in force, for the same domain.
func (m *Manager) Configure(cfg allocation.Config) {
	m.cfg.Store(&cfg)
	select {
	case m.configured <- struct{}{}:
	default:
	}
}

// Epoch returns the epoch under which the manager runs, or 0 while it does not.
func (m *Manager) Epoch() uint64 { return m.epoch.Load() }

// Edit implements mib.Editor. It waits for Run, and returns once the ledger has the edit.
func (m *Manager) Edit(ctx context.Context, edit mib.Edit) error {
	c := call{edit: edit, reply: make(chan error, 1)}
	select {
	case m.calls <- c:
		return <-c.reply
	case <-ctx.Done():
		return mib.Refuse(mib.ErrUnavailable, "the pool's manager is not running: %w", ctx.Err())
	}
}

// Show publishes a ledger's contents without acting on them, and so checks it.
func (m *Manager) Show(ctx context.Context, l ledger.Ledger) error {
	t, err := m.begin(ctx, l)
	if err == nil {
		t.close()
	}
	return err
}

// Run takes over a ledger and manages the pool, until ctx ends or it fails with
// ledger.ErrDeposed. While the ledger fails otherwise, the pool stays in view
// and edits are refused. Run may be called again once it has returned.
func (m *Manager) Run(ctx context.Context, l ledger.Ledger) error {
	var last string
	for {
		err := m.lead(ctx, l)
		m.epoch.Store(0)
		if ctx.Err() != nil {
			return nil
		} else if errors.Is(err, ledger.ErrDeposed) {
			return err
		}
		if err.Error() != last {
			last = err.Error()
			m.env.Log.Error("the pool's manager has paused", "error", err)
		}
		m.showPause(last)
		_ = m.Show(ctx, l) // If it cannot even be read, the last view stays.
		m.refuseFor(ctx, resumeAfter, err)
	}
}

// lead raises the ledger's epoch, and only then reads what it will act on: until
// then an earlier manager can still write.
func (m *Manager) lead(ctx context.Context, l ledger.Ledger) error {
	if err := l.Check(ctx); err != nil {
		return err
	}
	before, err := l.Load(ctx)
	if err != nil {
		return err
	}
	if shown := m.env.Served.Snapshot(mib.Self); behind(before, shown) {
		if before.Epoch, err = reinstate(ctx, l, before, shown); err != nil {
			return err
		}
		m.env.Log.Warn("the pool's ledger had lost changes; they were put back from this member's view")
	}

	epoch := grant.NextEpoch(before.Epoch)
	if err := l.Commit(ctx, ledger.Batch{From: before.Epoch, To: epoch}); err != nil {
		return err
	}
	t, err := m.begin(ctx, l)
	if err != nil {
		return err
	}
	defer t.close()
	if t.stored != epoch {
		return ledger.ErrDeposed
	}
	m.epoch.Store(t.stored)
	return t.run(ctx)
}

// showPause says why the pool, as it is shown, stands still.
func (m *Manager) showPause(reason string) {
	m.env.Served.Update(func(txn *mib.Txn) {
		row := yang.PoolLocal{Name: yang.Optional(m.cfg.Load().Domain)}
		if shown := mib.Get(txn.Snapshot(), &row); shown != nil {
			row = *shown
		}
		row.Reason = new(yang.ColumnFor[*yang.PoolLocal]("reason").Fit(reason))
		txn.Put(&row)
	})
}

func (m *Manager) refuseFor(ctx context.Context, pause time.Duration, cause error) {
	for over := time.After(pause); ; {
		select {
		case c := <-m.calls:
			c.reply <- mib.Refuse(mib.ErrUnavailable, "%w", cause)
		case <-over:
			return
		case <-ctx.Done():
			return
		}
	}
}

// A term lasts from loading the ledger to the first failure to write it.
type term struct {
	*Manager
	ledger   ledger.Ledger
	stored   uint64 // The ledger's epoch.
	engine   *allocation.Engine
	observer *observer
	scan     *scan
}

func (t *term) close() {
	t.observer.close()
	t.scan.targets.Close()
}

func (t *term) catchUp(txn *mib.Txn) {
	t.scan.catchUp()
	t.observer.catchUp(txn)
}

func (t *term) showStatedQuotas(txn *mib.Txn) {
	host := yang.ColumnFor[*yang.PoolStatedQuota]("host")

	var rows []*yang.PoolStatedQuota
	for _, q := range t.cfg.Load().Quotas {
		rows = append(rows, &yang.PoolStatedQuota{Host: new(host.Fit(q.Host)), Kind: q.Kind, Limit: new(uint32(min(int64(q.Limit), math.MaxUint32)))})
	}
	mib.Replace(txn, rows)
}

func (t *term) localRow(reason string) *yang.PoolLocal {
	return t.scan.fill(&yang.PoolLocal{Name: yang.Optional(t.cfg.Load().Domain), Epoch: new(t.stored), Reason: yang.Optional(reason)})
}

func (m *Manager) begin(ctx context.Context, l ledger.Ledger) (*term, error) {
	contents, err := l.Load(ctx)
	if err != nil {
		return nil, err
	}
	if behind(contents, m.env.Served.Snapshot(mib.Self)) {
		return nil, errBehind
	}

	t := &term{Manager: m, ledger: l, stored: contents.Epoch}
	if t.engine, err = resume(*m.cfg.Load(), contents); err != nil {
		return nil, fmt.Errorf("the pool's ledger is damaged (%w); run `rackvane pool restore`", err)
	}
	t.observer = newObserver(m.env, m.cfg.Load().Domain, t.engine)
	t.scan = newScan(m.env.Served)
	m.env.Served.Update(func(txn *mib.Txn) {
		local := yang.TableFor[*yang.PoolLocal]()
		for _, table := range local.Module.Tables {
			if table != local {
				txn.Clear(table)
			}
		}
		t.catchUp(txn)
		t.showStatedQuotas(txn)
		txn.Put(t.localRow(mib.Get(txn.Snapshot(), &yang.PoolLocal{}).GetReason()))
		t.engine.Preview(txn)
	})
	return t, nil
}

func resume(cfg allocation.Config, contents ledger.Contents) (*allocation.Engine, error) {
	records := make([]allocation.Record, 0, len(contents.Records))
	for _, key := range slices.Sorted(maps.Keys(contents.Records)) {
		record, err := allocation.Decode(key, contents.Records[key])
		if err != nil {
			return nil, err
		}
		records = append(records, record)
	}
	return allocation.New(cfg, contents.Epoch, records)
}

func (t *term) run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	orders := newSender(t.env)
	defer orders.wait()
	var checking sync.WaitGroup
	defer checking.Wait()
	defer cancel()

	unwritable := make(chan error, 1)
	checking.Go(func() { t.checkLedger(ctx, unwritable) })

	alarm := time.NewTimer(0)
	defer alarm.Stop()
	for {
		var c *call
		select {
		case <-ctx.Done():
			return nil
		case err := <-unwritable:
			return err
		case <-alarm.C:
		case <-t.scan.targets.Ready():
		case <-t.observer.agents.Ready():
		case <-t.observer.topology.Ready():
		case <-t.configured:
			t.engine.Configure(*t.cfg.Load())
			t.env.Served.Update(t.showStatedQuotas)
		case outcome := <-orders.outcomes:
			t.engine.SetRefusal(outcome.agent, outcome.refusal)
		case received := <-t.calls:
			c = &received
		}
		if err := t.step(ctx, c, orders); err != nil {
			return err
		}
		if at, ok := t.engine.Next(); ok {
			alarm.Reset(time.Until(at))
		}
	}
}

// checkLedger tells of a ledger that cannot be written, before a write depends on it.
func (t *term) checkLedger(ctx context.Context, unwritable chan<- error) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(checkEvery):
		}
		if err := t.ledger.Check(ctx); err != nil {
			unwritable <- err
			return
		}
	}
}

// step decides, stores, publishes and only then orders. It answers c, if any.
func (t *term) step(ctx context.Context, c *call, orders *sender) (err error) {
	t.env.Served.Update(t.catchUp)
	now := time.Now()
	if c != nil {
		refusal := t.apply(now, c.edit)
		defer func() { c.reply <- cmp.Or(refusal, err) }()
	}

	decision := t.engine.Step(now)
	if err := t.commit(ctx, decision); err != nil {
		return err
	}

	t.env.Served.Update(func(txn *mib.Txn) {
		t.engine.Publish(txn)
		txn.Put(t.localRow(""))
	})

	for _, o := range decision.Orders {
		orders.enqueue(ctx, o.Agent, t.observer.addressOf(o.Agent), decision.Epoch, o.Row())
	}

	for _, a := range decision.Addresses {
		orders.enqueue(ctx, a.Agent, t.observer.addressOf(a.Agent), decision.Epoch, a.Row())
	}
	return nil
}

func (t *term) commit(ctx context.Context, d allocation.Decision) error {
	if len(d.Writes) == 0 && d.Epoch == t.stored {
		return nil
	}

	records, err := encode(d.Writes)
	if err == nil {
		err = t.ledger.Commit(ctx, ledger.Batch{From: t.stored, To: d.Epoch, Records: records})
	}
	if err != nil {
		return err
	}
	if d.Epoch > t.stored {
		t.env.Log.Warn("an agent has seen a later manager, which is right only after a restore; taking a higher epoch", "epoch", d.Epoch)
	}

	t.stored = d.Epoch
	t.epoch.Store(d.Epoch)
	for _, w := range d.Writes {
		if e, ok := w.Record.(allocation.Event); ok && !w.Delete {
			t.env.Log.Info("pool", "action", e.Action, "user", e.User, "request", e.Request, "entity", e.Entity, "host", e.Host, "detail", e.Detail)
		}
	}
	return nil
}

func encode(writes []allocation.Write) (map[string][]byte, error) {
	records := make(map[string][]byte, len(writes))
	for _, w := range writes {
		var value []byte
		if !w.Delete {
			var err error
			if value, err = json.Marshal(w.Record); err != nil {
				return nil, err
			}
		}
		records[w.Record.Key()] = value
	}
	return records, nil
}

// Restored returns the ledger for a backup of a collector's pool tables.
func Restored(backup *mib.Snapshot) (ledger.Contents, error) {
	records, err := allocation.RecordsOf(backup)
	if err != nil {
		return ledger.Contents{}, err
	}

	writes := make([]allocation.Write, len(records))
	for i, record := range records {
		writes[i].Record = record
	}

	contents := ledger.Contents{Epoch: mib.Get(backup, &yang.PoolLocal{}).GetEpoch()}
	if contents.Records, err = encode(writes); err == nil {
		_, err = resume(allocation.Config{}, contents)
	}
	return contents, err
}
