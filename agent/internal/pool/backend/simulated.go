package backend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"
)

// A Fabric is simulated hardware. Like the real thing it outlives the agents
// that drive it: a device opened again finds its grants. The zero value is empty.
//
// A host in another process cannot see the Fabric. It checks its identity and
// token against the seal in the handle, and so cannot tell a revoked grant.
type Fabric struct {
	mu      sync.Mutex
	devices map[string]*simulatedDevice
}

// processFabric serves the agents whose Env names no other.
var processFabric = new(Fabric)

func (e Env) fabric() *Fabric { return cmp.Or(e.Fabric, processFabric) }

type simulatedDevice struct {
	fabric *Fabric
	key    string
	config DeviceConfig
	slots  map[string]*slot // by entity
}

type slot struct {
	grant, seal string
	channels    map[channel]bool
}

// A channel is a host's open connection to an entity.
type channel struct{ host, grant string }

func (f *Fabric) plug(agent string, c DeviceConfig) *simulatedDevice {
	f.mu.Lock()
	defer f.mu.Unlock()
	d := f.device(agent, c.Name)
	d.config = c
	return d
}

func (f *Fabric) device(agent, name string) *simulatedDevice {
	key := digest(agent, name)
	if f.devices == nil {
		f.devices = map[string]*simulatedDevice{}
	}
	if f.devices[key] == nil {
		f.devices[key] = &simulatedDevice{fabric: f, key: key, slots: map[string]*slot{}}
	}
	return f.devices[key]
}

func (d *simulatedDevice) slot(entity string) *slot {
	if d.slots[entity] == nil {
		d.slots[entity] = &slot{channels: map[channel]bool{}}
	}
	return d.slots[entity]
}

func (d *simulatedDevice) Enumerate(context.Context) (Inventory, error) {
	d.fabric.mu.Lock()
	defer d.fabric.mu.Unlock()
	faults, err := d.faults()
	if err != nil {
		return Inventory{}, err
	}
	entities := d.config.numbered()
	for i := range entities {
		entities[i].Fault = faults[entities[i].Name]
	}
	return Inventory{CutsOff: !d.config.NoCutOff, Simulated: true, Entities: entities}, nil
}

// faults reads the fault file, whose lines are an entity's name, or "*" for the
// device, and a reason.
func (d *simulatedDevice) faults() (map[string]string, error) {
	faults := map[string]string{}
	if d.config.FaultFile != "" {
		content, err := os.ReadFile(d.config.FaultFile)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for line := range strings.Lines(strings.TrimPrefix(string(content), "\ufeff")) {
			if words := strings.Fields(line); len(words) > 0 {
				faults[words[0]] = cmp.Or(strings.Join(words[1:], " "), "simulated fault")
			}
		}
	}

	if reason := faults["*"]; reason != "" {
		return nil, errors.New(reason)
	}
	return faults, nil
}

func (d *simulatedDevice) Grant(_ context.Context, g Grant) (string, error) {
	d.fabric.mu.Lock()
	defer d.fabric.mu.Unlock()

	if _, err := d.config.number(g.Entity); err != nil {
		return "", err
	}

	faults, err := d.faults()
	if err != nil {
		return "", err
	}
	if reason := faults[g.Entity]; reason != "" {
		return "", errors.New(reason)
	}

	s, id := d.slot(g.Entity), g.id()
	if s.grant != "" && s.grant != id {
		return "", ErrHeld
	}
	s.grant, s.seal = id, g.seal()
	return fmt.Sprintf("simulated %s %s %s", d.key, g.Entity, s.seal), nil
}

func (d *simulatedDevice) Revoke(_ context.Context, g Grant) error {
	d.fabric.mu.Lock()
	defer d.fabric.mu.Unlock()
	if s := d.slot(g.Entity); s.grant == g.id() {
		s.grant, s.seal = "", ""
		if !d.config.NoCutOff {
			clear(s.channels)
		}
	}
	return nil
}

type simulatedHost struct{ fabric *Fabric }

func (h simulatedHost) Attach(_ context.Context, a Attachment) (string, error) {
	h.fabric.mu.Lock()
	defer h.fabric.mu.Unlock()

	s, ok := h.find(a)
	if !ok {
		return "", malformed(a)
	}
	if s.seal != a.seal() {
		return "", ErrRefused
	}

	id := a.id()
	s.channels[channel{a.Host, id}] = true
	return "simulated-" + id[:8], nil
}

func (h simulatedHost) Detach(_ context.Context, a Attachment) error {
	h.fabric.mu.Lock()
	defer h.fabric.mu.Unlock()
	if s, ok := h.find(a); ok {
		delete(s.channels, channel{a.Host, a.id()})
	}
	return nil
}

// find returns the handle's entity, or a stand-in for one in another process.
func (h simulatedHost) find(a Attachment) (*slot, bool) {
	words := strings.Fields(a.Handle)
	if len(words) != 3 {
		return nil, false
	}
	if d := h.fabric.devices[words[0]]; d != nil {
		return d.slots[words[1]], d.slots[words[1]] != nil
	}
	return &slot{seal: words[2], channels: map[channel]bool{}}, true
}
