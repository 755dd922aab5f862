package client

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/answer"
	"github.com/rackvane/rackvane/internal/domain/poolgap"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// releasesPerEdit keeps each edit well within what a server takes.
const releasesPerEdit = 64

// Release takes back a request's entities, or some of them, and waits until they are wiped
// and free. Releasing a request that does not exist succeeds, so repeating it is safe.
func (c *Client) Release(ctx context.Context, request api.PoolRelease, wait Wait) (*api.PoolOutcome, error) {
	if request.Entities != nil && len(request.Entities) == 0 {
		return nil, answer.Errorf(api.ErrInvalid, "`entity` is empty; give a GUID, or leave it out to release the whole request")
	}
	r := &release{id: request.ID, force: request.Force}
	for _, guid := range request.Entities {
		r.entities = append(r.entities, strings.ToLower(strings.TrimSpace(guid)))
	}

	before, err := c.readPool(ctx, outcomeTables...)
	if err != nil {
		return nil, err
	}
	r.existed = r.exists(before)
	if doubt := poolgap.Doubt(before); doubt != nil && !r.existed {
		return nil, answer.Errorf(api.ErrNotReady, "nothing was released: no request %s is in view, and %v", r.id, doubt)
	}

	for _, ops := range r.edits(before) {
		if err := c.write(ctx, ops...); err != nil {
			return nil, err
		}
	}
	return c.await(ctx, wait, before, r.judge)
}

type release struct {
	id       string
	entities []string // None for the whole request.
	force    bool
	existed  bool
}

func (r *release) isWhole() bool { return len(r.entities) == 0 }

func (r *release) exists(s *mib.Snapshot) bool {
	for d := range mib.All[*yang.PoolDemand](s) {
		if d.GetId() == r.id {
			return true
		}
	}
	return false
}

func (r *release) covers(e *yang.PoolEntity) bool {
	return e.GetRequest() == r.id && (r.isWhole() || slices.Contains(r.entities, e.GetGuid()))
}

func (r *release) edits(s *mib.Snapshot) (edits [][]mib.Op) {
	singly := r.entities
	if r.isWhole() {
		edits = append(edits, []mib.Op{mib.Remove.Op(&yang.PoolRequest{Id: &r.id})})
	}
	// Force is given for each entity.
	if r.isWhole() && r.force {
		for _, e := range answer.Entities(s, r.covers) {
			singly = append(singly, e.GUID)
		}
	}

	for guids := range slices.Chunk(singly, releasesPerEdit) {
		var ops []mib.Op
		for _, guid := range guids {
			ops = append(ops, mib.Merge.Op(&yang.PoolRelease{Request: &r.id, Entity: &guid, Force: yang.Optional(r.force)}))
		}
		edits = append(edits, ops)
	}
	return edits
}

func (r *release) judge(s *mib.Snapshot) (_ *api.PoolOutcome, done bool, _ error) {
	left := answer.Entities(s, r.covers)
	isMoving := func(e api.Entity) bool { return e.State != yang.EntityStateQuarantined.String() }
	if len(left) > 0 && !r.force && !slices.ContainsFunc(left, isMoving) {
		return nil, false, answer.Errorf(api.ErrConflict, "entity %s is quarantined: %s", left[0].GUID, left[0].Reason)
	}

	done = len(left) == 0 && (!r.isWhole() || !r.exists(s))
	outcome := &api.PoolOutcome{Entities: left}
	switch {
	case !done:
		outcome.Summary = fmt.Sprintf("Request %s: %d still to be freed", r.id, len(left))
	case !r.existed:
		outcome.Summary = fmt.Sprintf("There is no request %s, and so nothing to release", r.id)
		if gaps := poolgap.In(s); len(gaps) > 0 {
			outcome.Summary += "; " + gaps[0].Error()
		}
	case r.isWhole():
		outcome.Summary = fmt.Sprintf("Request %s is released", r.id)
	default:
		outcome.Summary = fmt.Sprintf("Request %s no longer holds %s", r.id, strings.Join(r.entities, ", "))
	}
	return outcome, done, nil
}
