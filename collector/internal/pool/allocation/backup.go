package allocation

import (
	"cmp"
	"fmt"
	"net/netip"
	"time"

	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// RecordsOf is the inverse of Publish, and so reads a backup. The grants that it
// returns have no tokens, and get new ones.
func RecordsOf(s *mib.Snapshot) (records []Record, err error) {
	for row := range mib.All[*yang.PoolDemand](s) {
		request := mib.Get(s, &yang.PoolRequest{Id: row.Id})
		d := Demand{
			Need: grant.NeedOf(request), Host: row.GetHostGuid(), HostName: row.GetHost(), Origin: row.Origin, Ticket: row.GetTicket(),
			Met: row.GetActive() > 0 || row.State != yang.DemandStateWaiting, Returned: int(row.GetReturned()),
			Expired: row.State == yang.DemandStateExpired, Released: request == nil,
		}
		d.ID, d.Kind = row.GetId(), row.Kind
		if row.Expires != nil {
			d.Expires = time.Unix(int64(*row.Expires), 0)
		}
		records = append(records, d)
	}

	for row := range mib.All[*yang.PoolGrant](s) {
		release := mib.Get(s, &yang.PoolRelease{Request: row.Request, Entity: row.Guid})
		g := Grant{
			Entity: row.GetGuid(), Demand: row.GetRequest(), Generation: row.GetGeneration(), EntityID: row.GetEntityId(),
			State: yang.EntityStateReserved, Returned: release != nil, Forced: release.GetForce(),
			Exported: row.Exported == nil || *row.Exported, // Format version 1 does not say.
			Site:     siteOf(row),
		}
		if row.GetReleased() {
			g.State = yang.EntityStateReleasing
		}
		records = append(records, g)
	}

	for row := range mib.All[*yang.PoolWipe](s) {
		records = append(records, Wipe{
			Grant: grant.Ref{Entity: row.GetEntity(), Generation: row.GetGeneration()},
			Host:  row.GetHost(),
			Site:  siteOf(row),
		})
	}

	for row := range mib.All[*yang.PoolDrain](s) {
		records = append(records, Drain{Device: row.GetDevice(), Evict: row.GetEvict()})
	}

	for row := range mib.All[*yang.PoolQuota](s) {
		records = append(records, Quota{Host: row.GetHost(), Kind: row.Kind, Limit: int(row.GetLimit())})
	}

	for row := range mib.All[*yang.PoolAddress](s) {
		address, parseErr := netip.ParsePrefix(row.GetAddress())
		if parseErr != nil {
			err = cmp.Or(err, fmt.Errorf("the address of port %s: %w", row.GetPort(), parseErr))
		}
		records = append(records, Address{Agent: row.GetAgent(), Port: row.GetPort(), Address: address})
	}

	for row := range mib.All[*yang.PoolAudit](s) {
		records = append(records, Event{
			Sequence: row.GetSequence(), Time: time.Unix(int64(row.GetTime()), 0), User: row.GetUser(), Action: row.GetAction(),
			Request: row.GetRequest(), Entity: row.GetEntity(), Host: row.GetHost(), Detail: row.GetDetail(),
		})
	}
	return records, err
}

// row returns the grant as the model shows it, and so as a backup holds it. d may be nil.
func (g Grant) row(d *demand) *yang.PoolGrant {
	if d == nil {
		return &yang.PoolGrant{Guid: &g.Entity}
	}
	s := g.Site
	return &yang.PoolGrant{
		Guid: &g.Entity, Generation: &g.Generation, Host: new(d.Host), Released: new(!g.live()),
		EntityId: yang.Optional(g.EntityID), Request: &g.Demand, Exported: &g.Exported,
		Node: textLeaf(s.Node), Device: textLeaf(s.Device), Name: textLeaf(s.Name),
		ChassisId: textLeaf(s.Chassis), Identity: yang.Optional(s.Identity), Unique: yang.Optional(s.Unique),
	}
}

func (w Wipe) row() *yang.PoolWipe {
	s := w.Site
	return &yang.PoolWipe{
		Key: new(text.Digest(w.Key())), Entity: &w.Grant.Entity, Generation: &w.Grant.Generation, Host: &w.Host,
		Node: textLeaf(s.Node), Device: textLeaf(s.Device), Name: textLeaf(s.Name),
		ChassisId: textLeaf(s.Chassis), Identity: yang.Optional(s.Identity), Unique: yang.Optional(s.Unique),
	}
}

// A siteRow is a grant or a wipe.
type siteRow interface {
	GetNode() string
	GetDevice() string
	GetName() string
	GetChassisId() string
	GetIdentity() string
	GetUnique() bool
}

func siteOf(row siteRow) Site {
	return Site{
		Node: row.GetNode(), Device: row.GetDevice(), Name: row.GetName(),
		Chassis: row.GetChassisId(), Identity: row.GetIdentity(), Unique: row.GetUnique(),
	}
}
