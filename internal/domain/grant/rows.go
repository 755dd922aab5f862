package grant

import (
	"time"

	"github.com/rackvane/rackvane/yang"
)

// Row returns the order as a grant or a registration.
func (o Order) Row() yang.Row {
	if o.Side == Device {
		return &yang.PoolGrant{
			Guid: &o.Entity, Generation: &o.Generation, Host: &o.Host, Released: &o.Release,
			Token: yang.Optional(string(o.Token)), EntityId: yang.Optional(o.EntityID), Request: yang.Optional(o.Request),
			Identity: yang.Optional(o.Identity), FormerGuid: yang.Optional(o.Former.Entity), FormerGeneration: yang.Optional(o.Former.Generation),
		}
	}
	return &yang.PoolRegistration{
		Guid: &o.Entity, Generation: &o.Generation, Host: &o.Host, Released: &o.Release,
		Token: yang.Optional(string(o.Token)), EntityId: yang.Optional(o.EntityID), Request: yang.Optional(o.Request), Handle: yang.Optional(o.Handle),
	}
}

// An OrderRow is a grant or a registration.
type OrderRow interface {
	GetGuid() string
	GetGeneration() uint64
	GetHost() string
	GetReleased() bool
	GetToken() string
	GetEntityId() uint32
	GetRequest() string
}

// OrderOf is the inverse of Order.Row.
func OrderOf(row OrderRow) Order {
	o := Order{
		Key: Key{Side: Device, Entity: row.GetGuid()}, Generation: row.GetGeneration(), Host: row.GetHost(), Release: row.GetReleased(),
		Token: Token(row.GetToken()), EntityID: row.GetEntityId(), Request: row.GetRequest(),
	}

	switch row := row.(type) {
	case *yang.PoolRegistration:
		o.Side, o.Handle = Host, row.GetHandle()
	case *yang.PoolGrant:
		o.Identity = row.GetIdentity()
		o.Former = Ref{Entity: row.GetFormerGuid(), Generation: row.GetFormerGeneration()}
	}
	return o
}

var states = [...]yang.EntityState{
	Clear:       yang.EntityStateFree,
	Applying:    yang.EntityStateReserved,
	Held:        yang.EntityStateActive,
	Unconfirmed: yang.EntityStateUnconfirmed,
	Clearing:    yang.EntityStateReleasing,
	Suspended:   yang.EntityStateReleasing,
}

// phaseOf takes a state that it does not know for one that frees nothing.
func phaseOf(state yang.EntityState) Phase {
	for phase, s := range states {
		if s == state {
			return Phase(phase)
		}
	}
	return Applying
}

// Entity returns a device's status as a row that lacks only the entity's description.
func (s Status) Entity(guid string) *yang.PoolEntity {
	return &yang.PoolEntity{
		Guid: &guid, State: states[s.Phase], Generation: &s.Generation, EntityId: yang.Optional(s.EntityID),
		TokenDigest: yang.Optional(s.TokenDigest), Handle: yang.Optional(s.Handle), Reason: yang.Optional(s.Err),
		HostGuid: yang.Optional(s.Host), Request: yang.Optional(s.Request), Suspended: yang.Optional(s.Phase == Suspended),
	}
}

// Attachment returns a host's status as a row.
func (s Status) Attachment(guid string) *yang.PoolAttachment {
	return &yang.PoolAttachment{
		Guid: &guid, State: states[s.Phase], Generation: &s.Generation, EntityId: yang.Optional(s.EntityID),
		TokenDigest: yang.Optional(s.TokenDigest), Handle: yang.Optional(s.Handle), Reason: yang.Optional(s.Err), LocalDevice: yang.Optional(s.LocalDevice),
		Request: yang.Optional(s.Request),
	}
}

// A StatusRow is an entity or an attachment.
type StatusRow interface {
	GetState() yang.EntityState
	GetGeneration() uint64
	GetEntityId() uint32
	GetTokenDigest() string
	GetHandle() string
	GetLocalDevice() string
	GetReason() string
	GetRequest() string
}

// StatusOf is the inverse of Status.Entity and Status.Attachment.
func StatusOf(row StatusRow) Status {
	s := Status{
		Phase: phaseOf(row.GetState()), Generation: row.GetGeneration(), EntityID: row.GetEntityId(),
		TokenDigest: row.GetTokenDigest(), Handle: row.GetHandle(), LocalDevice: row.GetLocalDevice(), Err: row.GetReason(),
		Request: row.GetRequest(),
	}

	if entity, ok := row.(*yang.PoolEntity); ok {
		s.Host = entity.GetHostGuid()
		if entity.GetSuspended() {
			s.Phase = Suspended
		}
	}
	return s
}

// Row returns the need as a request for a host. Its count must have passed Check.
func (n Need) Row(host string) *yang.PoolRequest {
	return &yang.PoolRequest{
		Id: &n.ID, Host: &host, Kind: n.Kind, Count: new(uint32(n.Count)), MinSize: yang.Optional(n.MinSize), Model: yang.Optional(n.Model),
		Policy: n.Policy, Lease: yang.Optional(uint32(n.Lease / time.Second)), Repeat: yang.Optional(n.Repeat), Queue: yang.Optional(n.Queue),
		ReplaceOnFault: yang.Optional(n.ReplaceOnFault),
	}
}

// NeedOf is the inverse of Need.Row.
func NeedOf(row *yang.PoolRequest) Need {
	return Need{
		ID: row.GetId(), Kind: row.GetKind(), Count: int(row.GetCount()), MinSize: row.GetMinSize(), Model: row.GetModel(),
		Policy: row.GetPolicy(), Lease: time.Duration(row.GetLease()) * time.Second, Repeat: row.GetRepeat(), Queue: row.GetQueue(),
		ReplaceOnFault: row.GetReplaceOnFault(),
	}
}

// Drained is the one reason in an entity's row that tells of no trouble.
const Drained = "its device is drained"
