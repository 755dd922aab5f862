// Package grant is what the pool's manager and its agents agree on: the orders
// that go down, the status that comes back, and the Keeper that turns one into
// the other.
//
// Orders may be lost, repeated, delayed and reordered. A status may be old, but
// what it says of a generation that has ended stays true for ever.
package grant

import (
	"cmp"

	"github.com/rackvane/rackvane/internal/text"
)

// A Side is an agent's part in a grant.
type Side uint8

// The sides of a grant.
const (
	Device Side = iota + 1
	Host
)

// A Key names one side of one entity.
type Key struct {
	Side   Side   `json:"side"`
	Entity string `json:"entity"`
}

// An Order tells one side to begin or to end a grant, which Generation and Host
// identify.
type Order struct {
	Key
	Generation uint64 `json:"generation"`
	Host       string `json:"host"`
	Release    bool   `json:"release,omitempty"`

	Token    Token  `json:"token,omitempty"`
	EntityID uint32 `json:"entity-id,omitempty"`
	Request  string `json:"request,omitempty"`
	Handle   string `json:"handle,omitempty"` // For a host.

	// Identity is for a device. It says that a host has had this generation, on
	// the hardware of that identity, even if the device has no record of it.
	Identity string `json:"identity,omitempty"`
	// Former makes a release revoke an earlier grant in place of this one: one
	// made on the same hardware under another GUID. Without an Identity that
	// hardware has been replaced, and nothing is wiped.
	Former Ref `json:"former,omitzero"`

	// Place is filled in by a device's agent, which must find the hardware
	// again even if it is no longer enumerated.
	Place Place `json:"place,omitzero"`
}

// A Ref names one grant of an entity.
type Ref struct {
	Entity     string `json:"entity"`
	Generation uint64 `json:"generation"`
}

// Subject returns the grant that the order has the hardware begin or end.
func (o Order) Subject() Ref {
	return cmp.Or(o.Former, Ref{Entity: o.Entity, Generation: o.Generation})
}

// A Place is an entity as its agent's settings and back end described it.
type Place struct {
	Device   string `json:"device"`
	Name     string `json:"name"`
	Kind     string `json:"kind,omitempty"`
	Identity string `json:"identity,omitempty"`
	Unique   bool   `json:"unique,omitempty"`
}

// A Token is a permission token. It does not print.
type Token string

func (Token) String() string { return "(secret)" }

// Digest identifies a token without giving it away.
func (t Token) Digest() string {
	if t == "" {
		return ""
	}
	return text.Digest(string(t))
}

// A Phase says how far one side has carried out its latest order.
type Phase uint8

// The phases of one side.
const (
	Clear       Phase = iota // Nothing is held, and Generation has ended.
	Applying                 // The order is stored, and the hardware is being told.
	Held                     // The hardware has done it.
	Unconfirmed              // The agent restarted, and waits to be told again.
	Clearing                 // The release is stored, and the hardware is being told.
	Suspended                // A device restarted while Clearing, and waits to be told again.
)

// Live reports whether a side in this phase has a grant that it has not been told to end.
func (p Phase) Live() bool { return p == Applying || p == Held || p == Unconfirmed }

// A Status is what one side says of one entity. The zero value is that of an
// entity never granted.
type Status struct {
	Phase       Phase
	Generation  uint64
	Host        string
	TokenDigest string
	EntityID    uint32
	Request     string
	Handle      string
	LocalDevice string
	Err         string
}

// Ended reports whether this side is done with a generation, for good.
func (s Status) Ended(generation uint64) bool {
	return s.Generation > generation || (s.Generation == generation && s.Phase == Clear)
}

// Ending reports whether this side has been told to end a generation.
func (s Status) Ending(generation uint64) bool {
	return s.Generation > generation || (s.Generation == generation && !s.Phase.Live())
}

// AwaitsRelease reports whether this side needs an order to end a generation.
func (s Status) AwaitsRelease(generation uint64) bool {
	return !s.Ending(generation) || (s.Generation == generation && s.Phase == Suspended)
}
