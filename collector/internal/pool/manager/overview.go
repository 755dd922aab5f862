package manager

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/rackvane/rackvane/collector/internal/derive"
	"github.com/rackvane/rackvane/internal/domain/poolgap"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// overviewed are the tables whose rows a controller shows for every domain. It
// works out the gaps for itself.
var overviewed = yang.TablesWhere(func(t *yang.Table) bool {
	return t.Module == hosts.Module && yang.Collector.Serves(t) && yang.Controller.Serves(t)
})

// An Overview is a controller's pool: every domain's rows, and a way for each
// write to reach the domain that it concerns. It decides nothing.
type Overview struct {
	env     Env
	loop    *derive.Loop
	changes *mib.Watcher

	names map[string]string
	// heard has each domain by its address, and domains what is shown of it.
	heard, domains map[string]*mib.Snapshot
}

// NewOverview returns the overview of the domains in env.Targets.
func NewOverview(env Env) *Overview {
	o := &Overview{env: env, heard: map[string]*mib.Snapshot{}, domains: map[string]*mib.Snapshot{}}
	o.loop = derive.New(func(time.Time) time.Time {
		o.catchUp()
		return derive.Never
	})
	o.changes = o.loop.Watch(env.Targets, mib.Others, append(poolgap.Tables(), overviewed...)...)
	return o
}

// SetNames takes, by address, what to call a domain that does not name itself.
// When it returns, a domain that is new in env.Targets shows as a gap.
func (o *Overview) SetNames(names map[string]string) {
	o.loop.Do(func() { o.names = names })
}

// Run keeps the overview current until ctx ends.
func (o *Overview) Run(ctx context.Context) error { return o.loop.Run(ctx) }

func (o *Overview) catchUp() {
	o.env.Served.Update(func(txn *mib.Txn) {
		for _, delta := range o.changes.Take() {
			o.follow(txn, delta.Target, delta.After)
		}
		mib.Replace(txn, o.gaps())
	})
}

// follow shows a domain's rows. Of a collector that no longer knows its pool, the last stay, as stale.
func (o *Overview) follow(txn *mib.Txn, address string, domain *mib.Snapshot) {
	delta := mib.Delta{Before: o.domains[address], After: domain}
	if local := mib.Get(domain, &yang.PoolLocal{}); local != nil && local.Guid == nil && local.Epoch == nil {
		delta.After = delta.Before.WithContact(mib.Contact{})
	}
	o.heard[address], o.domains[address] = domain, delta.After
	if domain == nil {
		delete(o.heard, address)
		delete(o.domains, address)
	}

	addresses := slices.Sorted(maps.Keys(o.domains))
	for _, table := range overviewed {
		show := func(row yang.Row) {
			if table == demands {
				o.showDemand(txn, address, row.(*yang.PoolDemand))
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

// gaps returns a row for each domain, at any depth, whose pool is not whole and current.
func (o *Overview) gaps() (rows []*yang.PoolGap) {
	for address := range o.heard {
		for _, gap := range o.gapsAt(address) {
			rows = append(rows, &yang.PoolGap{
				Key: new(text.Digest(address, gap.Domain)), Domain: yang.Optional(gap.Domain), Kind: gap.Kind, Reason: new(yang.ColumnFor[*yang.PoolGap]("reason").Fit(gap.Reason)),
			})
		}
	}
	slices.Reverse(rows) // Of two under one key, the graver is put last.
	return rows
}

func (o *Overview) gapsAt(address string) []poolgap.Gap {
	target := o.heard[address]
	gaps := poolgap.In(target)
	if contact := target.Contact(); !contact.Fresh {
		silence := poolgap.Gap{
			Domain: mib.Get(target, &yang.PoolLocal{}).GetName(), Kind: yang.GapKindSilent, Reason: cmp.Or(contact.Reason, "connecting to "+address),
		}
		wasRead := mib.Get(target, &yang.TopologyTotals{}) != nil
		if !wasRead && contact.Reason == "" {
			silence.Kind = yang.GapKindScanning
		} else if !wasRead {
			silence.Kind = yang.GapKindUnknown
		}
		// What it last said of its other gaps may no longer hold.
		gaps = append(slices.DeleteFunc(gaps, func(g poolgap.Gap) bool { return g.Kind != yang.GapKindUnknown }), silence)
	}

	for i := range gaps {
		gaps[i].Domain = cmp.Or(gaps[i].Domain, o.names[address])
	}
	return gaps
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
