package lldp

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rackvane/rackvane/internal/domain/compute"
)

const (
	// settleDelay is how long lldpd may take to notice a change of the links, or
	// to register a new watcher. Everything is read again after it.
	settleDelay = 2 * time.Second
	// reconnectDelay separates attempts to reach lldpd.
	reconnectDelay = time.Second
)

// An lldpdBackend advertises and learns through a running lldpd.
type lldpdBackend struct {
	config Config
	cli    lldpcli
	signals
	// offered is raised when the capacity leaves the dead band.
	offered signal
	// readings and writings limit how often lldpcli runs.
	readings, writings credit

	mu         sync.Mutex
	capacity   *compute.Capacity
	advertised *compute.Capacity // nil while lldpd may lack it on some port
	status     Status
	ports      []PortStatus
	neighbors  map[lldpdKey]*Neighbor
	invalid    map[int]uint64 // compute TLVs, by port
	numbers    numbering
}

type lldpdKey struct {
	port int
	neighborKey
}

func newLLDPDBackend(config Config, s signals) *lldpdBackend {
	return &lldpdBackend{
		config: config, cli: lldpcli(config.Socket), signals: s, offered: newSignal(),
		status: Status{Mode: LLDPD, Chassis: config.chassisID()}, invalid: map[int]uint64{},
	}
}

func (d *lldpdBackend) Advertise(c compute.Capacity) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.capacity = &c
	if d.advertised == nil || d.config.DeadBand.Exceeded(*d.advertised, c) {
		d.offered.raise()
	}
}

func (d *lldpdBackend) Status() Status {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.status
}

func (d *lldpdBackend) Ports() []PortStatus {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.ports
}

func (d *lldpdBackend) Neighbors() []*Neighbor {
	d.mu.Lock()
	defer d.mu.Unlock()
	return inOrder(d.neighbors)
}

