// Package wires simulates Ethernet ports, and cables that can be plugged and
// pulled. Agents send real, encoded LLDP frames over them.
package wires

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/netip"
	"slices"
	"sync"

	"github.com/rackvane/rackvane/internal/machine/hardware"
)

// A Fabric is a set of machines and the cables between them. The zero value is
// empty and ready. It is safe for concurrent use, and starts no goroutine.
type Fabric struct {
	mu       sync.RWMutex
	machines map[string]*Machine
}

// An End names one end of a cable.
type End struct{ Machine, Port string }

// A Machine is the ports of one node. It is a hardware.Network, for one agent at a time.
type Machine struct {
	fabric     *Fabric
	name       string
	ports      []*port // the index of ports[i] is i+1
	management []hardware.Address
	receiver   hardware.Receiver // nil while no agent runs
	muted      bool
}

type port struct {
	hardware.Port
	machine *Machine
	peer    *port
}

// Machine returns the machine of the given name, which it adds if need be.
func (f *Fabric) Machine(name string) *Machine {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.machine(name)
}

func (f *Fabric) machine(name string) *Machine {
	if f.machines == nil {
		f.machines = map[string]*Machine{}
	}
	if f.machines[name] == nil {
		f.machines[name] = &Machine{fabric: f, name: name}
	}
	return f.machines[name]
}

// Plug joins two ports, adding them if need be. It first pulls any cable in either.
func (f *Fabric) Plug(a, b End) {
	f.mu.Lock()
	defer f.mu.Unlock()
	p, q := f.port(a), f.port(b)
	p.pull()
	q.pull()
	p.setPeer(q)
	q.setPeer(p)
}

// Pull removes the cable from a port, so that both its ends lose carrier.
func (f *Fabric) Pull(end End) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.port(end).pull()
}

func (f *Fabric) port(end End) *port {
	m := f.machine(end.Machine)
	if i := slices.IndexFunc(m.ports, func(p *port) bool { return p.Name == end.Port }); i >= 0 {
		return m.ports[i]
	}
	digest := sha256.Sum256([]byte(end.Machine + "\x00" + end.Port))
	digest[0] = 0x02 // locally administered
	p := &port{machine: m, Port: hardware.Port{Index: len(m.ports) + 1, Name: end.Port, MAC: [6]byte(digest[:])}}
	m.ports = append(m.ports, p)
	m.announce()
	return p
}

func (p *port) pull() {
	if peer := p.peer; peer != nil {
		p.setPeer(nil)
		peer.setPeer(nil)
	}
}

func (p *port) setPeer(peer *port) {
	p.peer, p.Up = peer, peer != nil
	p.CarrierChanges++
	p.machine.announce()
}

func (m *Machine) announce() {
	if m.receiver == nil {
		return
	}
	ports := make([]hardware.Port, len(m.ports))
	for i, p := range m.ports {
		ports[i] = p.Port
		ports[i].Management = m.management
	}
	m.receiver.SetPorts(ports)
}

// SetManagement gives the machine an address to advertise.
func (m *Machine) SetManagement(address netip.Addr) {
	m.fabric.mu.Lock()
	defer m.fabric.mu.Unlock()
	m.management = []hardware.Address{{IP: address}}
	m.announce()
}

// Mute makes the machine's frames vanish, while its ports keep carrier. An agent
// that is stopped meanwhile looks as if it had been killed.
func (m *Machine) Mute(muted bool) {
	m.fabric.mu.Lock()
	defer m.fabric.mu.Unlock()
	m.muted = muted
}

// Run implements hardware.Network.
func (m *Machine) Run(ctx context.Context, r hardware.Receiver) error {
	m.attach(r)
	defer m.attach(nil)
	<-ctx.Done()
	return nil
}

func (m *Machine) attach(r hardware.Receiver) {
	m.fabric.mu.Lock()
	defer m.fabric.mu.Unlock()
	m.receiver = r
	m.announce()
}

// Send implements hardware.Network. The frame has arrived when it returns.
func (m *Machine) Send(index int, frame []byte) error {
	m.fabric.mu.RLock()
	defer m.fabric.mu.RUnlock()
	if index < 1 || index > len(m.ports) || !m.ports[index-1].Up {
		return fmt.Errorf("port %d of %s has no carrier", index, m.name)
	}
	if peer := m.ports[index-1].peer; !m.muted && peer.machine.receiver != nil {
		peer.machine.receiver.Receive(peer.Index, frame)
	}
	return nil
}
