package allocation

import (
	"maps"
	"slices"

	"github.com/rackvane/rackvane/yang"
)

type quotaKey struct {
	host       string
	kind       yang.PoolKind
	inSettings bool
}

// room returns how many more entities of a kind a host may hold.
func (e *Engine) room(a *agent, kind yang.PoolKind) (room int, limited bool) {
	for _, key := range [...]quotaKey{{a.Name, kind, false}, {a.Name, kind, true}, {EveryHost, kind, false}, {EveryHost, kind, true}} {
		if limit, ok := e.quotas[key]; ok {
			return limit - a.held[kind], true
		}
	}
	return 0, false
}

// enforceQuotas reclaims the newest entities of a host that holds too many.
func (e *Engine) enforceQuotas(a *agent) {
	if a.Name == "" || len(e.quotas) == 0 { // Until the host reports, its quota is not known.
		return
	}
	for _, d := range slices.Backward(slices.SortedFunc(slices.Values(a.demands), byTicket)) {
		if room, limited := e.room(a, d.Kind); limited && room < 0 && !e.full() {
			e.trim(d, -room, "the host is over its quota")
		}
	}
}

func (e *Engine) setQuota(q Quota, present bool) {
	key := quotaKey{host: q.Host, kind: q.Kind}
	limit, was := e.quotas[key]
	e.onUndo(func() { e.setQuota(Quota{q.Host, q.Kind, limit}, was) })
	if delete(e.quotas, key); present {
		e.quotas[key] = q.Limit
	}
	e.write(q, !present)
	e.mayServe = true
	for _, guid := range slices.Sorted(maps.Keys(e.agents)) {
		if a := e.agents[guid]; q.Host == EveryHost || q.Host == a.Name {
			e.touch(a)
		}
	}
}