// Run follows lldpd through its restarts, and withdraws the TLV when ctx ends.
func (d *lldpdBackend) Run(ctx context.Context) error {
	linksChanged := newSignal()
	stop, err := watchLinks(linksChanged)
	if err != nil {
		return err
	}
	defer stop()
	if err := d.config.storeCustomTLV(); err != nil {
		d.config.Log.Warn("after a kill, only the TLV that the settings then name can be withdrawn from lldpd", "error", err)
	}

	for ctx.Err() == nil {
		if err := d.follow(ctx, linksChanged); ctx.Err() == nil {
			d.lose(err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(reconnectDelay):
		}
	}

	if err := d.config.customTLV().withdraw(context.WithoutCancel(ctx)); err != nil {
		d.config.Log.Warn("lldpd may still advertise this node's last capacity", "error", err)
		return nil
	}
	_ = d.config.forgetCustomTLV() // At worst it is withdrawn again.
	return nil
}

// Write lets a signal stand for a program's output, when only its timing matters.
func (s signal) Write(p []byte) (int, error) {
	s.raise()
	return len(p), nil
}

// follow keeps in step with one run of lldpd.
func (d *lldpdBackend) follow(ctx context.Context, linksChanged signal) error {
	if err := d.readAll(ctx); err != nil {
		return err
	}

	// A report from lldpcli only says that it is time to read again.
	heard, ended := newSignal(), make(chan struct{})
	ctx, cancel := context.WithCancel(ctx)
	watch := d.cli.command(ctx, "watch")
	watch.Stdout = heard
	go func() { defer close(ended); _ = watch.Run() }()
	defer func() { cancel(); <-ended }()

	resync, read, write := time.NewTimer(settleDelay), time.NewTimer(never), time.NewTimer(never)
	for settling := false; ; {
		var err error
		select {
		case <-ended:
			return errors.New("lldpd has stopped")
		case <-linksChanged:
			if !settling { // or steady churn would put it off for ever
				settling = true
				resync.Reset(settleDelay)
			}
			heard.raise()
		case <-heard:
			read.Reset(time.Until(d.readings.available(readPeriod)))
		case <-d.offered:
			write.Reset(time.Until(d.writings.available(creditPeriod)))
		case <-read.C:
			d.readings.spend(time.Now(), readPeriod)
			err = d.readNeighbors(ctx)
		case <-write.C:
			err = d.write(ctx)
		case <-resync.C:
			settling = false
			resync.Reset(d.config.Interval)
			err = cmp.Or(d.offerAddresses(ctx), d.readAll(ctx))
		}
		if err != nil {
			return err
		}
	}
}

const (
	never = time.Duration(1<<63 - 1)
	// readPeriod separates readings of the neighbours while changes keep coming.
	readPeriod = 250 * time.Millisecond
)

// lose records that lldpd is out of reach. What it had learnt went with it. The
// ports stay, since they tell a collector the names of what neighbours still hear.
func (d *lldpdBackend) lose(err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.status.Problem == "" {
		d.config.Log.Warn("waiting for lldpd", "error", err)
	}
	d.status.Problem = err.Error()
	d.advertised, d.neighbors = nil, nil
	d.changed.raise()
}

// write gives lldpd the current capacity, which it sends at once.
func (d *lldpdBackend) write(ctx context.Context) error {
	d.mu.Lock()
	capacity, ports := d.capacity, d.ports
	d.advertised = capacity
	d.mu.Unlock()

	if capacity == nil || len(ports) == 0 {
		return nil
	}

	args := []string{"configure"}
	if len(d.config.Interfaces) > 0 {
		var names []string
		for _, p := range ports {
			names = append(names, p.Name)
		}
		args = append(args, "ports", strings.Join(names, ","))
	}

	field := capacity.Encode()
	d.writings.spend(time.Now(), creditPeriod)
	_, err := d.cli.run(ctx, slices.Concat(args, []string{"lldp", "custom-tlv", "replace"},
		tlvArguments(d.config.TLV), []string{"oui-info", commaHex(field[:])})...)
	return err
}

// offerAddresses has lldpd advertise each address at which the node may be managed.
func (d *lldpdBackend) offerAddresses(ctx context.Context) error {
	links, err := listLinks()
	if err != nil {
		return err
	}
	return d.cli.setManagementPattern(ctx, d.config.managementPattern(links))
}

// readAll reads lldpd's identity, ports and neighbours. It asks for a write if
// any port lacks the current capacity, which also sends drift within the dead band.
func (d *lldpdBackend) readAll(ctx context.Context) error {
	interfaces, err := d.cli.show(ctx, "interfaces", "details")
	if err != nil {
		return err
	}

	statistics, statisticsErr := d.cli.show(ctx, "statistics")
	links, linksErr := listLinks()
	if err := cmp.Or(statisticsErr, linksErr); err != nil {
		return err
	}

	counters := map[string]Counters{}
	for _, s := range statistics {
		counters[s.Name] = s.counters()
	}

	d.mu.Lock()
	d.ports, d.status.Problem = nil, ""
	for _, l := range links {
		i := slices.IndexFunc(interfaces, func(s shownInterface) bool { return s.Name == l.Name })
		if i < 0 || !d.config.Interfaces.Match(l.Name) {
			continue
		}

		own := interfaces[i].advertisement()
		d.adopt(&own)
		d.ports = append(d.ports, PortStatus{Port: l.Port, Counters: counters[l.Name], Own: own})
		if sent, _ := own.capacity(d.config.TLV); d.capacity != nil && (sent == nil || *sent != *d.capacity) {
			d.offered.raise()
		}
	}
	d.mu.Unlock()
	return d.readNeighbors(ctx)
}

// adopt takes lldpd's chassis ID, since the neighbours know the node by it.
func (d *lldpdBackend) adopt(own *Advertisement) {
	if own.Chassis.Octets != "" && own.Chassis != d.status.Chassis {
		d.status.Chassis = own.Chassis
		d.config.Log.Info("the node goes by lldpd's chassis ID", "chassis-id", own.ChassisText())
	}
}

func (d *lldpdBackend) readNeighbors(ctx context.Context) error {
	shown, showErr := d.cli.show(ctx, "neighbors", "details")
	links, linksErr := listLinks()
	if err := cmp.Or(showErr, linksErr); err != nil {
		return err
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	ports := slices.Clone(d.ports)
	neighbors := map[lldpdKey]*Neighbor{}
	for _, l := range links {
		for _, s := range shown {
			// lldpd takes a second to forget the neighbours of a port without carrier.
			if s.Name == l.Name && s.Via == "LLDP" && l.Up && d.config.Interfaces.Match(l.Name) {
				d.learn(neighbors, &l, s.advertisement())
			}
		}
		if i := slices.IndexFunc(ports, func(p PortStatus) bool { return p.Index == l.Index }); i >= 0 {
			ports[i].Port, ports[i].ComputeInvalid = l.Port, d.invalid[l.Index]
		}
	}

	d.ports, d.neighbors = ports, neighbors
	d.changed.raise()
	return nil
}

func (d *lldpdBackend) learn(neighbors map[lldpdKey]*Neighbor, l *link, a Advertisement) {
	if a.Chassis.Octets == "" || a.Port.Octets == "" {
		return
	}

	key := lldpdKey{l.Index, a.key()}
	known := d.neighbors[key]
	if known != nil && known.sameAs(&a) && known.LocalName == l.Name {
		neighbors[key] = known
		return
	}

	capacity, invalid := a.capacity(d.config.TLV)
	d.invalid[l.Index] += invalid
	n := &Neighbor{Advertisement: a, LocalIndex: l.Index, LocalName: l.Name, Capacity: capacity}
	if known != nil {
		n.Index = known.Index
	} else {
		n.Index = d.numbers.next()
	}
	neighbors[key] = n
}
