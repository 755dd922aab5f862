package allocation

import (
	"cmp"
	"fmt"
	"net/netip"
	"time"

	"github.com/rackvane/rackvane/internal/grant"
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
		if d.ID, d.Kind = row.GetId(), row.Kind; row.Expires != nil {
			d.Expires = time.Unix(int64(*row.Expires), 0)
		}
		records = append(records, d)
	}
	for row := range mib.All[*yang.PoolGrant](s) {
		release := mib.Get(s, &yang.PoolRelease{Request: row.Request, Entity: row.Guid})
		g := Grant{
			Entity: row.GetGuid(), Demand: row.GetRequest(), Generation: row.GetGeneration(), EntityID: row.GetEntityId(),
			State: yang.EntityStateReserved, Returned: release != nil, Forced: release.GetForce(),
		}
		if row.GetReleased() {
			g.State = yang.EntityStateReleasing
		}
		records = append(records, g)
	}
	for row := range mib.All[*yang.PoolDrain](s) {
		records = append(records, Drain{row.GetDevice(), row.GetEvict()})
	}
	for row := range mib.All[*yang.PoolQuota](s) {
		records = append(records, Quota{row.GetHost(), row.Kind, int(row.GetLimit())})
	}
	for row := range mib.All[*yang.PoolAddress](s) {
		address, parseErr := netip.ParsePrefix(row.GetAddress())
		if parseErr != nil {
			err = cmp.Or(err, fmt.Errorf("the address of port %s: %w", row.GetPort(), parseErr))
		}
		records = append(records, Address{row.GetAgent(), row.GetPort(), address})
	}
	for row := range mib.All[*yang.PoolAudit](s) {
		records = append(records, Event{
			row.GetSequence(), time.Unix(int64(row.GetTime()), 0), row.GetUser(), row.GetAction(),
			row.GetRequest(), row.GetEntity(), row.GetHost(), row.GetDetail(),
		})
	}
	return records, err
}
