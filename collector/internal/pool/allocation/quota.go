package allocation

import (
	"maps"
	"slices"

	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/internal/fabric/names"
	"github.com/rackvane/rackvane/yang"
)

// quotas holds limits under their hosts, as those were spelled.
type quotas map[quotaSet]*names.Index[int]

// A quotaSet is the quotas of one kind that operators wrote, or that the settings have.
type quotaSet struct {
	kind       yang.PoolKind
	inSettings bool
}

func (q quotas) of(set quotaSet) *names.Index[int] {
	if q[set] == nil {
		q[set] = new(names.Index[int])
	}
	return q[set]
}

func (q quotas) written(kind yang.PoolKind) *names.Index[int] { return q.of(quotaSet{kind: kind}) }

// configure replaces those of the settings.
func (q quotas) configure(settings []Quota) {
	maps.DeleteFunc(q, func(set quotaSet, _ *names.Index[int]) bool { return set.inSettings })
	for _, quota := range settings {
		q.of(quotaSet{kind: quota.Kind, inSettings: true}).Put(quota.Host, quota.Host, quota.Limit)
	}
}

// room returns how many more entities of a kind a host may hold. Its own quota
// outranks that of every host, and then one that was written outranks the settings.
func (e *Engine) room(a *agent, kind yang.PoolKind) (room int, limited bool) {
	sets := [...]*names.Index[int]{e.quotas[quotaSet{kind: kind}], e.quotas[quotaSet{kind: kind, inSettings: true}]}
	for _, set := range sets {
		if set == nil {
			continue
		}
		if limit, found := set.Get(a.GUID); found {
			return limit - a.held[kind], true
		}
		if limits := set.Matches(a.Name); len(limits) > 0 {
			return slices.Min(limits) - a.held[kind], true
		}
	}

	for _, set := range sets {
		if set == nil {
			continue
		}
		if limit, found := set.Get(EveryHost); found {
			return limit - a.held[kind], true
		}
	}
	return 0, false
}

func (e *Engine) overQuota(a *agent, kind yang.PoolKind) bool {
	if a.Name == "" || len(e.quotas) == 0 { // Until the host reports, its quota is not known.
		return false
	}
	room, limited := e.room(a, kind)
	return limited && room < 0
}

// enforceQuotas reclaims the newest entities of a host that holds too many,
// unless they hold data. Only a quota that is newer than a grant's adoption counts it.
func (e *Engine) enforceQuotas(a *agent) {
	counts := func(x *entity) bool { return x.grant.live() && (a.newQuota || !x.grant.Adopted) }

	counted := map[yang.PoolKind][]*entity{}
	for _, d := range slices.SortedFunc(slices.Values(a.demands), byTicket) {
		if !grant.HoldsData(d.Kind) && e.overQuota(a, d.Kind) {
			counted[d.Kind] = append(counted[d.Kind], slices.DeleteFunc(slices.Clone(d.entities), func(x *entity) bool { return !counts(x) })...)
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(counted)) {
		room, _ := e.room(a, kind)
		limit := min(room+a.held[kind], len(counted[kind]))
		for _, x := range slices.Backward(counted[kind][limit:]) {
			if !e.full() {
				e.release(x, "the host is over its quota")
			}
		}
	}
	a.newQuota = a.newQuota && e.full()

	for _, d := range a.demands {
		if over := e.overQuota(a, d.Kind); over != d.overQuota {
			d.overQuota = over
			e.touchAll(d)
		}
	}
}

func (e *Engine) setQuota(q Quota, present bool) {
	written := e.quotas.written(q.Kind)
	limit, was := written.Get(q.Host)
	e.onUndo(func() { e.setQuota(Quota{Host: q.Host, Kind: q.Kind, Limit: limit}, was) })

	if present {
		written.Put(q.Host, q.Host, q.Limit)
	} else {
		written.Delete(q.Host)
	}
	e.write(q, !present)
	e.mayServe = true
}

// enforceAnew has a host's quotas, or every host's, applied to all its grants.
func (e *Engine) enforceAnew(host string) {
	for _, guid := range slices.Sorted(maps.Keys(e.agents)) {
		a := e.agents[guid]
		was := a.newQuota
		if host == EveryHost || host == a.GUID || names.Same(host, a.Name) {
			a.newQuota = true
			e.onUndo(func() { a.newQuota = was })
			e.touch(a)
		}
	}
}
