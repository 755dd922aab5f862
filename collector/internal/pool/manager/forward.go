package manager

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/rackvane/rackvane/internal/domain/poolgap"
	"github.com/rackvane/rackvane/internal/fabric/names"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// Edit implements mib.Editor, for an edit that concerns one domain.
func (o *Overview) Edit(ctx context.Context, edit mib.Edit) error {
	var concerned []string
	var err error
	o.loop.Do(func() {
		o.catchUp()
		concerned, err = o.concerned(edit)
	})
	if err != nil {
		return err
	}

	switch len(concerned) {
	case 0:
		return nil
	case 1:
		return o.pointElsewhere(o.env.Send(ctx, concerned[0], mib.Edit{Ops: edit.Ops}), edit)
	}
	return mib.Refuse(mib.ErrInvalid, "the domains at %s and %s both match; send it to the collector that you mean", concerned[0], concerned[1])
}

// concerned returns the domains that an edit concerns.
func (o *Overview) concerned(edit mib.Edit) (all []string, _ error) {
	for _, op := range edit.Ops {
		addresses, err := o.route(op)
		if err != nil {
			return nil, err
		}
		all = append(all, addresses...)
	}
	slices.Sort(all)
	return slices.Compact(all), nil
}

// route returns the domains that an op concerns. Only the release of a request
// that no domain has concerns none.
func (o *Overview) route(op mib.Op) (addresses []string, err error) {
	var what string
	switch row := op.Row.(type) {
	case *yang.PoolRequest:
		addresses = where(o, func(d *yang.PoolDemand) bool { return d.GetId() == row.GetId() })
		if op.Verb == mib.Remove {
			return addresses, o.complete(addresses)
		}
		if withHost := o.withHost(row.GetHost()); len(withHost) > 0 {
			if len(addresses) == 0 || slices.Contains(addresses, withHost[0]) {
				addresses = withHost
			}
		}
		what = "host " + row.GetHost()
	case *yang.PoolRelease:
		addresses, what = o.withRow(&yang.PoolEntity{Guid: row.Entity}), "entity "+row.GetEntity()
	case *yang.PoolDrain:
		addresses, what = o.withRow(&yang.PoolDevice{Guid: row.Device}), "device "+row.GetDevice()
	case *yang.PoolQuota:
		addresses, what = o.withHost(row.GetHost()), "host "+row.GetHost()
	default:
		return nil, mib.Refuse(mib.ErrInvalid, "a controller passes on single rows; send the whole of %s to a collector", op.Table.Path())
	}

	if len(addresses) == 0 {
		return nil, cmp.Or(o.complete(nil), mib.Refuse(mib.ErrInvalid, "unknown %s; no domain's pool has it", what))
	}
	return addresses, nil
}

// complete refuses to take an empty search for an answer while a domain's pool is in doubt.
func (o *Overview) complete(found []string) error {
	if doubt := poolgap.Doubt(o.env.Served.Snapshot(mib.Self)); len(found) == 0 && doubt != nil {
		return mib.Refuse(mib.ErrUnavailable, "nothing was written: no domain is known to have it, and %v", doubt)
	}
	return nil
}

// withHost returns the domains of the hosts that a name or a GUID fits best.
func (o *Overview) withHost(name string) []string {
	if byGUID := o.withRow(&yang.PoolHost{Guid: new(names.Fold(name))}); len(byGUID) > 0 {
		return byGUID
	}

	var candidates names.Index[string]
	for address, domain := range o.domains {
		for host := range mib.All[*yang.PoolHost](domain) {
			if names.Same(name, host.GetName()) {
				candidates.Put(address+" "+host.GetGuid(), host.GetName(), address)
			}
		}
	}

	addresses := candidates.Matches(name)
	slices.Sort(addresses)
	return slices.Compact(addresses)
}

func (o *Overview) withRow(like yang.Row) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(o.domains)), func(address string) bool {
		return mib.Get(o.domains[address], like) == nil
	})
}

// where returns the domains that have a matching row.
func where[R yang.Row](o *Overview, matches func(R) bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(o.domains)), func(address string) bool {
		for row := range mib.All[R](o.domains[address]) {
			if matches(row) {
				return false
			}
		}
		return true
	})
}
