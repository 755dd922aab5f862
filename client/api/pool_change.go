package api

import "time"

// PoolAllocate requests entities for a host, all or none.
type PoolAllocate struct {
	// ID names the request, so that repeating it is safe.
	ID string
	// Host is the host's name or GUID.
	Host string
	// Kind is ai, memory, storage or network.
	Kind  string
	Count int
	// MinSize is the least size of each entity, in bytes.
	MinSize uint64
	Model   string
	// Policy is nearest, pack or spread. The default is the collector's.
	Policy string
	// Lease, in whole seconds, takes the entities back after so long.
	Lease time.Duration
	// Repeat queues again after each lease.
	Repeat bool
	// Queue waits in line, where the request would fail with ErrNoRoom.
	Queue bool
	// ReplaceOnFault lets a fault wipe and replace a memory or storage entity.
	ReplaceOnFault bool
}

// PoolRelease takes back and wipes the entities of a request.
type PoolRelease struct {
	ID string
	// Entities narrows the release to these GUIDs. Nil is the whole request; an empty
	// list is refused.
	Entities []string
	// Force vouches that the host has stopped using them, which ends a quarantine.
	Force bool
}

// PoolDrain keeps new grants off a device.
type PoolDrain struct {
	// Device is NAME, NODE/NAME or a GUID.
	Device string
	// Evict also takes back and wipes its entities, and meets their requests elsewhere.
	Evict bool
	// Undo puts the device back in use.
	Undo bool
}

// A PoolOutcome is where a change to the pool stands.
type PoolOutcome struct {
	Summary string       `json:"summary"`
	Request *PoolRequest `json:"request,omitempty"`
	// Entities are those that the request holds, or that are yet to be taken back.
	Entities []Entity `json:"entities"`
}

// A PoolBackup counts what a copy of the ledger holds.
type PoolBackup struct {
	File     string `json:"file"`
	Requests int    `json:"requests"`
	Grants   int    `json:"grants"`
	// Paused says why the ledger was copied as the collector last knew it.
	Paused string `json:"paused,omitempty"`
	// Kept is where a restore left the ledger that it replaced.
	Kept string `json:"kept,omitempty"`
}
