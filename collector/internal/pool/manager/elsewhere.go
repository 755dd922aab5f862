package manager

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/internal/fabric/names"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// pointElsewhere adds to a domain's refusal for want of entities those other domains that have enough.
func (o *Overview) pointElsewhere(refusal error, edit mib.Edit) error {
	if !errors.Is(refusal, mib.ErrExhausted) || len(edit.Ops) != 1 {
		return refusal
	}
	request, isRequest := edit.Ops[0].Row.(*yang.PoolRequest)
	if !isRequest {
		return refusal
	}

	others := domainsThatCouldMeet(o.env.Served.Snapshot(mib.Self), request)
	if len(others) == 0 {
		return refusal
	}
	return fmt.Errorf("%w. Entities are lent only within a domain, but %s", refusal, strings.Join(others, ", and "))
}

// domainsThatCouldMeet returns a phrase for each but that of the request's host.
func domainsThatCouldMeet(pool *mib.Snapshot, request *yang.PoolRequest) (phrases []string) {
	free := map[string]uint32{}
	for e := range mib.All[*yang.PoolEntity](pool) {
		suits := e.Kind == request.Kind && grant.Suits(e.GetSize(), e.GetModel(), request.GetMinSize(), request.GetModel())
		if suits && e.State == yang.EntityStateFree && !e.GetStale() {
			free[e.GetDomain()]++
		}
	}

	for host := range mib.All[*yang.PoolHost](pool) {
		if names.Same(request.GetHost(), host.GetName()) || names.Fold(request.GetHost()) == host.GetGuid() {
			delete(free, host.GetDomain())
		}
	}

	for _, domain := range slices.Sorted(maps.Keys(free)) {
		if free[domain] >= request.GetCount() {
			phrases = append(phrases, fmt.Sprintf("domain %s has %d free", domain, free[domain]))
		}
	}
	return phrases
}
