package lldp

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/rackvane/rackvane/internal/compute"
	"github.com/rackvane/rackvane/internal/hardware"
	"github.com/rackvane/rackvane/internal/lldpid"
)

// DefaultMaxNeighbors bounds the neighbours of one port.
const DefaultMaxNeighbors = 1024

// Config says what a node advertises, and how often.
type Config struct {
	Chassis                       [6]byte
	SystemName, SystemDescription string
	// Management, if valid, is advertised in place of each port's own choice.
	Management netip.Addr
	TLV        compute.TLV
	DeadBand   compute.DeadBand
	Interval   time.Duration
	// Hold is the number of intervals for which neighbours keep a frame.
	Hold int
	// MaxNeighbors applies to each port.
	MaxNeighbors int
	Log          *slog.Logger
}

// TTL returns the time to live that is advertised, in seconds.
func (c *Config) TTL() uint16 {
	return uint16(min(math.Ceil(c.Interval.Seconds()*float64(c.Hold))+1, math.MaxUint16))
}

// A signal wakes one waiter. Wake-ups that come faster than it looks coalesce.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// An Engine is an LLDP agent for all the ports of a network.
type Engine struct {
	config  Config
	network hardware.Network
	// replan wakes Run; changed and counted wake the owner.
	replan, changed, counted signal

	mu       sync.Mutex
	capacity *compute.Capacity // nil until the first Advertise
	ports    map[int]*port
	numbers  numbering
	wake     time.Time // when Run next acts by itself; zero for never
}

type port struct {
	PortStatus
	neighbors table
	schedule  schedule
	// advertised is the capacity in the last frame.
	advertised compute.Capacity
}

// NewEngine returns an engine that advertises no capacity yet.
func NewEngine(config Config, network hardware.Network) *Engine {
	return &Engine{
		config: config, network: network, ports: map[int]*port{},
		replan: newSignal(), changed: newSignal(), counted: newSignal(),
	}
}

// Changed delivers a value after the ports or the neighbours have changed.
func (e *Engine) Changed() <-chan struct{} { return e.changed }

// Counted delivers a value after a counter has moved.
func (e *Engine) Counted() <-chan struct{} { return e.counted }

// Run speaks until ctx ends, and then sends each port's shutdown frame.
func (e *Engine) Run(ctx context.Context) error {
	// The network outlives ctx by the shutdown frames.
	networkCtx, stopNetwork := context.WithCancel(context.WithoutCancel(ctx))
	defer stopNetwork()
	stopped := make(chan error, 1)
	go func() { stopped <- e.network.Run(networkCtx, e) }()

	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case err := <-stopped:
			return err
		case <-ctx.Done():
			e.send(e.farewells())
			stopNetwork()
			return <-stopped
		case <-e.replan:
		case <-timer.C:
		}
		frames, wake := e.step(time.Now())
		e.send(frames)
		if timer.Stop(); !wake.IsZero() {
			timer.Reset(time.Until(wake))
		}
	}
}

// Advertise sets the node's capacity. A change beyond the dead band is sent at
// once, and any other with the next periodic frame.
func (e *Engine) Advertise(c compute.Capacity) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, p := range e.ports {
		if e.capacity == nil || e.config.DeadBand.Exceeded(p.advertised, c) {
			p.schedule.hurry(time.Now())
			e.replan.raise()
		}
	}
	e.capacity = &c
}

// Neighbors returns the neighbours of all ports, by index.
func (e *Engine) Neighbors() []*Neighbor {
	e.mu.Lock()
	defer e.mu.Unlock()
	var neighbors []*Neighbor
	for _, p := range e.ports {
		for _, entry := range p.neighbors {
			neighbors = append(neighbors, entry.Neighbor)
		}
	}
	slices.SortFunc(neighbors, byIndex)
	return neighbors
}

// Ports returns the ports, by index.
func (e *Engine) Ports() []PortStatus {
	e.mu.Lock()
	defer e.mu.Unlock()
	ports := make([]PortStatus, 0, len(e.ports))
	for _, p := range e.ports {
		ports = append(ports, p.PortStatus)
	}
	slices.SortFunc(ports, func(a, b PortStatus) int { return cmp.Compare(a.Index, b.Index) })
	return ports
}

// SetPorts implements hardware.Receiver.
func (e *Engine) SetPorts(list []hardware.Port) {
	e.mu.Lock()
	defer e.mu.Unlock()
	ports := make(map[int]*port, len(list))
	changed := len(list) != len(e.ports)
	for _, is := range list {
		p := e.ports[is.Index]
		if p == nil {
			p = &port{neighbors: table{}}
		}
		if ports[is.Index] = p; p.Port != is {
			p.update(is, time.Now())
			changed = true
		}
	}
	if e.ports = ports; changed {
		e.replan.raise()
		e.changed.raise()
	}
}

func (p *port) update(is hardware.Port, now time.Time) {
	// After any loss of carrier the cable may lead somewhere else.
	if was := p.Port; was.Up != is.Up || was.CarrierChanges != is.CarrierChanges {
		p.Deletes += uint64(len(p.neighbors))
		clear(p.neighbors)
		p.schedule.fast = fastFrames
	}
	for _, e := range p.neighbors {
		if e.LocalName != is.Name {
			renamed := *e.Neighbor
			renamed.LocalName = is.Name
			e.Neighbor = &renamed
		}
	}
	p.Port = is
	p.schedule.hurry(now)
}

