// Package datastore is the one gate through which every protocol writes.
package datastore

import (
	"context"
	"sync"

	"github.com/rackvane/rackvane/internal/auth"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A Session is a NETCONF session ID. Zero is a writer without a session.
type Session uint32

// A Datastore checks who writes, honours the lock, and hands an edit to the
// owner of its tables.
type Datastore struct {
	editors map[*yang.Table]mib.Editor

	mu     sync.Mutex
	holder Session
}

// New returns a datastore in which only the editors' tables can be written.
func New(editors map[*yang.Table]mib.Editor) *Datastore { return &Datastore{editors: editors} }

// Writable reports whether this process takes writes to a table.
func (d *Datastore) Writable(table *yang.Table) bool { return d.editors[table] != nil }

// Edit applies an edit, all or nothing, on behalf of a user.
func (d *Datastore) Edit(ctx context.Context, user auth.Identity, from Session, edit mib.Edit) error {
	if !user.Admin {
		return mib.Refuse(mib.ErrDenied, "user %q is a reader; writing needs the role admin", user.Name)
	}
	if holder := d.Holder(); holder != 0 && holder != from {
		return mib.Refuse(mib.ErrUnavailable, "NETCONF session %d has locked the configuration; try again later", holder)
	}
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
	edit.User = user.Name
	return owner.Edit(ctx, edit)
}

// Holder returns the session that holds the lock, or zero.
func (d *Datastore) Holder() Session {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.holder
}

// Lock refuses the edits that others begin from now on. If the lock is already
// held, it returns the holder and false.
func (d *Datastore) Lock(s Session) (holder Session, ok bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.holder != 0 {
		return d.holder, false
	}
	d.holder = s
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
