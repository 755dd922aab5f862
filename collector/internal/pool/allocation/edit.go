package allocation

import (
	"fmt"
	"slices"
	"time"

	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/internal/fabric/names"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// An edit is an operator's write, while it can still be undone.
type edit struct {
	user string
	undo []func()
}

func (e *Engine) onUndo(undo func()) {
	if e.edit != nil {
		e.edit.undo = append(e.edit.undo, undo)
	}
}

// Edit runs change, which calls Request, Release, Return, SetDrain or SetQuota.
// If it fails, nothing has changed; if not, the next Step gives its writes.
func (e *Engine) Edit(now time.Time, user string, change func() error) error {
	e.now, e.edit = now, &edit{user: user}
	writes, sequence := len(e.decision.Writes), e.lastSequence
	err := change()
	if err == nil && len(e.decision.Writes) > 2*stepWrites {
		err = mib.Refuse(mib.ErrExhausted, "one write changes at most %d entities or rows; send several", grant.MaxCount)
	}

	undo := e.edit.undo
	e.edit = nil
	if err != nil {
		for _, step := range slices.Backward(undo) {
			step()
		}
		e.decision.Writes, e.lastSequence = e.decision.Writes[:writes], sequence
	}
	return err
}

// Request reserves what a host needs, or queues the need if it may wait.
func (e *Engine) Request(hostName string, need grant.Need) error {
	if err := need.Check(); err != nil {
		return mib.Refuse(mib.ErrInvalid, "%w", err)
	}
	if d := e.demands[need.ID]; d != nil {
		return e.repeat(d, hostName, need)
	}

	host, err := e.findHost(hostName)
	if err != nil {
		return err
	}

	e.pass++
	round := e.pass
	for _, ahead := range e.queue {
		if n, classes := e.assess(ahead, round); n > 0 { // The next step serves it.
			claim(classes, round)
		}
	}

	d := e.admit(host, need, yang.DemandOriginOperator)
	switch n, classes := e.assess(d, round); {
	case n > 0:
		e.place(d, n, classes)
	case d.shortage.unreachable && !need.Queue:
		return mib.Refuse(mib.ErrUnavailable, "%s; check its agent, or queue the request", d.explain())
	case !need.Queue:
		return mib.Refuse(mib.ErrExhausted, "%s; ask for fewer, or queue the request", d.explain())
	case len(e.queue) > maxQueue:
		return mib.Refuse(mib.ErrExhausted, "%s, and the queue is full at %d requests; release some", d.explain(), maxQueue)
	}
	return nil
}

// repeat takes a request whose ID is in use.
func (e *Engine) repeat(d *demand, hostName string, need grant.Need) error {
	sameHost := e.isHostOf(d, hostName)
	need.Queue = d.Queue // Willingness to wait is not part of what is asked for.
	switch {
	case d.Released:
		return mib.Refuse(mib.ErrConflict, "request %s is being released; wait for that, or use another ID", d.ID)
	case sameHost && d.Need == need:
		return nil
	case sameHost && d.Origin == yang.DemandOriginAdopted && d.Kind == need.Kind && d.live <= need.Count:
		e.restate(d, need, yang.DemandOriginOperator)
		return nil
	}
	return mib.Refuse(mib.ErrConflict, "request %s already exists with other contents (%s for %s); release it, or use another ID",
		d.ID, describe(d.Need, max(d.Count, d.live)), d.hostName())
}

// isHostOf reports whether a name means a demand's host, which may not have reported yet.
func (e *Engine) isHostOf(d *demand, name string) bool {
	if name == d.Host || name == d.hostName() {
		return true
	}
	if named := e.hosts.Matches(name); len(named) > 0 {
		return slices.Contains(named, d.host)
	}
	return names.Same(name, d.hostName())
}

// HostKey returns what all spellings of one host have in common, as far as is known.
func (e *Engine) HostKey(name string) string {
	if a, err := e.hosts.Find(name); err == nil {
		return a.GUID
	}
	return names.Fold(name)
}

// findHost takes, of hosts that share a name, the one that answers.
func (e *Engine) findHost(name string) (*agent, error) {
	named := e.hosts.Matches(name)
	if reachable := slices.DeleteFunc(slices.Clone(named), func(a *agent) bool { return !a.Reachable }); len(reachable) > 0 {
		named = reachable
	}

	switch len(named) {
	case 0:
		return nil, mib.Refuse(mib.ErrInvalid, "unknown host %q; it must be a target of this collector, with pool.host: true in its agent's settings", name)
	case 1:
		return named[0], nil
	}
	return nil, mib.Refuse(mib.ErrInvalid, "%d hosts are named %q; give a GUID instead, such as %s", len(named), name, named[0].GUID)
}

// Release withdraws a request, if there is one with that ID.
func (e *Engine) Release(id string) error {
	d := e.demands[id]
	if d == nil {
		return nil
	}
	if d.Origin == yang.DemandOriginHost && d.host.Reachable && !d.Released && d.disowned == "" {
		return d.refuseOwn()
	}
	e.withdraw(d, "")
	return nil
}

func (d *demand) refuseOwn() error {
	return mib.Refuse(mib.ErrConflict, "%s states request %s itself; change pool.demands in its agent's settings, or release an entity that has failed singly", d.hostName(), d.ID)
}

// works reports whether a granted entity is of use to its host, as far as is known.
func (x *entity) works() bool {
	return x.owner != nil && x.owner.Reachable && x.Fault == "" && x.demand.host.Reachable
}

// Return takes one entity from a request, which gets no other for it unless it
// is a host's own. With force
// the operator vouches that the host has stopped using it.
func (e *Engine) Return(id, guid string, force bool) error {
	x := e.entities[guid]
	switch {
	case x == nil:
		return mib.Refuse(mib.ErrInvalid, "unknown entity %s; take a GUID from the pool's list", guid)
	case x.grant == nil:
		return nil
	case x.demand.ID != id:
		return mib.Refuse(mib.ErrConflict, "entity %s belongs to request %s, not to %s", guid, x.demand.ID, id)
	}

	d := x.demand
	if x.grant.live() {
		if d.Origin == yang.DemandOriginHost && !d.Released && d.surplus() == 0 && x.works() {
			return d.refuseOwn()
		}
		record := d.Demand
		if d.Origin == yang.DemandOriginOperator {
			record.Returned++
			e.putDemand(record)
		}
		e.release(x, "an operator released it")
	}

	g := *x.grant
	g.Returned, g.Forced = true, g.Forced || force
	if g.Forced != x.grant.Forced {
		e.auditEntity(x, "force", "an operator vouches that the host has let go")
	}
	if g != *x.grant {
		e.setGrant(x, &g)
	}
	return nil
}

// SetQuota sets a quota, or removes it.
func (e *Engine) SetQuota(q Quota, present bool) {
	if old, was := e.quotas.written(q.Kind).Get(q.Host); was == present && (!present || old == q.Limit) {
		return
	}
	e.setQuota(q, present)
	e.enforceAnew(q.Host)

	detail := fmt.Sprintf("%s %d", q.Kind, q.Limit)
	if !present {
		detail = q.Kind.String() + " removed"
	}
	e.audit(Event{Action: "quota", Host: q.Host, Detail: detail})
}
