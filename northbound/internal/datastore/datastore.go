// Package datastore is the one gate through which every protocol writes.
package datastore

import (
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/rackvane/rackvane/internal/process/auth"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

const (
	exclusive        = math.MaxInt32   // The weight that shuts out all other writers.
	exclusiveTimeout = 5 * time.Second // How long to wait for that.
)

// A Session is a NETCONF session ID. Zero is a writer without a session.
type Session uint32

// A Datastore checks who writes, honours the lock, and hands an edit to the
// owner of its tables.
type Datastore struct {
	editors map[*yang.Table]mib.Editor
	writers *semaphore.Weighted

	mu     sync.Mutex
	holder Session
	since  time.Time
}

// New returns a datastore in which only the editors' tables can be written.
func New(editors map[*yang.Table]mib.Editor) *Datastore {
	return &Datastore{editors: editors, writers: semaphore.NewWeighted(exclusive)}
}

// Writable reports whether this process takes writes to a table.
func (d *Datastore) Writable(table *yang.Table) bool { return d.editors[table] != nil }

// Edit applies an edit, all or nothing, on behalf of a user.
func (d *Datastore) Edit(ctx context.Context, login auth.Login, from Session, edit mib.Edit) error {
	return d.write(ctx, login, from, 1, func() (mib.Edit, error) { return edit, nil })
}

// EditAlone is Edit for one that depends on what exists. No other client writes
// from the call of plan until its edit has been applied.
func (d *Datastore) EditAlone(ctx context.Context, login auth.Login, from Session, plan func() (mib.Edit, error)) error {
	return d.write(ctx, login, from, exclusive, plan)
}

// Admin returns the user of a login that may write anything at this moment.
func Admin(login auth.Login) (auth.Identity, error) {
	user, err := writer(login)
	if err == nil && !user.Admin {
		return user, refuseAdapter(user)
	}
	return user, err
}

// writer returns the user of a login that may write something at this moment.
func writer(login auth.Login) (auth.Identity, error) {
	user, err := login.Identity()
	switch {
	case err != nil:
		return user, mib.Refuse(mib.ErrDenied, "the login no longer holds: %v", err)
	case !user.Admin && !user.Scheduler:
		return user, mib.Refuse(mib.ErrDenied, "user %q is a reader; writing needs the role admin, or for an adapter scheduler", user.Name)
	}
	return user, nil
}

func mayWrite(user auth.Identity, table *yang.Table) bool {
	return user.Admin || table == yang.TableFor[*yang.TopologySchedulerReport]() || table == yang.TableFor[*yang.TopologySchedulerClaim]()
}

func refuseAdapter(user auth.Identity) error {
	return mib.Refuse(mib.ErrDenied, "user %q may only report what a scheduler holds, over gNMI; this needs the role admin", user.Name)
}

func (d *Datastore) write(ctx context.Context, login auth.Login, from Session, weight int64, plan func() (mib.Edit, error)) error {
	if _, err := writer(login); err != nil {
		return err
	}
	if err := d.enter(ctx, weight); err != nil {
		return err
	}
	defer d.writers.Release(weight)

	user, err := writer(login) // The wait may have outlasted it.
	if err != nil {
		return err
	}
	if holder, _ := d.Holder(); holder != 0 && holder != from {
		return mib.Refuse(mib.ErrUnavailable, "NETCONF session %d has locked the configuration; try again later", holder)
	}

	edit, err := plan()
	if err != nil {
		return err
	}
	if slices.ContainsFunc(edit.Ops, func(op mib.Op) bool { return !mayWrite(user, op.Table) }) {
		return refuseAdapter(user)
	}
	if !user.Admin {
		edit.Epoch = 0 // It would fence other writers.
	}

	edit.User = user.Name
	return d.dispatch(ctx, edit)
}

func (d *Datastore) enter(ctx context.Context, weight int64) error {
	if weight == exclusive { // Those who come later queue behind this one.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, exclusiveTimeout)
		defer cancel()
	}
	if d.writers.Acquire(ctx, weight) != nil {
		return mib.Refuse(mib.ErrUnavailable, "another write is still in progress; try again later")
	}
	return nil
}

func (d *Datastore) dispatch(ctx context.Context, edit mib.Edit) error {
	var owner mib.Editor
	for _, op := range edit.Ops {
		editor := d.editors[op.Table]
		switch {
		case !op.Table.Config:
			return mib.Refuse(mib.ErrInvalid, "%s is state, and cannot be written", op.Table.Path())
		case editor == nil:
			return mib.Refuse(mib.ErrInvalid, "%s is not written here; send it to the role that serves it", op.Table.Path())
		case owner != nil && editor != owner:
			return mib.Refuse(mib.ErrInvalid, "%s and %s are stored apart, and cannot change in one transaction; send two",
				edit.Ops[0].Table.Path(), op.Table.Path())
		}
		owner = editor
	}

	if owner == nil {
		return nil
	}
	return owner.Edit(ctx, edit)
}

// Holder returns the session that holds the lock, or zero, and since when.
func (d *Datastore) Holder() (Session, time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.holder, d.since
}

// Lock waits for the edits in progress, and refuses those of others from then
// on. If it fails it returns the holder, which is zero for an edit that went on too long.
func (d *Datastore) Lock(ctx context.Context, s Session) (holder Session, ok bool) {
	if holder, _ := d.Holder(); holder != 0 || d.enter(ctx, exclusive) != nil {
		return holder, false
	}
	defer d.writers.Release(exclusive)
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.holder != 0 {
		return d.holder, false
	}
	d.holder, d.since = s, time.Now()
	return s, true
}

// Unlock releases the lock, and reports whether s held it.
func (d *Datastore) Unlock(s Session) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.holder != s {
		return false
	}
	d.holder = 0
	return true
}
