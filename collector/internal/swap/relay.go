package swap

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/rackvane/rackvane/collector/internal/derive"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// echoTimeout is how long a change that every domain took may take to be read back.
const echoTimeout = 2 * time.Second

// A Relay is a controller's policy and overrides. It stores nothing: it passes each
// change down to its domains, and shows that on which they all agree.
type Relay struct {
	served, domains *mib.Store
	send            func(ctx context.Context, address string, edit mib.Edit) error
	// isPeer reports whether a target is a controller that reads this one in turn.
	// A change that went there would come round again.
	isPeer func(address string) bool

	loop    *derive.Loop
	changes *mib.Watcher
}

// NewRelay returns the relay of the domains in a store.
func NewRelay(served, domains *mib.Store, send func(context.Context, string, mib.Edit) error, isPeer func(string) bool) *Relay {
	r := &Relay{served: served, domains: domains, send: send, isPeer: isPeer}
	r.loop = derive.New(r.step)
	r.changes = r.loop.Watch(domains, mib.Others, policyTable, overrideTable, yang.TableFor[*yang.TopologyRoute]())
	return r
}

// Run keeps the tables current until ctx ends.
func (r *Relay) Run(ctx context.Context) error { return r.loop.Run(ctx) }

func (r *Relay) step(time.Time) (due time.Time) {
	r.changes.Take()

	var below []*mib.Snapshot
	for _, address := range slices.DeleteFunc(r.domains.Targets(), r.isPeer) {
		below = append(below, r.domains.Snapshot(address))
	}

	r.served.Update(func(txn *mib.Txn) {
		mib.Replace(txn, agreed[*yang.QpCachePolicy](below))
		mib.Replace(txn, agreed[*yang.QpCacheOverride](below))
	})
	return due
}

// agreed returns the rows that all trees have, with the leaves that are the same in all.
func agreed[R yang.Row](trees []*mib.Snapshot) (rows []R) {
	if len(trees) == 0 {
		return nil
	}

	table := yang.TableFor[R]()
	for key, row := range trees[0].Rows(table) {
		if slices.ContainsFunc(trees, func(tree *mib.Snapshot) bool { return tree.Row(table, key) == nil }) {
			continue
		}

		common := table.New()
		for _, column := range table.Columns {
			differs := func(tree *mib.Snapshot) bool { return column.Differs(row, tree.Row(table, key)) }
			if value, has := column.Get(row); has && !slices.ContainsFunc(trees, differs) {
				column.Set(common, value)
			}
		}
		rows = append(rows, common.(R))
	}
	return rows
}

// Edit implements mib.Editor. Each domain takes all of the edit or none.
func (r *Relay) Edit(ctx context.Context, edit mib.Edit) error {
	addresses := r.domains.Targets()
	failures := make([]error, len(addresses))
	var sends sync.WaitGroup
	for i, address := range addresses {
		sends.Go(func() { failures[i] = r.pass(ctx, address, edit) })
	}
	sends.Wait()

	failure := errors.Join(failures...)
	switch {
	case len(addresses) == 0:
		return mib.Refuse(mib.ErrUnavailable, "the controller has no domain, and only a collector can keep a policy")
	case failure == nil:
		r.awaitEcho(ctx, edit)
		return nil
	case slices.Contains(failures, nil): // No refusal, since something has changed.
		return errors.New("only some domains took the change: " + failure.Error())
	}
	return failure
}

func (r *Relay) pass(ctx context.Context, address string, edit mib.Edit) error {
	if r.isPeer(address) {
		return mib.Refuse(mib.ErrInvalid, "%s reads this controller in turn, so nothing is passed to it; make the change there too", address)
	}
	if err := r.send(ctx, address, mib.Edit{Ops: edit.Ops}); err != nil {
		return fmt.Errorf("%s: %w", address, err)
	}
	return nil
}

// awaitEcho lets a client read back what it wrote.
func (r *Relay) awaitEcho(ctx context.Context, edit mib.Edit) {
	ctx, cancel := context.WithTimeout(ctx, echoTimeout)
	defer cancel()
	changes := r.served.Watch(mib.Self, policyTable, overrideTable)
	defer changes.Close()

	for !shows(r.served.Snapshot(mib.Self), edit) && ctx.Err() == nil {
		changes.Next(ctx)
	}
}

// shows reports whether an edit would change nothing in a tree.
func shows(tree *mib.Snapshot, edit mib.Edit) bool {
	edited, err := edit.Apply(tree)
	if err != nil {
		return false
	}

	delta := mib.Delta{Before: tree, After: edited}
	for table := range delta.Tables() {
		for range delta.Rows(table) {
			return false
		}
	}
	return true
}
