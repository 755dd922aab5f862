// Package ports measures a node's ports: their state for /compute/port, and their
// counters and rates. IF-MIB is a view of those tables.
package ports

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/rackvane/rackvane/internal/domain/portrate"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

const (
	// sampleInterval is how soon errors show. A change of carrier brings a sample at once.
	sampleInterval = 10 * time.Second
	// ratePeriod is how often a busy port's rows change.
	ratePeriod = time.Minute
	// maxAge is that of the counters that a poll gets. It lets one sample serve a whole walk.
	maxAge = time.Second
	// After a burst of eventBurst, changes of the links bring one sample each maxAge.
	eventBurst = 5
)

// A state is what changes seldom about a port.
type state struct {
	enabled, promiscuous bool
	// mtu and speed, in Mb/s, are zero where they are not known.
	mtu, speed uint32
}

// A reading is one port at one moment.
type reading struct {
	state
	counters *yang.ComputePortCounters // With the port's index and name.
}

// A machine is where ports are read.
type machine interface {
	// read returns those of the wanted ports that exist under that index and name.
	read(wanted map[uint32]string) ([]reading, error)
	// watch calls changed whenever a link may have changed, until stop is called.
	watch(changed func()) (stop func(), err error)
}

// A described is what a port's row gets of its last reading.
type described struct {
	state
	name           string
	carrierChanges uint64
	lastChange     *uint32
}

// A Monitor measures the Ethernet ports that /compute/port lists, and itself lists those of InfiniBand.
type Monitor struct {
	store   *mib.Store
	machine machine
	log     *slog.Logger

	// These are guarded by the store's Update, in which all writers of a port's row meet.
	ports map[uint32]described
	rdma  []*yang.ComputePort

	mu       sync.Mutex // Held for a whole sample.
	adapters adapters
	meter    portrate.Meter
	sampled  time.Time
	wanted   map[uint32]string
	counters []*yang.ComputePortCounters // The last sample, which the store may not have.
	failure  string
	// current is base with those counters.
	base, current *mib.Snapshot
}

// NewMonitor returns the monitor of this machine's ports, with those of InfiniBand in the store.
func NewMonitor(store *mib.Store, log *slog.Logger) *Monitor {
	return newMonitor(store, newKernel("/sys", log), log).withAdapters("/sys")
}

// withAdapters lists the InfiniBand ports at once, so that no collector knows the host without their GUIDs.
func (m *Monitor) withAdapters(sysfs string) *Monitor {
	m.adapters.sysfs = sysfs
	m.sample()
	return m
}

func newMonitor(store *mib.Store, m machine, log *slog.Logger) *Monitor {
	return &Monitor{store: store, machine: m, log: log, meter: portrate.Meter{Period: ratePeriod}}
}

// Run samples until ctx ends.
func (m *Monitor) Run(ctx context.Context) error {
	listed := m.store.Watch(mib.Self, yang.TableFor[*yang.ComputePort]())
	defer listed.Close()

	// With LLDP off the agent must run even where netlink is forbidden. It then lists no ports.
	linksChanged := make(chan struct{}, 1)
	stop, err := m.machine.watch(func() {
		select {
		case linksChanged <- struct{}{}:
		default:
		}
	})
	if err == nil {
		defer stop()
	}

	ticker, limiter := time.NewTicker(sampleInterval), rate.NewLimiter(rate.Every(maxAge), eventBurst)
	defer ticker.Stop()

	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		case <-linksChanged:
		case <-listed.Ready():
			listed.Take()
			if !m.portsHaveChanged() {
				continue
			}
		}

		if limiter.Wait(ctx) == nil {
			m.mu.Lock()
			m.sample()
			m.mu.Unlock()
		}
	}
}

func (m *Monitor) listedPorts() map[uint32]string {
	names := map[uint32]string{}
	for row := range mib.All[*yang.ComputePort](m.store.Snapshot(mib.Self)) {
		if row.GetIndex() < firstRDMAIndex {
			names[row.GetIndex()] = row.GetName()
		}
	}
	return names
}

func (m *Monitor) portsHaveChanged() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return !maps.Equal(m.wanted, m.listedPorts())
}

