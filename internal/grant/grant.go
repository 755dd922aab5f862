// Package grant is what the pool's manager and its agents agree on: the orders
// that go down, the status that comes back, and the Keeper that turns one into
// the other.
//
// Orders may be lost, repeated, delayed and reordered. A status may be old, but
// what it says of a generation that has ended stays true for ever.
package grant

import "github.com/rackvane/rackvane/internal/text"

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
	// Place is filled in by a device's agent, which must find the hardware
	// again even if it is no longer enumerated.
	Place Place `json:"place,omitzero"`
}

// A Place names an entity as its agent's settings and back end do.
type Place struct {
	Device string `json:"device"`
	Name   string `json:"name"`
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
	Unconfirmed              // A host restarted, and waits to be told again.
	Clearing                 // The release is stored, and the hardware is being told.
)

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
	return s.Ended(generation) || (s.Generation == generation && s.Phase == Clearing)
}
