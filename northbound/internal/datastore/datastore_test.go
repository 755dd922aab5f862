package datastore

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/process/auth"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// An editor notes who has edited, and holds each edit until proceed is closed.
type editor struct {
	users   chan string
	proceed chan struct{}
}

func (e *editor) Edit(_ context.Context, edit mib.Edit) error {
	e.users <- edit.User
	<-e.proceed
	return nil
}

// A rig is a datastore in which /qp-cache and /compute/config have different editors.
type rig struct {
	*Datastore
	t       *testing.T
	keyring *auth.Keyring
	editor  *editor
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, keyring: new(auth.Keyring), editor: &editor{users: make(chan string, 10), proceed: make(chan struct{})}}
	r.giveRole("admin")
	r.Datastore = New(map[*yang.Table]mib.Editor{
		yang.TableFor[*yang.QpCachePolicy]():    r.editor,
		yang.TableFor[*yang.QpCacheSelection](): r.editor,
		yang.TableFor[*yang.ComputeConfig]():    new(editor),
	})
	return r
}

func (r *rig) giveRole(role string) {
	if err := r.keyring.Reload(rackvane.TLS{}, []rackvane.User{{Name: "ops", Role: role, Password: "example"}}); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) login() auth.Login { return r.keyring.ByPassword("ops", "example") }

func editOf(rows ...yang.Row) mib.Edit {
	edit := mib.Edit{User: "somebody else"}
	for _, row := range rows {
		edit.Ops = append(edit.Ops, mib.Merge.Op(row))
	}
	return edit
}

func (r *rig) edit(from Session) error {
	return r.Edit(r.t.Context(), r.login(), from, editOf(&yang.QpCachePolicy{}))
}

// begin starts a write, and returns once it has come as far as it can.
func begin(write func() error) <-chan error {
	outcome := make(chan error, 1)
	go func() { outcome <- write() }()
	synctest.Wait()
	return outcome
}

func (r *rig) expect(err, reason error, text string) {
	r.t.Helper()
	if !errors.Is(err, reason) || (err != nil && !strings.Contains(err.Error(), text)) {
		r.t.Errorf("got %v; want %v, with %q", err, reason, text)
	}
}

func TestAnEditGoesToOneOwnerInTheNameOfAnAdmin(t *testing.T) {
	r := newRig(t)
	close(r.editor.proceed)
	write := func(login auth.Login, rows ...yang.Row) error { return r.Edit(t.Context(), login, 0, editOf(rows...)) }

	r.expect(write(r.login(), &yang.QpCachePolicy{}, &yang.QpCacheSelection{}), nil, "")
	if user := <-r.editor.users; user != "ops" {
		t.Errorf("the edit is in the name of %q", user)
	}

	r.expect(write(r.login()), nil, "")
	r.expect(write(r.login(), &yang.QpCachePolicy{}, &yang.ComputeLocal{}), mib.ErrInvalid, "is state")
	r.expect(write(r.login(), &yang.QpCachePolicy{}, &yang.PoolRequest{}), mib.ErrInvalid, "not written here")
	r.expect(write(r.login(), &yang.QpCachePolicy{}, &yang.ComputeConfig{}), mib.ErrInvalid, "stored apart")
	r.expect(write(r.keyring.ByPassword("ops", "wrong"), &yang.QpCachePolicy{}), mib.ErrDenied, "login")
	r.giveRole("reader")
	r.expect(write(r.login(), &yang.QpCachePolicy{}), mib.ErrDenied, "is a reader")
	if len(r.editor.users) > 0 {
		t.Error("a refused edit reached its editor")
	}
}

func TestTheLockAdmitsOnlyItsHolder(t *testing.T) {
	r := newRig(t)
	close(r.editor.proceed)
	if _, ok := r.Lock(t.Context(), 1); !ok {
		t.Fatal("the free lock was refused")
	}

	for _, s := range []Session{1, 2} {
		if holder, ok := r.Lock(t.Context(), s); ok || holder != 1 {
			t.Errorf("session %d locks again: %d, %v", s, holder, ok)
		}
	}
	r.expect(r.edit(1), nil, "")
	r.expect(r.edit(2), mib.ErrUnavailable, "session 1 has locked")
	r.expect(r.edit(0), mib.ErrUnavailable, "session 1 has locked")

	if r.Unlock(2) || !r.Unlock(1) {
		t.Error("the lock is not released by its holder alone")
	}
	r.expect(r.edit(2), nil, "")
}

func TestTheLockWaitsForEditsInProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		first, second := begin(func() error { return r.edit(0) }), begin(func() error { return r.edit(0) })
		if len(r.editor.users) != 2 {
			t.Error("plain edits wait for each other")
		}

		began := time.Now()
		if holder, ok := r.Lock(t.Context(), 1); ok || holder != 0 || time.Since(began) != exclusiveTimeout {
			t.Errorf("beside endless edits: %d, %v after %v", holder, ok, time.Since(began))
		}

		time.AfterFunc(exclusiveTimeout/2, func() { close(r.editor.proceed) })
		if _, ok := r.Lock(t.Context(), 1); !ok {
			t.Error("the lock was refused though the edits ended in time")
		}
		r.expect(errors.Join(<-first, <-second), nil, "")
	})
}

func TestNobodyWritesBetweenAPlanAndItsEdit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		close(r.editor.proceed)
		planned := make(chan struct{})
		alone := begin(func() error {
			return r.EditAlone(t.Context(), r.login(), 1, func() (mib.Edit, error) {
				<-planned
				return editOf(&yang.QpCachePolicy{}), nil
			})
		})

		waiting := begin(func() error { return r.edit(2) })
		if len(r.editor.users) > 0 {
			t.Error("an edit overtook the plan")
		}

		// A role that is lost during the wait counts.
		r.giveRole("reader")
		close(planned)
		r.expect(<-alone, nil, "")
		r.expect(<-waiting, mib.ErrDenied, "is a reader")
	})
}
