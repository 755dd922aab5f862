package manager

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// OverviewTables returns what a controller must read of each domain.
func OverviewTables() []*yang.Table {
	return []*yang.Table{yang.TableFor[*yang.PoolLocal](), hosts, devices, ports, entities, demands}
}

// An Overview is a controller's pool: every domain's rows, and a way for each
// write to reach the domain that it concerns. It decides nothing.
type Overview struct {
	env     Env
	names   map[string]string
	domains map[string]*mib.Snapshot // By address; Run's own.
}

// NewOverview returns the overview of the domains in env.Targets. names has,
// by address, what to call one that does not name itself.
func NewOverview(env Env, names map[string]string) *Overview {
	return &Overview{env: env, names: names, domains: map[string]*mib.Snapshot{}}
}

// Run keeps the overview current until ctx ends.
func (o *Overview) Run(ctx context.Context) error {
	w := o.env.Targets.Watch(mib.Others, OverviewTables()...)
	defer w.Close()
	for deltas := w.Next(ctx); deltas != nil; deltas = w.Next(ctx) {
		o.env.Served.Update(func(txn *mib.Txn) {
			for _, delta := range deltas {
				o.follow(txn, delta)
			}
		})
	}
	return nil
}

func (o *Overview) follow(txn *mib.Txn, delta mib.Delta) {
	if o.domains[delta.Target] = delta.After; delta.After == nil {
		delete(o.domains, delta.Target)
	}
	addresses := slices.Sorted(maps.Keys(o.domains))
	for _, table := range OverviewTables()[1:] {
		show := func(row yang.Row) {
			if table == demands {
				o.showDemand(txn, delta.Target, row.(*yang.PoolDemand))
			} else {
				o.show(txn, addresses, row)
			}
		}
		for before, after := range delta.Rows(table) {
			show(cmp.Or(after, before))
		}
		if delta.Before.Contact().Fresh != delta.After.Contact().Fresh {
			for _, row := range delta.After.Rows(table) {
				show(row)
			}
		}
	}
}

// show publishes the best row that any domain has with the keys of like. Keys
// are GUIDs, so only an agent that moves between domains is in two.
func (o *Overview) show(txn *mib.Txn, addresses []string, like yang.Row) {
	table, key := yang.TableOf(like), mib.KeyOf(like)
	var best yang.Row
	for _, address := range addresses {
		if row := o.domains[address].Row(table, key); row != nil {
			best = stamp(row, o.names[address], !o.domains[address].Contact().Fresh)
			if stale, _ := table.Column("stale").Get(best); stale.Number == 0 {
				break
			}
		}
	}
	if best == nil {
		txn.Delete(like)
	} else {
		txn.Put(best)
	}
}

// showDemand gives a demand a key of its own, since two domains may use one ID.
func (o *Overview) showDemand(txn *mib.Txn, address string, like *yang.PoolDemand) {
	key := text.Digest(address, like.GetKey())
	row := mib.Get(o.domains[address], like)
	if row == nil {
		txn.Delete(&yang.PoolDemand{Key: &key})
		return
	}
	row = stamp(row, o.names[address], !o.domains[address].Contact().Fresh).(*yang.PoolDemand)
	row.Key = &key
	txn.Put(row)
}

// Edit implements mib.Editor, for an edit that concerns one domain.
func (o *Overview) Edit(ctx context.Context, edit mib.Edit) error {
	var concerned []string
	for _, op := range edit.Ops {
		addresses, err := o.route(op)
		if err != nil {
			return err
		}
		concerned = append(concerned, addresses...)
	}
	slices.Sort(concerned)
	switch concerned = slices.Compact(concerned); len(concerned) {
	case 0:
		return nil
	case 1:
		return o.env.Send(ctx, concerned[0], mib.Edit{Ops: edit.Ops})
	}
	return mib.Refuse(mib.ErrInvalid, "the domains at %s and %s both match; send it to the collector that you mean", concerned[0], concerned[1])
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

// complete refuses to take an empty search for an answer while a domain is silent.
func (o *Overview) complete(found []string) error {
	for _, address := range o.env.Targets.Targets() {
		if len(found) == 0 && !o.env.Targets.Snapshot(address).Contact().Fresh {
			return mib.Refuse(mib.ErrUnavailable, "no domain that answers has it, and the one at %s is silent; try again later", address)
		}
	}
	return nil
}

func (o *Overview) withHost(name string) []string {
	return where(o, func(h *yang.PoolHost) bool { return h.GetName() == name || h.GetGuid() == name })
}

func (o *Overview) withRow(like yang.Row) []string {
	return slices.DeleteFunc(o.env.Targets.Targets(), func(address string) bool {
		return mib.Get(o.env.Targets.Snapshot(address), like) == nil
	})
}

// where returns the domains that have a matching row.
func where[R yang.Row](o *Overview, matches func(R) bool) []string {
	return slices.DeleteFunc(o.env.Targets.Targets(), func(address string) bool {
		for row := range mib.All[R](o.env.Targets.Snapshot(address)) {
			if matches(row) {
				return false
			}
		}
		return true
	})
}
