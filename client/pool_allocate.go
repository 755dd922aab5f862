package client

import (
	"cmp"
	"context"
	"fmt"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/answer"
	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/internal/fabric/names"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// Allocate gives a host entities, all or none, and waits until they are active. A request
// that cannot be met fails at once with api.ErrNoRoom, unless it queues. Repeating one is safe.
func (c *Client) Allocate(ctx context.Context, request api.PoolAllocate, wait Wait) (*api.PoolOutcome, error) {
	need, err := needOf(request)
	if err != nil {
		return nil, answer.Errorf(api.ErrInvalid, "%v", err)
	}

	before, err := c.readPool(ctx)
	if err != nil {
		return nil, err
	}
	if err := c.write(ctx, mib.Overwrite.Op(need.Row(request.Host))); err != nil {
		return nil, err
	}

	a := &allocation{PoolAllocate: request}
	return c.await(ctx, wait, before, a.judge)
}

func needOf(request api.PoolAllocate) (grant.Need, error) {
	kind, badKind := grant.ParseKind(request.Kind)
	policy, badPolicy := grant.ParsePolicy(request.Policy)

	need := grant.Need{
		ID:             request.ID,
		Kind:           kind,
		Count:          request.Count,
		MinSize:        request.MinSize,
		Model:          request.Model,
		Policy:         policy,
		Lease:          request.Lease,
		Repeat:         request.Repeat,
		Queue:          request.Queue,
		ReplaceOnFault: request.ReplaceOnFault,
	}
	return need, cmp.Or(badKind, badPolicy, need.Check())
}

// An allocation is a request that has been stored.
type allocation struct {
	api.PoolAllocate
	// seen is false until it shows, which on a controller is a moment later.
	seen bool
}

func (a *allocation) judge(s *mib.Snapshot) (_ *api.PoolOutcome, done bool, _ error) {
	demand := a.demandIn(s)
	switch {
	case demand == nil && a.seen:
		return nil, false, answer.Errorf(api.ErrConflict, "request %s was released before it was met", a.ID)
	case demand == nil:
		return &api.PoolOutcome{Summary: "Request " + a.ID + " is stored", Entities: []api.Entity{}}, false, nil
	case demand.State == yang.DemandStateExpired:
		return nil, false, answer.Errorf(api.ErrConflict, "the lease of request %s has ended; release it, or use another ID", a.ID)
	}
	a.seen = true

	held := answer.Entities(s, func(e *yang.PoolEntity) bool {
		return e.GetRequest() == a.ID && e.GetHostGuid() == demand.GetHostGuid()
	})
	var active uint32
	for _, e := range held {
		if e.State == yang.EntityStateActive.String() {
			active++
		}
	}

	summary := fmt.Sprintf("Request %s: %d of %d active on %s", a.ID, active, demand.GetWanted(), demand.GetHost())
	if demand.State == yang.DemandStateWaiting {
		summary = fmt.Sprintf("Request %s is queued: %s", a.ID, demand.GetReason())
	}
	outcome := &api.PoolOutcome{Summary: summary, Request: new(answer.RequestOf(demand)), Entities: held}
	return outcome, demand.State == yang.DemandStateActive && active == demand.GetWanted(), nil
}

// demandIn goes by the host too, since under a controller each domain has its own IDs.
func (a *allocation) demandIn(s *mib.Snapshot) *yang.PoolDemand {
	var byHost names.Index[*yang.PoolDemand]
	for d := range mib.All[*yang.PoolDemand](s) {
		if d.GetId() == a.ID && d.State != yang.DemandStateReleasing {
			byHost.Put(d.GetHostGuid(), d.GetHost(), d)
		}
	}

	if found := byHost.Matches(a.Host); len(found) > 0 {
		return found[0]
	}
	return nil
}
