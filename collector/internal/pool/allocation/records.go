package allocation

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/yang"
)

// A Record is one entry of the ledger: a Demand, Grant, Wipe, Drain, Quota,
// Address or Event. Its JSON form is the stored format.
type Record interface {
	Key() string
}

// A Write puts a record in the ledger, or deletes it.
type Write struct {
	Record Record
	Delete bool
}

// A Demand is a request that the manager has taken.
type Demand struct {
	grant.Need
	Host     string            `json:"host"`
	HostName string            `json:"host-name"`
	Origin   yang.DemandOrigin `json:"origin"`
	Ticket   uint64            `json:"ticket"`
	// Met says that it once had all its entities, and now takes replacements singly.
	Met      bool      `json:"met,omitempty"`
	Returned int       `json:"returned,omitempty"`
	Expires  time.Time `json:"expires,omitzero"`
	Expired  bool      `json:"expired,omitempty"`
	Released bool      `json:"released,omitempty"`
}

// A Grant is the intent that a host hold an entity. A free entity has none.
type Grant struct {
	Entity     string      `json:"entity"`
	Demand     string      `json:"demand"`
	Generation uint64      `json:"generation"`
	EntityID   uint32      `json:"entity-id"`
	Token      grant.Token `json:"token,omitempty"`
	// State is reserved, active, releasing or quarantined.
	State yang.EntityState `json:"state"`
	// Returned says that an operator released this entity singly, and Forced
	// that the operator vouches for its host.
	Returned bool `json:"returned,omitempty"`
	Forced   bool `json:"forced,omitempty"`
	// Untried says that it has never been active, so that nobody has data on it.
	Untried bool `json:"untried,omitempty"`
	// Exported says that the device has admitted the host, so that a wipe is
	// owed even if the device forgets.
	Exported bool `json:"exported,omitempty"`
	// Handle is what the host was told, and lets one that has forgotten detach.
	Handle string `json:"handle,omitempty"`
	// Adopted says that it was found on an agent, and may be newer than the
	// rest of the ledger.
	Adopted bool `json:"adopted,omitempty"`
	Site    Site `json:"site,omitzero"`
}

// exportedIdentity is the Identity of the grant's orders to its device.
func (g *Grant) exportedIdentity() string {
	if !g.Exported {
		return ""
	}
	return g.Site.Identity
}

// live reports whether the grant counts towards its demand.
func (g *Grant) live() bool {
	return g != nil && (g.State == yang.EntityStateReserved || g.State == yang.EntityStateActive)
}

// A Wipe is owed for a grant that was freed by force while its hardware was missing.
type Wipe struct {
	Grant  grant.Ref `json:"grant"`
	Demand string    `json:"demand,omitempty"`
	Host   string    `json:"host"`
	Site   Site      `json:"site"`
	// Entity is the one under which the hardware has turned up, if it has, and
	// Generation the one whose release wipes it.
	Entity     string `json:"entity,omitempty"`
	Generation uint64 `json:"generation,omitempty"`
}

// A Drain keeps new grants off a device.
type Drain struct {
	Device string `json:"device"`
	// Evict says that the grants which the device had then were released.
	Evict bool `json:"evict,omitempty"`
}

// EveryHost names, in a quota, each host that has none of its own.
const EveryHost = "default"

// A Quota limits what a host holds of one kind.
type Quota struct {
	Host  string        `json:"host"`
	Kind  yang.PoolKind `json:"kind"`
	Limit int           `json:"limit"`
}

// An Address is that of a pool port.
type Address struct {
	Agent   string       `json:"agent"`
	Port    string       `json:"port"`
	Address netip.Prefix `json:"address"`
}

// An Event is an entry of the audit trail.
type Event struct {
	Sequence uint32    `json:"sequence"`
	Time     time.Time `json:"time"`
	User     string    `json:"user,omitempty"`
	Action   string    `json:"action"`
	Request  string    `json:"request,omitempty"`
	Entity   string    `json:"entity,omitempty"`
	Host     string    `json:"host,omitempty"`
	Detail   string    `json:"detail,omitempty"`
}

// Key implements Record.
func (d Demand) Key() string { return "demand/" + d.ID }

// Key implements Record.
func (g Grant) Key() string { return "grant/" + g.Entity }

// Key implements Record.
func (w Wipe) Key() string { return fmt.Sprintf("wipe/%s/%d", w.Grant.Entity, w.Grant.Generation) }

// Key implements Record.
func (d Drain) Key() string { return "drain/" + d.Device }

// Key implements Record.
func (q Quota) Key() string { return fmt.Sprintf("quota/%d/%s", q.Kind, q.Host) }

// Key implements Record.
func (a Address) Key() string { return "address/" + a.Agent + "/" + a.Port }

// Key implements Record.
func (e Event) Key() string { return fmt.Sprintf("audit/%010d", e.Sequence) }

var decoders = map[string]func([]byte) (Record, error){
	"demand": decode[Demand], "grant": decode[Grant], "wipe": decode[Wipe], "drain": decode[Drain],
	"quota": decode[Quota], "address": decode[Address], "audit": decode[Event],
}

// Decode reads a stored record.
func Decode(key string, value []byte) (Record, error) {
	prefix, _, _ := strings.Cut(key, "/")
	decoder := decoders[prefix]
	if decoder == nil {
		return nil, fmt.Errorf("record %q is of an unknown type", key)
	}
	record, err := decoder(value)
	if err != nil || record.Key() != key {
		return nil, fmt.Errorf("record %q is unreadable", key)
	}
	return record, nil
}

func decode[R Record](value []byte) (Record, error) {
	var record R
	err := json.Unmarshal(value, &record)
	return record, err
}
