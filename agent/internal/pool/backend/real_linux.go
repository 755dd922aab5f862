package backend

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
)

// hardware is the part of a real device side that differs between back ends.
type hardware interface {
	// enumerate is Device.Enumerate.
	enumerate(context.Context, *claims) (Inventory, error)
	// inspect fails unless a free entity can be handed out, and returns what
	// tells it from anything that may later take its name.
	inspect(entity string) (identity string, err error)
	// identify returns the same for an entity that g has had, in use or not. It
	// withdraws the export of an outdated claim, if that would stand in g's way.
	identify(g Grant, outdated claim) (identity string, err error)
	// admit is Device.Grant, for a claimed entity.
	admit(ctx context.Context, g Grant, identity string) (handle string, err error)
	// reclaim is Device.Revoke. The claim has no identity if the entity was replaced.
	reclaim(ctx context.Context, g Grant, c claim) error
}

func realDevice(c DeviceConfig, env Env) (Device, error) {
	if env.StateDir == "" {
		return nil, fmt.Errorf("pool device %q must remember its grants; set state-dir", c.Name)
	}

	d := &claimedDevice{claims: claims{dir: filepath.Join(env.StateDir, "claims", c.Name), books: env.Books}}
	switch c.Backend {
	case "nvme-tcp":
		d.hardware = newNVMeDevice(c, &d.claims)
	case "gpu":
		d.hardware = gpuDevice{books: env.Books, log: env.Log}
	case "sriov":
		d.hardware = sriovDevice{c}
	case "macvlan":
		d.hardware = macvlanDevice{c}
	case "exec":
		hardware, err := newExecDevice(c, env, &d.claims)
		if err != nil {
			return nil, err
		}
		d.hardware = hardware
	}
	return d, nil
}

func (h hosts) addReal(c HostConfig, env Env) {
	h["nvme-tcp"] = &cancellableHost{host: nvmeHost{c.Networks}}
	h["sriov"] = &cancellableHost{host: sriovHost{}}
	h["macvlan"] = macvlanHost{c.Namespace}
	h["exec"] = execHost{programs: c.Programs, begun: claims{dir: filepath.Join(env.StateDir, "attached")}}
	h["gpu"] = gpuHost{dir: cmp.Or(c.CDIDir, "/var/run/cdi"), root: "/"}
}

// A claimedDevice lets hardware act only on entities that it has claimed.
type claimedDevice struct {
	hardware hardware
	claims   claims
	calls    callsByKey
}

func (d *claimedDevice) Enumerate(ctx context.Context) (Inventory, error) {
	return runCancellable(ctx, &d.calls, "", func() (Inventory, error) { return d.enumerate(ctx) })
}

func (d *claimedDevice) Grant(ctx context.Context, g Grant) (string, error) {
	return runCancellable(ctx, &d.calls, "/"+g.Entity, func() (string, error) {
		if err := d.remeasure(ctx, g.Entity); err != nil {
			return "", err
		}

		// Claiming shares Enumerate's turn, whose probes would look like users.
		c, err := runCancellable(ctx, &d.calls, "", func() (claim, error) { return d.claim(ctx, g) })
		if err != nil {
			return "", err
		}

		handle, err := d.hardware.admit(ctx, g, c.Identity)
		if err != nil || !c.Unexported {
			return handle, err
		}

		// No host learns of the grant before this returns.
		c.Unexported = false
		return handle, d.claims.save(c)
	})
}

// claim returns g's claim, which it makes if the entity is free.
func (d *claimedDevice) claim(ctx context.Context, g Grant) (claim, error) {
	c, err := d.currentClaim(ctx, g)
	switch {
	case err != nil:
		return c, err
	case c.Grant == g.id():
		return d.note(ctx, c)
	case c.Grant != "":
		return c, ErrHeld
	}

	identity, err := d.hardware.inspect(g.Entity)
	if err != nil {
		return c, err
	}
	return d.lend(ctx, claim{Entity: g.Entity, Grant: g.id(), Identity: identity, Unexported: true})
}

// currentClaim returns the entity's claim, made good where the manager knows of
// an export that the state folder does not.
func (d *claimedDevice) currentClaim(ctx context.Context, g Grant) (claim, error) {
	c, err := d.claims.load(g.Entity)
	switch {
	case err != nil || g.Identity == "":
		return c, err
	case c.Grant == g.id():
		c.Unexported = false
		return c, nil
	}

	inventory, err := d.hardware.enumerate(ctx, &d.claims)
	if err != nil {
		return c, err
	}
	granted := func(e Entity) bool { return e.Name == g.Entity && e.Identity == g.Identity }
	if !slices.ContainsFunc(inventory.Entities, granted) {
		return c, notGranted(g.Entity)
	}

	identity, err := d.hardware.identify(g, c)
	if err != nil {
		return c, err
	}
	c = claim{Entity: g.Entity, Grant: g.id(), Identity: identity}
	return c, d.claims.move(c)
}

func (d *claimedDevice) Revoke(ctx context.Context, g Grant) error {
	_, err := runCancellable(ctx, &d.calls, "/"+g.Entity, func() (claim, error) {
		// This waits, too, for a claim that an abandoned Grant is still storing.
		c, err := runCancellable(ctx, &d.calls, "", func() (claim, error) { return d.currentClaim(ctx, g) })
		switch {
		case err != nil:
			return c, err
		case g.Replaced:
			c = claim{Unexported: true}
		case c.Grant != g.id():
			return c, nil
		}

		if err := d.hardware.reclaim(ctx, g, c); err != nil {
			return c, err
		}
		return c, d.claims.save(claim{Entity: g.Entity})
	})
	return err
}

func notGranted(entity string) error {
	return fmt.Errorf("%s is not what was granted; put that back, or release it by force", entity)
}
