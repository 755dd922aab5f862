// Package backend is the hardware beneath the pool: the device side, which
// carves a resource device into entities and grants them, and the host side,
// which makes a granted entity appear as a local device.
//
// Every call is idempotent, also after a crash half-way and after a reboot. The
// caller stores its intent, then calls, and repeats the call after an error or
// a restart. Calls may run concurrently, except those for one entity.
package backend

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"

	"github.com/rackvane/rackvane"
)

var (
	// ErrRefused means that the hardware does not know this host and token.
	ErrRefused = errors.New("the device refused this host or its token")
	// ErrHeld means that an earlier grant of the entity has not been revoked.
	ErrHeld = errors.New("the entity is held by another grant")
)

// A Device is the device side of one entry of pool.devices.
type Device interface {
	// Enumerate carves the entities if need be, and reports them with their
	// health. An error means that the whole device has failed.
	Enumerate(ctx context.Context) (Inventory, error)
	// Grant admits g's host and token to the entity. The handle is what the
	// host needs to attach; it is opaque, printable and no secret. It may
	// differ after a reboot, or with another token or address.
	Grant(ctx context.Context, g Grant) (handle string, err error)
	// Revoke withdraws g, then resets and wipes the entity. It leaves alone an
	// entity that g never got, and wipes none that no host could reach. It needs
	// neither the token nor the address.
	Revoke(ctx context.Context, g Grant) error
}

// A Host is the host side of every back end.
type Host interface {
	// Attach creates the local device and returns its name, such as /dev/nvme1n1.
	Attach(ctx context.Context, a Attachment) (local string, err error)
	// Detach deletes the local device, if a has one. It needs no token.
	Detach(ctx context.Context, a Attachment) error
}

// An Inventory describes a device.
type Inventory struct {
	// SameMachine says that only hosts with the device's MachineID can attach.
	SameMachine bool
	// CutsOff says that Revoke ends the access of a host that never detached.
	CutsOff   bool
	Simulated bool
	Entities  []Entity
}

// An Entity is a functional entity.
type Entity struct {
	Name  string // stable, and unique in its device
	Kind  string // ai, memory, storage or network
	Size  uint64 // bytes, or 0
	Model string
	Fault string // why it cannot be used; empty while it is healthy
	Busy  string // what uses it outside the pool, if anything does

	// Identity says what the entity is, whatever it and its device are called.
	// It is empty while the hardware cannot be found.
	Identity string
	// Unique says that the identity is the same on any machine, and no other's.
	Unique bool
}

// A Grant gives one entity to one host. GUID and Generation identify it.
type Grant struct {
	Entity     string // the Entity's Name
	GUID       string
	Generation uint64
	Host       string     // the host's permission identity
	Token      string     // secret
	Address    netip.Addr // assigned to the device's pool port, if any

	// Identity is the manager's word that a host has had this grant, on the
	// entity of that identity. It stands in for a claim that has been lost.
	Identity string
	// Replaced says that the granted hardware is gone, and that what now has
	// its name must not be wiped.
	Replaced bool
}

// An Attachment is a Grant as its host sees it.
type Attachment struct {
	GUID       string
	Generation uint64
	Host       string // this host's own permission identity
	Token      string // secret
	Handle     string // from Device.Grant; not trusted
}

// Env is what back ends take from their agent.
type Env struct {
	// Agent is the agent's GUID.
	Agent string
	// StateDir outlives reboots. The simulated back end does not use it.
	StateDir string
	// Devices are all that the agent's settings list.
	Devices []rackvane.PoolDevice
	// Fabric holds simulated hardware. Nil selects the one of this process.
	Fabric *Fabric
	// Books are nil for an agent that measures nothing.
	Books *Books
	Log   *slog.Logger
}

func (g Grant) id() string      { return digest(g.GUID, g.Generation) }
func (a Attachment) id() string { return digest(a.GUID, a.Generation) }

// A holder is a grant and its host.
func (g Grant) holder() string      { return digest(g.id(), g.Host) }
func (a Attachment) holder() string { return digest(a.id(), a.Host) }

// A seal proves who was granted what, without giving the token away.
func (g Grant) seal() string      { return digest(g.id(), g.Host, g.Token) }
func (a Attachment) seal() string { return digest(a.id(), a.Host, a.Token) }

// digest returns 32 hex digits that depend on every part.
func digest(parts ...any) string {
	h := sha256.New()
	for _, part := range parts {
		_, _ = fmt.Fprintf(h, "%#v,", part)
	}
	return hex.EncodeToString(h.Sum(nil)[:16])
}
