package agent

import (
	"cmp"
	"context"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/agent/internal/capacity"
	"github.com/rackvane/rackvane/agent/internal/lldp"
	"github.com/rackvane/rackvane/agent/internal/ports"
	"github.com/rackvane/rackvane/agent/internal/rows"
	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/process/daemon"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

const (
	// firstReadingWait is how long New waits for the probes. A node should not
	// appear without its GPUs, nor a hung probe keep it from appearing.
	firstReadingWait = 2 * time.Second
	// statisticsPeriod is the least time between two updates of the counters.
	statisticsPeriod = time.Second
)

// A publisher keeps /compute and the LLDP advertisement in step with the
// probes, the members, the configuration and the neighbours.
type publisher struct {
	daemon     *daemon.Daemon
	lldp       lldp.Config
	speaker    *lldp.Speaker
	monitor    *capacity.Monitor
	ports      *ports.Monitor // Nil for a simulated machine.
	members    *members
	configured *mib.Watcher

	settings atomic.Pointer[rackvane.Compute]
	reloaded chan struct{}

	// The rest belongs to run's goroutine.
	policy   capacity.Policy
	capacity compute.Capacity
	reason   string
	// settled is true once every probe has answered.
	settled bool
	// notable is the capacity at the last of the changes that left the dead band.
	notable compute.Capacity
	changes uint64
	// listed has the neighbours in the store, and lastChange the time at which
	// those of each port last changed.
	listed     map[*lldp.Neighbor]*yang.ComputeRemote
	lastChange map[int]time.Time
}

func (a *Agent) setUpCompute(cfg Config) (err error) {
	d := a.daemon
	p := &publisher{daemon: d, reloaded: make(chan struct{}, 1), lastChange: map[int]time.Time{}}
	p.settings.Store(&cfg.Compute)

	if p.lldp, err = a.speakerConfig(cfg); err != nil {
		return err
	}
	d.TLV = p.lldp.TLV
	if cfg.Simulation.Network == nil && !p.lldp.Simulated {
		p.ports = ports.NewMonitor(d.Store, d.Log)
		d.Sampler = p.ports.Current
		d.Go(p.ports.Run)
	}

	if p.speaker, err = lldp.NewSpeaker(p.lldp); err != nil {
		return err
	}
	if p.members, err = newMembers(d, cfg); err != nil {
		return err
	}

	table := yang.TableFor[*yang.ComputeConfig]()
	d.Configure(table, func(proposed *mib.Snapshot) error {
		_, err := p.policyFor(proposed)
		return err
	})
	p.configured = d.Running.Watch(table)
	d.OnClose(func() error { p.configured.Close(); return nil })

	// Both tables are there before anyone can ask, and the first reading is no change.
	p.startMeasuring(cfg)
	a.monitor = p.monitor
	p.publishCapacity()
	p.notable, p.changes = p.capacity, 0
	p.publishNeighbors()

	d.Go(p.speaker.Run)
	d.Go(p.run)
	a.reloads = append(a.reloads, p.reload)
	return nil
}

func (p *publisher) policyFor(running *mib.Snapshot) (capacity.Policy, error) {
	return capacityPolicy(*p.settings.Load(), mib.Get(running, &yang.ComputeConfig{}))
}

// readPolicy takes in the settings and the running configuration.
func (p *publisher) readPolicy() {
	var err error
	if p.policy, err = p.policyFor(p.daemon.Running.Snapshot()); err != nil {
		p.daemon.Log.Warn("/compute/config does not fit the settings file", "error", err)
	}
}

// startMeasuring runs the probes until the daemon closes, and waits for a first reading.
func (p *publisher) startMeasuring(cfg Config) {
	p.readPolicy()
	p.monitor = capacity.NewMonitor(sources(cfg), p.policy,
		cmp.Or(cfg.Compute.Interval, capacity.DefaultInterval), cmp.Or(cfg.Compute.Timeout, capacity.DefaultTimeout))
	ctx, stop := context.WithCancel(context.Background())
	var measuring sync.WaitGroup
	measuring.Go(func() { p.monitor.Run(ctx) })
	p.daemon.OnClose(func() error { stop(); measuring.Wait(); return nil })

	for deadline := time.After(firstReadingWait); p.monitor.Reading().Pending; {
		select {
		case <-p.monitor.Changed():
		case <-deadline:
			return
		}
	}
}

// reload puts the offer, the stated figures and the members in force.
func (p *publisher) reload(cfg Config) error {
	if err := validateCompute(cfg.Compute); err != nil {
		return err
	}
	if err := p.members.reload(cfg); err != nil {
		return err
	}

	p.settings.Store(&cfg.Compute)
	select {
	case p.reloaded <- struct{}{}:
	default:
	}
	return nil
}

func (p *publisher) run(ctx context.Context) error {
	// While the counters rest, counted is nil and rested is not.
	counted, rested := p.speaker.Counted(), (<-chan time.Time)(nil)

	for {
		select {
		case <-ctx.Done():
			return nil
		case <-p.configured.Ready():
			p.configured.Take()
			p.reconfigure()
		case <-p.reloaded:
			p.reconfigure()
		case <-p.monitor.Changed():
			p.publishCapacity()
		case <-p.members.changed():
			p.publishCapacity()
		case <-p.speaker.Changed():
			p.publishNeighbors()
		case <-counted:
			p.daemon.Store.Update(func(txn *mib.Txn) { p.putStatistics(txn, p.speaker.Ports()) })
			counted, rested = nil, time.After(statisticsPeriod)
		case <-rested:
			counted, rested = p.speaker.Counted(), nil
		}
	}
}

func (p *publisher) reconfigure() {
	p.readPolicy()
	p.monitor.SetPolicy(p.policy)
}

func (p *publisher) publishCapacity() {
	reading := p.monitor.Reading()
	memberRows, counted, faults := p.members.read(p.speaker.Status().ChassisText())

	// A class that is measured again keeps its stated figures until the probe answers.
	if reading.Pending && p.settled {
		return
	}
	p.settled = !reading.Pending

	reason := strings.Join(append(reading.Faults, faults...), "; ")
	if reason != p.reason {
		logFault(p.daemon.Log, reason)
	}

	p.capacity, p.reason = p.policy.Restrict(compute.Sum(append(counted, reading.Capacity)...)), reason
	if p.lldp.DeadBand.Exceeded(p.notable, p.capacity) {
		p.notable = p.capacity
		p.changes++
	}

	p.speaker.Advertise(p.capacity)
	local := p.localRow(p.speaker.Ports())
	p.daemon.Store.Update(func(txn *mib.Txn) {
		txn.Put(local)
		mib.Replace(txn, rows.Of(reading.Devices, rows.Device))
		mib.Replace(txn, rows.Slices(reading.Devices))
		mib.Replace(txn, memberRows)
	})
}

func logFault(log *slog.Logger, reason string) {
	if reason == "" {
		log.Info("the compute fault has cleared")
	} else {
		log.Warn("compute has failed", "reason", rows.Text(reason))
	}
}

// publishNeighbors makes rows only for the neighbours that have changed.
func (p *publisher) publishNeighbors() {
	ports, neighbors, now := p.speaker.Ports(), p.speaker.Neighbors(), time.Now()
	listed := make(map[*lldp.Neighbor]*yang.ComputeRemote, len(neighbors))
	remotes := rows.Of(neighbors, func(n *lldp.Neighbor) *yang.ComputeRemote {
		listed[n] = p.listed[n]
		if listed[n] == nil {
			listed[n], p.lastChange[n.LocalIndex] = rows.Remote(n), now
		}
		return listed[n]
	})

	for n := range p.listed {
		if listed[n] == nil {
			p.lastChange[n.LocalIndex] = now
		}
	}
	p.listed = listed

	local := p.localRow(ports)
	p.daemon.Store.Update(func(txn *mib.Txn) {
		txn.Put(local)
		mib.Replace(txn, append(rows.Of(ports, p.portRow), p.ports.RDMA()...))
		mib.Replace(txn, remotes)
		p.putStatistics(txn, ports)
	})
}

// portRow is to be called within the store's Update.
func (p *publisher) portRow(port lldp.PortStatus) *yang.ComputePort {
	row := rows.Port(port)
	p.ports.Describe(row)
	return row
}

func (p *publisher) putStatistics(txn *mib.Txn, ports []lldp.PortStatus) {
	current := make(map[int]time.Time, len(ports))
	mib.Replace(txn, rows.Of(ports, func(port lldp.PortStatus) *yang.ComputeStatistics {
		current[port.Index] = p.lastChange[port.Index]
		return rows.Statistics(port, current[port.Index])
	}))
	p.lastChange = current
}

func (p *publisher) localRow(ports []lldp.PortStatus) *yang.ComputeLocal {
	status := p.speaker.Status()
	own := p.lldp.Unsent()
	if len(ports) > 0 && status.Mode != lldp.Off {
		own = ports[0].Own
	}

	row := &yang.ComputeLocal{
		ChassisId: new(status.ChassisText()), ChassisIdSubtype: new(uint32(status.Chassis.Subtype)),
		Name: &p.daemon.Name, Description: rows.OptionalText(own.SystemDescription), ManagementAddress: rows.ManagementIPs(own.Management).First(),
		Capabilities: new(uint32(own.Capabilities)), EnabledCapabilities: new(uint32(own.EnabledCapabilities)),
		Simulated: new(p.lldp.Simulated), Offer: new(p.policy.Offer),
		Reason: rows.OptionalText(p.reason), CapacityChanges: new(p.changes),
		LldpMode: new(string(status.Mode)), LldpProblem: rows.OptionalText(status.Problem),
		LldpInterval: new(uint32(p.lldp.Interval / time.Second)), LldpHold: new(uint32(p.lldp.Hold)),
	}
	if own.SystemName != p.daemon.Name { // lldpd sends the host name.
		row.AdvertisedName = rows.OptionalText(own.SystemName)
	}
	p.capacity.Fill(row)
	return row
}
