package backend

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Fatalf("got %v, want an error with %q", err, part)
	}
}

// A rig is a device and a host whose agents restart before every call, and make
// every call that succeeds twice.
type rig struct {
	t      *testing.T
	device DeviceConfig
	host   HostConfig
	env    Env
}

func newRig(t *testing.T, c DeviceConfig) *rig {
	c.Name = "dev0"
	return &rig{t: t, device: c, env: Env{Agent: "agent", StateDir: t.TempDir(), Fabric: new(Fabric)}}
}

func (r *rig) deviceSide() Device {
	d, err := NewDevice(r.device, r.env)
	must(r.t, err)
	return d
}

func (r *rig) hostSide() Host {
	h, err := NewHost(r.host, r.env)
	must(r.t, err)
	return h
}

func (r *rig) enumerate() Inventory {
	r.t.Helper()
	inventory, err := r.deviceSide().Enumerate(r.t.Context())
	must(r.t, err)
	return inventory
}

func (r *rig) twice(call func() (string, error)) string {
	r.t.Helper()
	first, err := call()
	must(r.t, err)
	second, err := call()
	must(r.t, err)
	if first != second {
		r.t.Fatalf("got %q, then %q", first, second)
	}
	return first
}

func (r *rig) newGrant(entity string, generation uint64) Grant {
	return Grant{
		Entity: entity, GUID: r.t.Name() + entity, Generation: generation,
		Host: fmt.Sprint("host", generation), Token: fmt.Sprint("secret", generation),
	}
}

func (r *rig) grant(g Grant) Attachment {
	r.t.Helper()
	handle := r.twice(func() (string, error) { return r.deviceSide().Grant(r.t.Context(), g) })
	if strings.Contains(handle, g.Token) {
		r.t.Fatalf("the handle %q has the token", handle)
	}
	return Attachment{GUID: g.GUID, Generation: g.Generation, Host: g.Host, Token: g.Token, Handle: handle}
}

func (r *rig) revoke(g Grant) {
	r.t.Helper()
	g.Token = ""
	r.twice(func() (string, error) { return "", r.deviceSide().Revoke(r.t.Context(), g) })
}

func (r *rig) attach(a Attachment) string {
	r.t.Helper()
	return r.twice(func() (string, error) { return r.hostSide().Attach(r.t.Context(), a) })
}

func (r *rig) detach(a Attachment) {
	r.t.Helper()
	a.Token = ""
	r.twice(func() (string, error) { return "", r.hostSide().Detach(r.t.Context(), a) })
}

func (r *rig) wantRefused(a Attachment) {
	r.t.Helper()
	if local, err := r.hostSide().Attach(r.t.Context(), a); !errors.Is(err, ErrRefused) {
		r.t.Fatalf("attaching %+v gave %q, %v; want a refusal", a, local, err)
	}
}

// testContract takes an entity through two holders. present reports whether a
// local device exists.
func (r *rig) testContract(entity string, present func(local string) bool) {
	t := r.t
	first, second := r.newGrant(entity, 1), r.newGrant(entity, 2)
	r.revoke(r.newGrant(entity, 9))
	a := r.grant(first)
	if _, err := r.deviceSide().Grant(t.Context(), second); !errors.Is(err, ErrHeld) {
		t.Fatalf("a second grant gave %v", err)
	}
	wrongHost, wrongToken := a, a
	wrongHost.Host, wrongToken.Token = "stranger", "guess"
	r.wantRefused(wrongHost)
	r.wantRefused(wrongToken)

	local := r.attach(a)
	r.detach(wrongHost)
	if !present(local) {
		t.Fatalf("%s is absent", local)
	}
	r.detach(a)
	if present(local) {
		t.Fatalf("%s is still there", local)
	}
	r.revoke(first)

	r.grant(second)
	r.wantRefused(a)
	second.Token = "adopted"
	b := r.grant(second)
	local = r.attach(b)
	r.detach(a)
	r.revoke(first)
	if !present(local) {
		t.Fatal("a late release of the first grant ended the second")
	}
	r.detach(b)
	r.revoke(second)
}
