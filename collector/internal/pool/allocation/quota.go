package allocation

import (
	"maps"
	"slices"

	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/yang"
)

type quotaKey struct {
	host       string
	kind       yang.PoolKind
	inSettings bool
}

// room returns how many more entities of a kind a host may hold.
func (e *Engine) room(a *agent, kind yang.PoolKind) (room int, limited bool) {
	for _, host := range [...]string{a.Name, EveryHost} {
		for _, inSettings := range [...]bool{false, true} {
			if limit, ok := e.quotas[quotaKey{host: host, kind: kind, inSettings: inSettings}]; ok {
				return limit - a.held[kind], true
			}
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
	key := quotaKey{host: q.Host, kind: q.Kind}
	limit, was := e.quotas[key]
	e.onUndo(func() { e.setQuota(Quota{Host: q.Host, Kind: q.Kind, Limit: limit}, was) })

	delete(e.quotas, key)
	if present {
		e.quotas[key] = q.Limit
	}
	e.write(q, !present)
	e.mayServe = true
}

// enforceAnew has a host's quotas, or every host's, applied to all its grants.
func (e *Engine) enforceAnew(host string) {
	for _, guid := range slices.Sorted(maps.Keys(e.agents)) {
		a := e.agents[guid]
		if was := a.newQuota; host == EveryHost || host == a.Name {
			a.newQuota = true
			e.onUndo(func() { a.newQuota = was })
			e.touch(a)
		}
	}
}
