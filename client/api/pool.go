package api

import "time"

// PoolList asks for the pool's entities, who holds them, and the requests. It fails
// with ErrNotReady if the pool is not known and there is nothing to show.
type PoolList struct{}

func (PoolList) answeredBy(*PoolListAnswer) {}

// A PoolListAnswer is the whole pool.
type PoolListAnswer struct {
	Entities []Entity      `json:"entities"`
	Requests []PoolRequest `json:"requests"` // In each domain, in the order of its queue.
	Hosts    []PoolHost    `json:"hosts"`
	Devices  []PoolDevice  `json:"devices"`
	Ports    []PoolPort    `json:"ports"`
	// Gaps are the domains whose part of the above is missing or out of date, the gravest first.
	Gaps []PoolGap `json:"gaps"`
	// Paused says why the manager decides nothing now.
	Paused string `json:"paused,omitempty"`
}

// An Entity is a part of a device that one host can hold.
type Entity struct {
	GUID   string `json:"guid"`
	Domain string `json:"domain,omitempty"`
	// Node is the name of the lender.
	Node       string `json:"node"`
	Device     string `json:"device"`
	DeviceGUID string `json:"device-guid"`
	Name       string `json:"name"`
	// Kind is ai, memory, storage or network, or empty if the device no longer says.
	Kind  string `json:"kind"`
	Size  uint64 `json:"size,omitempty"` // In bytes.
	Model string `json:"model,omitempty"`
	State string `json:"state"`
	// Host is the holder's name, or else its GUID.
	Host     string `json:"host,omitempty"`
	EntityID uint32 `json:"entity-id,omitempty"`
	Request  string `json:"request,omitempty"`
	// LocalDevice is what the holder sees.
	LocalDevice string `json:"local-device,omitempty"`
	// Reason says what holds the entity up, or else repeats Fault.
	Reason    string `json:"reason,omitempty"`
	Fault     string `json:"fault,omitempty"`
	Stale     bool   `json:"stale"`
	Simulated bool   `json:"simulated,omitempty"`
}

// Free reports whether the entity is sound, in contact, and held by nobody.
func (e Entity) Free() bool { return e.State == "free" && e.Fault == "" && !e.Stale }

// A PoolRequest says how far a host's demand is met.
type PoolRequest struct {
	ID     string `json:"id"`
	Domain string `json:"domain,omitempty"`
	Host   string `json:"host"`
	Kind   string `json:"kind"`
	Origin string `json:"origin"`
	State  string `json:"state"`
	Wanted uint32 `json:"wanted"`
	Active uint32 `json:"active"`
	// Expires is the end of its lease.
	Expires time.Time `json:"expires,omitzero"`
	Reason  string    `json:"reason,omitempty"`
	// Stale is true on a controller that has lost the domain.
	Stale bool `json:"stale,omitempty"`
}

// A PoolHost can hold entities.
type PoolHost struct {
	GUID   string `json:"guid"`
	Domain string `json:"domain,omitempty"`
	Name   string `json:"name"`
	Stale  bool   `json:"stale"`
}

// A PoolDevice is what entities are carved from.
type PoolDevice struct {
	GUID    string `json:"guid"`
	Domain  string `json:"domain,omitempty"`
	Name    string `json:"name"`
	Stale   bool   `json:"stale"`
	Node    string `json:"node"`
	Backend string `json:"backend"`
	Fault   string `json:"fault,omitempty"`
}

// A PoolPort carries the pool's traffic.
type PoolPort struct {
	Node    string `json:"node"`
	Name    string `json:"name"`
	Address string `json:"address,omitempty"`
	// Reason says why it has no address.
	Reason string `json:"reason,omitempty"`
}

// A PoolGap is a domain whose pool is not whole and current.
type PoolGap struct {
	Domain string `json:"domain,omitempty"`
	// Kind is scanning, partial, paused, silent or unknown.
	Kind   string `json:"kind"`
	Reason string `json:"reason"`
	// Summary says in words what is not known.
	Summary string `json:"summary"`
}

// PoolAudit asks a collector who was given what, when and why.
type PoolAudit struct {
	ID string `param:"id" help:"only the entries of the request with this {ID}"`
}

func (PoolAudit) answeredBy(*PoolAuditAnswer) {}

// A PoolAuditAnswer is the ledger's trail, the oldest entry first.
type PoolAuditAnswer struct {
	Entries []AuditEntry `json:"entries"`
	// Paused says why the trail is as the collector last knew it.
	Paused string `json:"paused,omitempty"`
}

// An AuditEntry is one step of the pool's manager.
type AuditEntry struct {
	Sequence uint32    `json:"sequence"`
	Time     time.Time `json:"time"`
	User     string    `json:"user,omitempty"`
	Action   string    `json:"action"`
	Request  string    `json:"request,omitempty"`
	Entity   string    `json:"entity,omitempty"`
	Host     string    `json:"host,omitempty"`
	Detail   string    `json:"detail,omitempty"`
}
