// Package pool is an agent's part in the pool. It enumerates the agent's devices,
// and has the back ends carry out the manager's orders.
package pool

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"sync"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/agent/internal/pool/backend"
	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// Tables returns those that the manager writes.
func Tables() []*yang.Table {
	return []*yang.Table{yang.TableFor[*yang.PoolGrant](), yang.TableFor[*yang.PoolRegistration](), yang.TableFor[*yang.PoolAddress]()}
}

// A Member is a user host, a holder of resource devices, or both.
type Member struct {
	cfg                 rackvane.AgentPool
	guid, name, machine string
	store               *mib.Store
	log                 *slog.Logger
	host                backend.Host
	devices             map[string]*device // By name.
	stored              []grant.Record     // What the disk held at the start.

	started   chan struct{} // Closed once ctx is set.
	ctx       context.Context
	running   sync.WaitGroup
	callSlots chan struct{} // Bounds the calls to back ends that run at once.

	mu       sync.Mutex // Never held across a call to a back end's device or host.
	disk     *disk
	keeper   *grant.Keeper
	entities map[string]*entity
	workers  map[grant.Key]chan struct{} // Each wakes its worker.
	progress chan struct{}               // Closed and replaced when a worker has an outcome.
}

// Open checks the settings and reads what dir holds. It returns nil for an agent
// that has no part in the pool and never had one.
func Open(cfg rackvane.AgentPool, name, dir string, meter backend.Meter, store *mib.Store, log *slog.Logger) (*Member, error) {
	needs, err := check(cfg)
	if _, absent := os.Stat(dir); err != nil || (idle(cfg) && absent != nil) {
		return nil, err
	}

	cfg.Interval = cmp.Or(cfg.Interval, defaultInterval)
	m := &Member{
		cfg: cfg, name: name, machine: backend.MachineID(), store: store, log: log,
		devices: map[string]*device{}, entities: map[string]*entity{}, workers: map[grant.Key]chan struct{}{},
		started: make(chan struct{}), progress: make(chan struct{}), callSlots: make(chan struct{}, maxConcurrent),
	}

	if m.disk, m.stored, err = openDisk(dir); err != nil {
		return nil, err
	}
	m.guid, m.keeper = m.disk.identity.GUID.String(), grant.NewKeeper(m.disk, m.disk.identity.Epoch, m.stored)
	if err := m.openBackends(filepath.Join(dir, "backends"), meter); err != nil {
		return nil, err
	}

	store.Update(func(txn *mib.Txn) {
		txn.Put(m.localRow())
		if cfg.Host {
			txn.Put(&yang.PoolHost{Guid: &m.guid, Name: &m.name})
		}
		m.showNeeds(txn, needs)
		for _, port := range cfg.Ports {
			txn.Put(m.portRow(port))
		}
		for _, r := range m.stored {
			m.publish(txn, r.Key)
		}
	})
	return m, nil
}

func (m *Member) showNeeds(txn *mib.Txn, needs []grant.Need) {
	rows := make([]*yang.PoolRequest, len(needs))
	for i, need := range needs {
		rows[i] = need.Row(m.name)
	}
	mib.Replace(txn, rows)
}

// Reload takes new demands, unless other settings have changed too: the new ones
// may rest on those. m may be nil.
func (m *Member) Reload(cfg rackvane.AgentPool) error {
	needs, err := check(cfg)
	if err != nil || (m == nil && idle(cfg)) {
		return err
	}

	if m != nil {
		cfg.Demands, cfg.Interval = m.cfg.Demands, cmp.Or(cfg.Interval, defaultInterval)
	}
	if m == nil || !reflect.DeepEqual(cfg, m.cfg) {
		return errors.New("of pool, only demands change while the agent runs; restart it, which keeps its grants")
	}

	m.store.Update(func(txn *mib.Txn) { m.showNeeds(txn, needs) })
	return nil
}

func (m *Member) openBackends(dir string, meter backend.Meter) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	books, err := backend.OpenBooks(meter, dir)
	if err != nil {
		return err
	}

	env := backend.Env{Agent: m.guid, StateDir: dir, Devices: m.cfg.Devices, Books: books, Log: m.log}
	for _, cfg := range m.cfg.Devices {
		hardware, err := backend.NewDevice(backend.DeviceConfig(cfg), env)
		if err != nil {
			return err
		}
		m.devices[cfg.Name] = &device{Device: hardware, cfg: cfg, enumerated: make(chan struct{})}
	}

	m.host, err = backend.NewHost(backend.HostConfig(m.cfg.Attach), env)
	return err
}

