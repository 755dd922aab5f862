package manager

import (
	"cmp"
	"time"

	"github.com/rackvane/rackvane/collector/internal/pool/allocation"
	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// apply hands the engine the rows that an edit changes, all or none.
func (t *term) apply(now time.Time, edit mib.Edit) error {
	delta := mib.Delta{Before: t.env.Served.Snapshot(mib.Self)}
	var err error
	if delta.After, err = edit.Apply(delta.Before); err != nil {
		return err
	}
	if err := checkOmissions(edit, delta); err != nil {
		return err
	}
	if err := t.checkQuotas(delta); err != nil {
		return err
	}

	return t.engine.Edit(now, edit.User, func() error {
		for _, table := range []*yang.Table{quotas, drains, releases, requests} {
			for before, after := range delta.Rows(table) {
				if err := t.change(cmp.Or(after, before), after != nil); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// checkOmissions refuses to release a request that holds data merely because a
// replaced configuration, which may be older than the request, leaves it out.
func checkOmissions(edit mib.Edit, delta mib.Delta) error {
	named := map[string]bool{}
	for _, op := range edit.Ops {
		if row, ok := op.Row.(*yang.PoolRequest); ok && op.Verb == mib.Remove {
			named[row.GetId()] = true
		}
	}

	for before, after := range mib.Changes[*yang.PoolRequest](delta) {
		if after == nil && grant.HoldsData(before.Kind) && !named[before.GetId()] {
			return mib.Refuse(mib.ErrConflict, "leaving out request %s would wipe its entities; restate it, or delete it by its ID", before.GetId())
		}
	}
	return nil
}

// checkQuotas refuses a new quota for a host that has one under another spelling,
// since only one of them could apply.
func (t *term) checkQuotas(delta mib.Delta) error {
	type subject struct {
		host string
		kind yang.PoolKind
	}
	subjectOf := func(q *yang.PoolQuota) subject { return subject{host: t.engine.HostKey(q.GetHost()), kind: q.Kind} }

	added := map[subject]string{}
	for before, after := range mib.Changes[*yang.PoolQuota](delta) {
		if before == nil {
			added[subjectOf(after)] = after.GetHost()
		}
	}
	if len(added) == 0 {
		return nil
	}

	for q := range mib.All[*yang.PoolQuota](delta.After) {
		if host, isAdded := added[subjectOf(q)]; isAdded && host != q.GetHost() {
			return mib.Refuse(mib.ErrConflict, "host %s has a quota of kind %s as %s; change or delete that", host, q.Kind, q.GetHost())
		}
	}
	return nil
}

func (t *term) change(row yang.Row, present bool) error {
	switch row := row.(type) {
	case *yang.PoolQuota:
		t.engine.SetQuota(allocation.Quota{Host: row.GetHost(), Kind: row.Kind, Limit: int(row.GetLimit())}, present)
	case *yang.PoolDrain:
		return t.engine.SetDrain(allocation.Drain{Device: row.GetDevice(), Evict: row.GetEvict()}, present)
	case *yang.PoolRelease:
		if !present {
			return mib.Refuse(mib.ErrConflict, "a release cannot be taken back; its row goes once entity %s is free", row.GetEntity())
		}
		return t.engine.Return(row.GetRequest(), row.GetEntity(), row.GetForce())
	case *yang.PoolRequest:
		if !present {
			return t.engine.Release(row.GetId())
		}
		return t.engine.Request(row.GetHost(), grant.NeedOf(row))
	}
	return nil
}
