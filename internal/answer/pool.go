package answer

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/domain/poolgap"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// scanPatience is how long to wait for the pool of a server that has only just started.
const scanPatience = 5 * time.Second

// ReadPool returns tables of the pool with its gaps, once the server has had time
// for its first reading.
func ReadPool(ctx context.Context, from Reader, tables ...*yang.Table) (*mib.Snapshot, error) {
	return source{ctx: ctx, reader: from}.readPool(tables)
}

func (src source) readPool(tables []*yang.Table) (*mib.Snapshot, error) {
	isScanned := func(s *mib.Snapshot) bool {
		return !slices.ContainsFunc(poolgap.In(s), func(gap poolgap.Gap) bool { return gap.Kind == yang.GapKindScanning })
	}
	return src.await(scanPatience, isScanned, tables, poolgap.Tables())
}

func poolList(src source, _ api.PoolList) (*api.PoolListAnswer, error) {
	s, err := src.readPool(tablesOf(&yang.PoolHost{}, &yang.PoolDevice{}, &yang.PoolEntity{}, &yang.PoolDemand{}, &yang.PoolPort{}))
	if err != nil {
		return nil, err
	}

	demands := slices.SortedStableFunc(mib.All[*yang.PoolDemand](s), func(a, b *yang.PoolDemand) int {
		return cmp.Or(cmp.Compare(a.GetDomain(), b.GetDomain()), cmp.Compare(a.GetTicket(), b.GetTicket()))
	})
	pool := &api.PoolListAnswer{
		Entities: Entities(s, func(*yang.PoolEntity) bool { return true }),
		Requests: each(demands, RequestOf),
		Hosts:    each(slices.Collect(mib.All[*yang.PoolHost](s)), poolHostOf),
		Devices:  each(slices.Collect(mib.All[*yang.PoolDevice](s)), poolDeviceOf),
		Ports:    each(slices.Collect(mib.All[*yang.PoolPort](s)), poolPortOf),
		Gaps:     each(poolgap.In(s), poolGapOf),
		Paused:   mib.Get(s, &yang.PoolLocal{}).GetReason(),
	}

	// A pool that is not known must not read as empty.
	isEmpty := len(pool.Entities)+len(pool.Requests) == 0
	if doubt := poolgap.Doubt(s); doubt != nil && isEmpty && !src.watched {
		return nil, Errorf(api.ErrNotReady, "%v", doubt)
	}
	return pool, nil
}

// Entities returns those that keep chooses, by their domain, lender, device and name.
func Entities(s *mib.Snapshot, keep func(*yang.PoolEntity) bool) []api.Entity {
	entities := []api.Entity{}
	for row := range mib.All[*yang.PoolEntity](s) {
		if keep(row) {
			entities = append(entities, entityOf(row))
		}
	}

	slices.SortStableFunc(entities, func(a, b api.Entity) int {
		return cmp.Or(
			cmp.Compare(a.Domain, b.Domain), cmp.Compare(a.Node, b.Node), cmp.Compare(a.Device, b.Device),
			cmp.Compare(len(a.Name), len(b.Name)), cmp.Compare(a.Name, b.Name),
		)
	})
	return entities
}

func entityOf(row *yang.PoolEntity) api.Entity {
	return api.Entity{
		GUID:        row.GetGuid(),
		Domain:      row.GetDomain(),
		Node:        row.GetNode(),
		Device:      row.GetDevice(),
		DeviceGUID:  row.GetDeviceGuid(),
		Name:        row.GetName(),
		Kind:        wordOf(row.Kind),
		Size:        row.GetSize(),
		Model:       row.GetModel(),
		State:       wordOf(row.State),
		Host:        cmp.Or(row.GetHost(), row.GetHostGuid()),
		EntityID:    row.GetEntityId(),
		Request:     row.GetRequest(),
		LocalDevice: row.GetLocalDevice(),
		Reason:      cmp.Or(row.GetReason(), row.GetFault()),
		Fault:       row.GetFault(),
		Stale:       row.GetStale(),
		Simulated:   row.GetSimulated(),
	}
}

// RequestOf says how far a demand is met.
func RequestOf(row *yang.PoolDemand) api.PoolRequest {
	return api.PoolRequest{
		ID:      row.GetId(),
		Domain:  row.GetDomain(),
		Host:    row.GetHost(),
		Kind:    wordOf(row.Kind),
		Origin:  wordOf(row.Origin),
		State:   wordOf(row.State),
		Wanted:  row.GetWanted(),
		Active:  row.GetActive(),
		Expires: timeOf(row.Expires),
		Reason:  row.GetReason(),
		Stale:   row.GetStale(),
	}
}

func poolHostOf(row *yang.PoolHost) api.PoolHost {
	return api.PoolHost{GUID: row.GetGuid(), Domain: row.GetDomain(), Name: row.GetName(), Stale: row.GetStale()}
}

func poolDeviceOf(row *yang.PoolDevice) api.PoolDevice {
	return api.PoolDevice{
		GUID:    row.GetGuid(),
		Domain:  row.GetDomain(),
		Name:    row.GetName(),
		Stale:   row.GetStale(),
		Node:    row.GetNode(),
		Backend: row.GetBackend(),
		Fault:   row.GetFault(),
	}
}

func poolPortOf(row *yang.PoolPort) api.PoolPort {
	return api.PoolPort{Node: row.GetNode(), Name: row.GetName(), Address: row.GetAddress(), Reason: row.GetReason()}
}

func poolGapOf(gap poolgap.Gap) api.PoolGap {
	return api.PoolGap{Domain: gap.Domain, Kind: wordOf(gap.Kind), Reason: gap.Reason, Summary: gap.Summary()}
}