// Run resumes what was stored, and works until ctx ends. Grants outlive it.
func (m *Member) Run(ctx context.Context) error {
	m.mu.Lock()
	m.ctx = ctx
	m.store.Update(func(txn *mib.Txn) {
		m.resumeAddresses(txn)
		m.showStranded(txn)
		for _, r := range m.stored {
			if !r.Cleared {
				m.wake(r.Key)
			}
		}
	})

	for _, d := range m.devices {
		m.running.Go(func() { m.watch(ctx, d) })
	}
	m.mu.Unlock()
	close(m.started)

	m.keepAttached(ctx)

	m.mu.Lock()
	m.workers = nil // No more may start.
	m.mu.Unlock()
	m.running.Wait()
	return nil
}

// Edit implements mib.Editor. It stores the orders, gives the hardware a moment
// to act on them, and answers; the tables show the rest.
func (m *Member) Edit(ctx context.Context, edit mib.Edit) error {
	select {
	case <-m.started:
	case <-ctx.Done():
		return ctx.Err()
	}
	for _, op := range edit.Ops {
		if op.Verb == mib.Remove {
			return mib.Refuse(mib.ErrInvalid, "rows of %s are never deleted; release entities through the collector", op.Table.Path())
		}
	}

	rows, err := edit.Apply(nil)
	if err != nil {
		return err
	}

	orders, err := m.accept(edit.Epoch, rows)
	if err == nil {
		m.await(ctx, orders)
	}
	return err
}

func (m *Member) accept(epoch uint64, rows *mib.Snapshot) ([]grant.Order, error) {
	m.mu.Lock()
	defer m.mu.Unlock()

	orders, err := m.ordersIn(rows)
	if err != nil {
		return nil, err
	}
	addresses, err := m.addressesIn(rows)
	if err != nil {
		return nil, err
	}

	err = m.keeper.Accept(epoch, orders...)
	m.store.Update(func(txn *mib.Txn) {
		txn.Put(m.localRow())
		for _, o := range orders { // A full disk may have taken some.
			m.publish(txn, o.Key)
			m.wake(o.Key)
		}
		if err == nil && len(addresses) > 0 {
			err = m.setAddresses(txn, addresses)
		}
	})
	return orders, err
}

func (m *Member) ordersIn(rows *mib.Snapshot) (orders []grant.Order, err error) {
	for row := range mib.All[*yang.PoolGrant](rows) {
		o := grant.OrderOf(row)
		x := m.entities[o.Entity]
		if x == nil {
			return nil, mib.Refuse(mib.ErrConflict, "no device here has entity %s", o.Entity)
		}
		if x.missing() && !o.Release {
			return nil, mib.Refuse(mib.ErrConflict, "entity %s is missing: %s", o.Entity, x.Fault)
		}

		o.Place = x.place
		orders = append(orders, o)
	}

	for row := range mib.All[*yang.PoolRegistration](rows) {
		o := grant.OrderOf(row)
		if _, known := m.keeper.Record(o.Key); o.Host != m.guid || (!m.cfg.Host && !o.Release && !known) {
			return nil, mib.Refuse(mib.ErrConflict, "this agent is not host %s, or pool.host is not true in its settings", o.Host)
		}
		orders = append(orders, o)
	}
	return orders, nil
}

func (m *Member) await(ctx context.Context, orders []grant.Order) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()

	for len(orders) > 0 {
		m.mu.Lock()
		s, progress := m.keeper.Status(orders[0].Key), m.progress
		m.mu.Unlock()

		if s.Err != "" || (s.Phase != grant.Applying && s.Phase != grant.Clearing) {
			orders = orders[1:]
			continue
		}

		select {
		case <-progress:
		case <-ctx.Done():
			return
		}
	}
}

func (m *Member) localRow() *yang.PoolLocal {
	return &yang.PoolLocal{Guid: &m.guid, Name: &m.name, Machine: yang.Optional(m.machine), Epoch: new(m.keeper.Epoch())}
}

// publish shows one side of one entity: its latest order and its status.
func (m *Member) publish(txn *mib.Txn, key grant.Key) {
	record, known := m.keeper.Record(key)
	if known {
		txn.Put(record.Row())
	}
	status := m.keeper.Status(key)
	status.Err, status.LocalDevice = tidy(status.Err), tidy(status.LocalDevice)
	if key.Side == grant.Host && known {
		txn.Put(status.Attachment(key.Entity))
	} else if x := m.entities[key.Entity]; key.Side == grant.Device && x != nil {
		txn.Put(m.entityRow(x, status))
	}
}

// tidy makes a back end's text fit for a leaf.
func tidy(s string) string { return text.Truncate(text.Clean(s), 512) }