// Current returns the agent's own tree with the counters as they are now. Those in the
// store are held back, for the sake of all who follow its changes.
func (m *Monitor) Current(own *mib.Snapshot) *mib.Snapshot {
	m.mu.Lock()
	defer m.mu.Unlock()

	if time.Since(m.sampled) >= maxAge {
		m.sample()
	}

	if m.base != own || m.current == nil {
		txn := own.Begin()
		mib.Replace(txn, m.counters)
		m.base, m.current = own, txn.Snapshot()
	}
	return m.current
}

// sample reads the ports, and publishes what is due. Ports that cannot be read lose
// their figures. The lock is held.
func (m *Monitor) sample() {
	m.wanted = m.listedPorts()
	readings, rdma := m.read(), m.adapters.read()
	m.sampled, m.counters, m.current = time.Now(), nil, nil

	for _, r := range readings {
		m.counters = append(m.counters, r.counters)
	}
	for _, port := range rdma {
		m.counters = append(m.counters, port.counters)
	}

	samples := make([]portrate.Sample, len(m.counters))
	for i, row := range m.counters {
		samples[i] = portrate.Sample{Counters: row}
	}
	counters, rates := m.meter.Read(m.sampled, samples)

	m.store.Update(func(txn *mib.Txn) {
		m.note(txn, readings)
		m.listRDMA(txn, rdma)
		mib.Replace(txn, counters)
		mib.Replace(txn, rates)
	})
}

func (m *Monitor) read() []reading {
	if len(m.wanted) == 0 {
		return nil
	}

	readings, err := m.machine.read(m.wanted)
	if err == nil {
		m.failure = ""
	} else if err.Error() != m.failure {
		m.failure = err.Error()
		m.log.Warn("the ports have no counters", "error", err)
	}
	return readings
}

// note takes in the ports' states, and renews the rows of those whose state has changed.
func (m *Monitor) note(txn *mib.Txn, readings []reading) {
	before := m.ports
	m.ports = make(map[uint32]described, len(readings))

	for _, r := range readings {
		index := r.counters.GetIndex()
		is := described{state: r.state, name: r.counters.GetName(), carrierChanges: r.counters.GetCarrierChanges()}
		if was := before[index]; was.name == is.name {
			is.lastChange = was.lastChange
			if was.carrierChanges != is.carrierChanges {
				is.lastChange = r.counters.Sampled
			}
		}
		m.ports[index] = is
	}

	for row := range mib.All[*yang.ComputePort](txn.Snapshot()) {
		if index := row.GetIndex(); before[index] != m.ports[index] {
			renewed := *row
			m.Describe(&renewed)
			txn.Put(&renewed)
		}
	}
}

func (m *Monitor) listRDMA(txn *mib.Txn, ports []rdmaPort) {
	before := m.rdma
	m.rdma = nil
	for _, port := range ports {
		if was := mib.Get(txn.Snapshot(), port.row); was != nil {
			port.row.LastChange = was.LastChange
			if was.GetUp() != port.row.GetUp() {
				port.row.LastChange = new(uint32(m.sampled.Unix()))
			}
		}
		m.rdma = append(m.rdma, port.row)
		txn.Put(port.row)
	}

	for _, old := range before {
		if !slices.ContainsFunc(m.rdma, func(row *yang.ComputePort) bool { return row.GetIndex() == old.GetIndex() }) {
			txn.Delete(old)
		}
	}
}

// RDMA returns the rows of the InfiniBand ports, which whoever replaces /compute/port must keep.
// It is to be called within the store's Update. A nil monitor has none.
func (m *Monitor) RDMA() []*yang.ComputePort {
	if m == nil {
		return nil
	}
	return m.rdma
}

// Describe gives a port's new row the state that was last read. It is to be called
// within the store's Update. A nil monitor knows of no state.
func (m *Monitor) Describe(row *yang.ComputePort) {
	row.Enabled, row.Promiscuous, row.Mtu, row.Speed, row.LastChange = nil, nil, nil, nil, nil
	if m == nil {
		return
	}

	if p, found := m.ports[row.GetIndex()]; found && p.name == row.GetName() {
		row.Enabled, row.Promiscuous, row.LastChange = new(p.enabled), new(p.promiscuous), p.lastChange
		row.Mtu, row.Speed = known(p.mtu), known(p.speed)
	}
}

func known(n uint32) *uint32 {
	if n == 0 {
		return nil
	}
	return &n
}
