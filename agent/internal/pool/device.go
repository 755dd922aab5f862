package pool

import (
	"cmp"
	"context"
	"reflect"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/agent/internal/pool/backend"
	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// failuresForFault is how many checks of a device must fail in a row before its
// entities count as failed. That may have them replaced, so one time-out must not do.
const failuresForFault = 3

type device struct {
	backend.Device
	cfg        rackvane.PoolDevice
	enumerated chan struct{} // Closed after the first attempt.
}

// An entity is what a device last said of one.
type entity struct {
	backend.Entity
	guid   string
	place  grant.Place
	traits backend.Inventory // Without its entities.
	// unlisted says that the settings or the device no longer have it.
	unlisted bool
}

func (x *entity) missing() bool { return x.unlisted || x.Identity == "" }

// guidOf derives a GUID from the agent's, which is random, and a thing's names.
func (m *Member) guidOf(names ...string) string {
	guid := uuid.MustParse(m.guid)
	for _, name := range names {
		guid = uuid.NewSHA1(guid, []byte(name))
	}
	return guid.String()
}

// watch enumerates a device until ctx ends.
func (m *Member) watch(ctx context.Context, d *device) {
	enumerated := sync.OnceFunc(func() { close(d.enumerated) })
	ticker := time.NewTicker(m.cfg.Interval)
	defer ticker.Stop()

	var known backend.Inventory
	for failures, first := 0, true; ; first = false {
		inventory, err := d.Enumerate(ctx)
		switch {
		case ctx.Err() != nil:
			return
		case err != nil:
			failures++
			if failures == 1 {
				m.log.Warn("a pool device has failed", "device", d.cfg.Name, "error", err)
			}
			m.showDevice(d, known, tidy(err.Error()), failures >= failuresForFault)
		case first || failures > 0 || !reflect.DeepEqual(inventory, known):
			known, failures = inventory, 0
			m.showDevice(d, known, "", true)
		}

		enumerated()
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

// showDevice publishes a device and, if its state is certain, its entities.
func (m *Member) showDevice(d *device, inventory backend.Inventory, fault string, certain bool) {
	m.mu.Lock()
	defer m.mu.Unlock()

	name := d.cfg.Name
	m.store.Update(func(txn *mib.Txn) {
		txn.Put(&yang.PoolDevice{
			Guid: new(m.guidOf(name)), Name: &name, Node: &m.name, Backend: &d.cfg.Backend,
			Entities: new(uint32(len(inventory.Entities))), Simulated: &inventory.Simulated, Fault: yang.Optional(fault),
		})
		if !certain {
			return
		}

		listed, traits := map[string]bool{}, inventory
		traits.Entities = nil
		for _, e := range inventory.Entities {
			place := grant.Place{Device: name, Name: e.Name, Kind: e.Kind, Identity: e.Identity, Unique: e.Unique}
			x := &entity{Entity: e, guid: m.guidOf(name, e.Name), place: place, traits: traits}
			x.Fault = cmp.Or(fault, x.Fault)
			m.entities[x.guid], listed[x.guid] = x, true
			m.publish(txn, grant.Key{Side: grant.Device, Entity: x.guid})
		}

		m.dropUnlisted(txn, name, listed, fault)
	})
}

// dropUnlisted removes a device's entities that are gone. One that has been
// granted stays, as failed, so that the manager sees how its grant fares. A
// device with a fault may still have them all.
func (m *Member) dropUnlisted(txn *mib.Txn, device string, listed map[string]bool, deviceFault string) {
	for _, r := range m.stored {
		if r.Place.Device == device && !r.Cleared && m.entities[r.Entity] == nil {
			m.entities[r.Entity] = storedEntity(r)
		}
	}

	for guid, x := range m.entities {
		if x.place.Device != device || listed[guid] {
			continue
		}

		key := grant.Key{Side: grant.Device, Entity: guid}
		if _, granted := m.keeper.Record(key); !granted {
			delete(m.entities, guid)
			txn.Delete(&yang.PoolEntity{Guid: &guid})
			continue
		}

		x.Fault, x.unlisted = cmp.Or(deviceFault, "its device no longer lists it"), deviceFault == ""
		m.publish(txn, key)
	}
}

// showStranded publishes the grants of devices that have left the settings.
func (m *Member) showStranded(txn *mib.Txn) {
	for _, r := range m.stored {
		if r.Side == grant.Device && !r.Cleared && m.devices[r.Place.Device] == nil {
			x := storedEntity(r)
			x.Fault, x.unlisted = "its device is no longer in pool.devices", true
			m.entities[r.Entity] = x
			m.publish(txn, r.Key)
		}
	}
}

// storedEntity returns an entity as it was when it was granted.
func storedEntity(r grant.Record) *entity {
	p := r.Place
	return &entity{Entity: backend.Entity{Name: p.Name, Kind: p.Kind, Identity: p.Identity, Unique: p.Unique}, guid: r.Entity, place: p}
}

func (m *Member) entityRow(x *entity, status grant.Status) *yang.PoolEntity {
	row := status.Entity(x.guid)
	row.Name, row.Device, row.DeviceGuid, row.Node = new(tidy(x.Name)), new(x.place.Device), new(m.guidOf(x.place.Device)), &m.name
	row.Kind, _ = grant.ParseKind(x.Kind) // An entity of no known kind meets no request.
	row.Size, row.Model, row.Fault = yang.Optional(x.Size), yang.Optional(tidy(x.Model)), yang.Optional(tidy(x.Fault))
	row.Busy = yang.Optional(x.Busy)
	row.Simulated, row.SameMachine, row.CutsOff = new(x.traits.Simulated), new(x.traits.SameMachine), new(x.traits.CutsOff)

	place := x.place
	if x.missing() {
		record, _ := m.keeper.Record(grant.Key{Side: grant.Device, Entity: x.guid})
		place = record.Place
	}
	row.Identity, row.Unique, row.Missing = yang.Optional(place.Identity), yang.Optional(place.Unique), yang.Optional(x.missing())
	return row
}
