package backend

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/rackvane/rackvane/internal/statefile"
)

// hardware is the part of a real device side that differs between back ends.
type hardware interface {
	// enumerate is Device.Enumerate.
	enumerate(context.Context, *claims) (Inventory, error)
	// inspect fails unless a free entity can be handed out, and returns what
	// tells it from anything that may later take its name.
	inspect(entity string) (identity string, err error)
	// admit is Device.Grant, for a claimed entity.
	admit(ctx context.Context, g Grant, identity string) (handle string, err error)
	// reclaim is Device.Revoke, for a claimed entity.
	reclaim(ctx context.Context, g Grant, identity string) error
}

func realDevice(c DeviceConfig, env Env) (Device, error) {
	if env.StateDir == "" {
		return nil, fmt.Errorf("pool device %q must remember its grants; set state-dir", c.Name)
	}
	d := &claimedDevice{claims: claims{dir: filepath.Join(env.StateDir, "claims", c.Name)}}
	switch c.Backend {
	case "nvme-tcp":
		d.hardware = newNVMeDevice(c)
	case "sriov":
		d.hardware = sriovDevice{c}
	case "macvlan":
		d.hardware = macvlanDevice{c}
	case "exec":
		d.hardware = execDevice{c}
	}
	return d, nil
}

func (h hosts) addReal(c HostConfig, env Env) {
	h["nvme-tcp"] = &patientHost{host: nvmeHost{c.Networks}}
	h["sriov"] = &patientHost{host: sriovHost{}}
	h["macvlan"] = macvlanHost{c.Namespace}
	h["exec"] = execHost{c.Programs, claims{filepath.Join(env.StateDir, "attached")}}
}

const claimVersion = 1

// A claim is stored after an entity has passed inspection and before it is
// first touched. It is the only licence to wipe: the caller's own record cannot
// tell a grant that was refused from one that a reboot has undone.
type claim struct {
	Entity   string `json:"entity"`
	Grant    string `json:"grant"` // empty while the entity is free
	Identity string `json:"identity"`
}

type claims struct{ dir string }

func (c *claims) path(entity string) string { return filepath.Join(c.dir, digest(entity)+".json") }

func (c *claims) load(entity string) (stored claim, err error) {
	_, err = statefile.Load(c.path(entity), claimVersion, &stored)
	return stored, err
}

func (c *claims) save(stored claim) error {
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return err
	}
	return statefile.Save(c.path(stored.Entity), claimVersion, stored)
}

// examine records in each entity what check finds wrong with it. A fault has a
// held entity wiped, so the agent's own want of descriptors or memory is none.
func (c *claims) examine(entities []Entity, check func(*Entity, claim) error) {
	for i := range entities {
		stored, err := c.load(entities[i].Name)
		if err == nil {
			err = check(&entities[i], stored)
		}
		if err != nil && !errors.Is(err, unix.EMFILE) && !errors.Is(err, unix.ENFILE) && !errors.Is(err, unix.ENOMEM) {
			entities[i].Fault = err.Error()
		}
	}
}

// A claimedDevice lets hardware act only on entities that it has claimed.
type claimedDevice struct {
	hardware hardware
	claims   claims
	turns    turns
}

func (d *claimedDevice) Enumerate(ctx context.Context) (Inventory, error) {
	return inTurn(ctx, &d.turns, "", func() (Inventory, error) { return d.hardware.enumerate(ctx, &d.claims) })
}

func (d *claimedDevice) Grant(ctx context.Context, g Grant) (string, error) {
	return inTurn(ctx, &d.turns, "/"+g.Entity, func() (string, error) {
		// Claiming shares Enumerate's turn, whose probes would look like users.
		stored, err := inTurn(ctx, &d.turns, "", func() (claim, error) { return d.claim(g) })
		if err != nil {
			return "", err
		}
		return d.hardware.admit(ctx, g, stored.Identity)
	})
}

func (d *claimedDevice) claim(g Grant) (claim, error) {
	stored, err := d.claims.load(g.Entity)
	switch {
	case err != nil || stored.Grant == g.id():
		return stored, err
	case stored.Grant != "":
		return stored, ErrHeld
	}
	stored = claim{Entity: g.Entity, Grant: g.id()}
	if stored.Identity, err = d.hardware.inspect(g.Entity); err != nil {
		return stored, err
	}
	return stored, d.claims.save(stored)
}

func (d *claimedDevice) Revoke(ctx context.Context, g Grant) error {
	_, err := inTurn(ctx, &d.turns, "/"+g.Entity, func() (claim, error) {
		// This waits, too, for a claim that an abandoned Grant is still storing.
		stored, err := inTurn(ctx, &d.turns, "", func() (claim, error) { return d.claims.load(g.Entity) })
		if err != nil || stored.Grant != g.id() {
			return stored, err
		}
		if err := d.hardware.reclaim(ctx, g, stored.Identity); err != nil {
			return stored, err
		}
		return stored, d.claims.save(claim{Entity: g.Entity})
	})
	return err
}
