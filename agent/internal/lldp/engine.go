package lldp

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/machine/hardware"
)

// An engine is an LLDP agent for all the ports of a network.
type engine struct {
	config  Config
	network hardware.Network
	signals
	replan signal // wakes Run

	mu       sync.Mutex
	capacity *compute.Capacity // nil until the first Advertise
	ports    map[int]*port
	numbers  numbering
	wake     time.Time // when Run next acts by itself; zero for never
}

type port struct {
	hardware.Port
	Counters
	neighbors tables
	schedule  schedule
	// advertised is the capacity in the last frame, and knownAs its port ID.
	advertised compute.Capacity
	knownAs    ID
}

func newEngine(config Config, network hardware.Network, s signals) *engine {
	return &engine{config: config, network: network, signals: s, replan: newSignal(), ports: map[int]*port{}}
}

func (e *engine) Status() Status { return Status{Mode: Native, Chassis: e.config.chassisID()} }

// Run speaks until ctx ends, and then sends each port's shutdown frame.
func (e *engine) Run(ctx context.Context) error {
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
			e.send(e.shutdownFrames())
			stopNetwork()
			return <-stopped
		case <-e.replan:
		case <-timer.C:
		}

		frames, wake := e.step(time.Now())
		e.send(frames)
		timer.Stop()
		if !wake.IsZero() {
			timer.Reset(time.Until(wake))
		}
	}
}

func (e *engine) Advertise(c compute.Capacity) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, p := range e.ports {
		if e.capacity == nil || e.config.DeadBand.Exceeded(p.advertised, c) {
			p.schedule.sendNow(time.Now())
			e.replan.raise()
		}
	}
	e.capacity = &c
}

func (e *engine) Neighbors() []*Neighbor {
	e.mu.Lock()
	defer e.mu.Unlock()
	var neighbors []*Neighbor
	for _, p := range e.ports {
		neighbors = p.neighbors.appendNeighbors(neighbors)
	}
	slices.SortFunc(neighbors, byIndex)
	return neighbors
}

func (e *engine) Ports() []PortStatus {
	e.mu.Lock()
	defer e.mu.Unlock()
	ports := make([]PortStatus, 0, len(e.ports))
	for _, p := range e.ports {
		ports = append(ports, PortStatus{Port: p.Port, Counters: p.Counters, Own: e.advertisement(p)})
	}
	slices.SortFunc(ports, func(a, b PortStatus) int { return cmp.Compare(a.Index, b.Index) })
	return ports
}

// SetPorts implements hardware.Receiver.
func (e *engine) SetPorts(list []hardware.Port) {
	e.mu.Lock()
	defer e.mu.Unlock()

	ports := make(map[int]*port, len(list))
	changed := len(list) != len(e.ports)
	for _, is := range list {
		p := e.ports[is.Index]
		if p == nil {
			p = new(port)
		}
		ports[is.Index] = p
		if !reflect.DeepEqual(p.Port, is) {
			p.update(is, time.Now())
			changed = true
		}
	}

	e.ports = ports
	if changed {
		e.replan.raise()
		e.changed.raise()
	}
}

func (p *port) update(is hardware.Port, now time.Time) {
	// After any loss of carrier the cable may lead somewhere else.
	if was := p.Port; was.Up != is.Up || was.CarrierChanges != is.CarrierChanges {
		p.Deletes += uint64(p.neighbors.len())
		p.neighbors = tables{}
		p.schedule.fast = fastFrames
	}

	for _, e := range p.neighbors.all() {
		if e.LocalName != is.Name {
			renamed := *e.Neighbor
			renamed.LocalName = is.Name
			e.Neighbor = &renamed
		}
	}

	p.Port = is
	p.schedule.sendNow(now)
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
func (e *engine) step(now time.Time) ([]outgoing, time.Time) {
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
			// Neighbours would keep a renamed port twice, until the TTL of its old name.
			if p.knownAs != portID(p.Port) {
				frames = e.appendShutdown(frames, p)
			}
			frames, p.knownAs = append(frames, outgoing{port: p, from: p.Port, Advertisement: e.advertisement(p)}), portID(p.Port)
			p.schedule.sent(now, e.config.Interval)
			if e.capacity != nil {
				p.advertised = *e.capacity
			}
		}

		e.wake = earliest(e.wake, earliest(expiry, p.schedule.due()))
	}
	return frames, e.wake
}

func (e *engine) shutdownFrames() []outgoing {
	e.mu.Lock()
	defer e.mu.Unlock()
	var frames []outgoing
	for _, p := range e.ports {
		frames = e.appendShutdown(frames, p)
	}
	return frames
}

// appendShutdown adds the shutdown frame that withdraws what a port last sent.
func (e *engine) appendShutdown(frames []outgoing, p *port) []outgoing {
	if !p.Up || p.knownAs == (ID{}) {
		return frames
	}
	return append(frames, outgoing{port: p, from: p.Port, Advertisement: Advertisement{Chassis: e.config.chassisID(), Port: p.knownAs}})
}

func (e *engine) send(frames []outgoing) {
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

func (e *engine) advertisement(p *port) Advertisement {
	a := e.config.advertisement(p.Port)
	if e.capacity != nil {
		field := e.capacity.Encode()
		a.Org = []OrgTLV{{e.config.TLV, string(field[:])}}
	}
	return a
}
