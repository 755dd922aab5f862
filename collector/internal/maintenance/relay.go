package maintenance

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/rackvane/rackvane/collector/internal/derive"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A Send carries an edit to the domain at an address.
type Send func(ctx context.Context, address string, edit mib.Edit) error

// A Relay is a controller's maintenance. It stores nothing.
type Relay struct {
	served, domains *mib.Store
	send            Send
	loop            *derive.Loop
	changes         *mib.Watcher
}

// NewRelay returns the relay of the domains in a store.
func NewRelay(served, domains *mib.Store, send Send) *Relay {
	r := &Relay{served: served, domains: domains, send: send}
	r.loop = derive.New(r.step)
	r.changes = r.loop.Watch(domains, mib.Others, inForce)
	return r
}

// Run keeps the table current until ctx ends.
func (r *Relay) Run(ctx context.Context) error { return r.loop.Run(ctx) }

// step also ends the rows of a silent domain on time.
func (r *Relay) step(now time.Time) (due time.Time) {
	r.changes.Take()

	var shown showing
	for _, address := range r.domains.Targets() {
		for row := range mib.All[*yang.TopologyMaintenance](r.domains.Snapshot(address)) {
			shown.add(row, now)
		}
	}
	return nextLook(shown.publish(r.served), now)
}

// Edit implements mib.Editor. Each domain takes all of its share or none.
func (r *Relay) Edit(ctx context.Context, edit mib.Edit) error {
	f, shares := fabric.Known(r.served.Snapshot(mib.Self)), map[string][]mib.Op{}
	for _, op := range edit.Ops {
		w, isRow := op.Row.(*window)
		switch {
		case !isRow || op.Column != nil:
			return mib.Refuse(mib.ErrInvalid, "a controller passes on whole, single rows of %s; send anything else to a collector", windows.Path())
		case op.Verb == mib.Remove:
			r.routeEnd(f, w.GetSubject(), shares)
		default:
			if err := r.routeStart(f, op, edit.User, shares); err != nil {
				return err
			}
		}
	}

	var failures []error
	for _, address := range slices.Sorted(maps.Keys(shares)) {
		failures = append(failures, r.send(ctx, address, mib.Edit{Ops: shares[address]}))
	}

	failure := errors.Join(failures...)
	if failure != nil && slices.Contains(failures, nil) { // No refusal, since something has changed.
		return errors.New("only some domains took the change, so repeat it: " + failure.Error())
	}
	return failure
}

// routeStart gives a window to the domains that read its node, and to those that answer
// and hear it, since they have findings of their own about their borders.
func (r *Relay) routeStart(f *fabric.Fabric, op mib.Op, user string, shares map[string][]mib.Op) error {
	w := new(*op.Row.(*window))
	part, err := f.Find(w.GetSubject())
	if err != nil {
		return mib.Refuse(mib.ErrInvalid, "%w", err)
	}
	w.Subject, w.User = new(fabric.Subject(part.Node.GetId(), part.Port)), new(via(w.GetUser(), user))

	routed := false
	for _, address := range r.domains.Targets() {
		domain := r.domains.Snapshot(address)
		n := fabric.Known(domain).Node(part.Node.GetId())
		if n == nil {
			continue
		}

		if n.Source == yang.NodeSourceSelf || (domain.Contact().Fresh && n.Port(part.Port).CheckCabled() == nil) {
			shares[address], routed = append(shares[address], op.Verb.Op(w)), true
		}
	}

	if routed {
		return nil
	}
	if err := part.CheckCabled(); err != nil {
		return mib.Refuse(mib.ErrInvalid, "%w", err)
	}
	return mib.Refuse(mib.ErrUnavailable, "no domain that answers knows %s, and only a collector can keep its maintenance", part)
}

// routeEnd removes a part's windows from each domain that has one, under whatever subject.
func (r *Relay) routeEnd(f *fabric.Fabric, subject string, shares map[string][]mib.Op) {
	part, unknown := f.Find(subject)
	for _, address := range r.domains.Targets() {
		domain := r.domains.Snapshot(address)

		var row *yang.TopologyMaintenance
		if unknown == nil {
			row = mib.Get(domain, &yang.TopologyMaintenance{Id: new(fabric.MaintenanceID(part.Node.GetId(), part.Port))})
		}
		if row == nil {
			row = withSubject(domain, subject)
		}

		if row != nil {
			shares[address] = append(shares[address], mib.Remove.Op(&window{Subject: row.Subject}))
		}
	}
}

func withSubject(domain *mib.Snapshot, subject string) *yang.TopologyMaintenance {
	for row := range mib.All[*yang.TopologyMaintenance](domain) {
		if row.GetSubject() == subject {
			return row
		}
	}
	return nil
}