// Receive implements hardware.Receiver.
func (e *Engine) Receive(index int, frame []byte) {
	a, skipped, err := unmarshal(frame, e.config.TLV)
	if errors.Is(err, errNotLLDP) {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	p := e.ports[index]
	if p == nil || !p.Up {
		return
	}
	defer e.counted.raise()
	if err != nil {
		p.FramesInErrors++
		p.FramesDiscarded++
		return
	}
	p.FramesIn++
	p.TLVsDiscarded += skipped.discarded
	p.TLVsUnrecognized += skipped.unrecognized
	// A hairpin bridge port returns our own frames.
	if chassis, port := e.ids(p); a.Chassis != chassis || a.Port != port {
		e.learn(p, &a, time.Now())
	}
}

func (e *Engine) learn(p *port, a *Advertisement, now time.Time) {
	key := a.key()
	known := p.neighbors[key]
	switch {
	case a.TTL == 0:
		if known != nil {
			delete(p.neighbors, key)
			p.Deletes++
			e.changed.raise()
		}
		return
	case known == nil && len(p.neighbors) >= e.config.MaxNeighbors:
		if p.Drops == 0 {
			e.config.Log.Warn("a port has too many LLDP neighbours, so new ones are dropped; see lldp.max-neighbors", "port", p.Name)
		}
		p.Drops++
		p.FramesDiscarded++
		return
	case known == nil:
		known = &entry{Neighbor: &Neighbor{Index: e.numbers.next()}}
		p.neighbors[key] = known
		p.Inserts++
		p.schedule.startFast(now)
	}

	capacity, invalid := a.capacity(e.config.TLV)
	p.ComputeInvalid += invalid
	if !known.sameAs(a) {
		known.Neighbor = &Neighbor{
			Advertisement: *a, Index: known.Index, LocalIndex: p.Index, LocalName: p.Name,
			Capacity: capacity, Changed: now,
		}
		e.changed.raise()
	}
	known.expires = now.Add(time.Duration(a.TTL) * time.Second)
	if wake := earliest(e.wake, earliest(known.expires, p.schedule.due())); !wake.Equal(e.wake) {
		e.wake = wake
		e.replan.raise()
	}
}

// An outgoing frame is built under the lock and sent outside it, because a
// network in memory hands it straight to another engine.
type outgoing struct {
	port *port
	from hardware.Port
	Advertisement
}

// step ages the neighbours. It returns the frames that are due, and the time of
// the next step.
func (e *Engine) step(now time.Time) ([]outgoing, time.Time) {
	e.mu.Lock()
	defer e.mu.Unlock()
	var frames []outgoing
	e.wake = time.Time{}
	for _, p := range e.ports {
		if !p.Up {
			continue
		}
		aged, expiry := p.neighbors.age(now)
		if aged > 0 {
			p.Ageouts += aged
			p.Deletes += aged
			e.changed.raise()
		}
		if !p.schedule.due().After(now) {
			frames = append(frames, outgoing{p, p.Port, e.advertisement(p)})
			p.schedule.sent(now, e.config.Interval)
			if e.capacity != nil {
				p.advertised = *e.capacity
			}
		}
		e.wake = earliest(e.wake, earliest(expiry, p.schedule.due()))
	}
	return frames, e.wake
}

func (e *Engine) farewells() []outgoing {
	e.mu.Lock()
	defer e.mu.Unlock()
	var frames []outgoing
	for _, p := range e.ports {
		if p.Up {
			chassis, port := e.ids(p)
			frames = append(frames, outgoing{p, p.Port, Advertisement{Chassis: chassis, Port: port}})
		}
	}
	return frames
}

func (e *Engine) send(frames []outgoing) {
	for _, f := range frames {
		frame, err := f.Marshal(f.from.MAC)
		if err == nil {
			err = e.network.Send(f.from.Index, frame)
		}
		if err != nil {
			// The port has just gone down or is congested. The next frame repeats this one.
			e.config.Log.Debug("cannot send an LLDP frame", "port", f.from.Name, "error", err)
			continue
		}
		e.mu.Lock()
		f.port.FramesOut++
		e.mu.Unlock()
		e.counted.raise()
	}
}

func (e *Engine) ids(p *port) (chassis, port ID) {
	return ID{lldpid.ChassisMAC, string(e.config.Chassis[:])}, ID{lldpid.PortInterfaceName, p.Name}
}

func (e *Engine) advertisement(p *port) Advertisement {
	a := Advertisement{
		TTL:             e.config.TTL(),
		PortDescription: cmp.Or(p.Alias, p.Name),
		SystemName:      e.config.SystemName, SystemDescription: e.config.SystemDescription,
		Capabilities: CapabilityStation, EnabledCapabilities: CapabilityStation,
		Management: []ManagementAddress{e.config.ManagementOn(p.Port)},
	}
	a.Chassis, a.Port = e.ids(p)
	if e.capacity != nil {
		field := e.capacity.Encode()
		a.Org = []OrgTLV{{e.config.TLV, string(field[:])}}
	}
	return a
}

// ManagementOn returns the management address that is advertised on a port. A
// machine with no IP address gives its MAC, as the standard asks.
func (c *Config) ManagementOn(p hardware.Port) ManagementAddress {
	const unknown, ifIndex = 1, 2
	switch {
	case c.Management.IsValid() && c.Management != p.Management:
		return managementIP(c.Management, unknown, 0)
	case p.Management.IsValid():
		return managementIP(p.Management, ifIndex, p.ManagementIndex)
	}
	return ManagementAddress{lldpid.FamilyMAC, string(c.Chassis[:]), unknown, 0}
}

func managementIP(ip netip.Addr, numbering uint8, index int) ManagementAddress {
	m := ManagementAddress{lldpid.FamilyIPv6, string(ip.AsSlice()), numbering, uint32(index)}
	if ip.Is4() {
		m.Family = lldpid.FamilyIPv4
	}
	return m
}
