package backend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
)

// OpenBooks takes what the claims in a state folder have lent out of a meter's free capacity.
func OpenBooks(meter Meter, stateDir string) (*Books, error) {
	held, err := (&claims{dir: filepath.Join(stateDir, "claims", "any")}).held()
	if err != nil {
		return nil, err
	}

	b := &Books{meter: meter, lent: map[string]string{}}
	for path, c := range held {
		b.enter(path, c.Measured)
	}
	return b, nil
}

// measurable is hardware whose entities may be measured devices.
type measurable interface {
	// measuredAs returns the UUIDs or PCI addresses under which an entity may be measured, the best first.
	measuredAs(entity string) []string
}

// namesOf returns nothing for an entity that the books do not concern.
func (d *claimedDevice) namesOf(entity string) []string {
	if m, isMeasurable := d.hardware.(measurable); isMeasurable && d.claims.books != nil {
		return m.measuredAs(entity)
	}
	return nil
}

// A standing is what the measurements say of an entity.
type standing struct{ id, fault, busy string }

// standingOf is empty for an entity that is not measured.
func (d *claimedDevice) standingOf(ctx context.Context, entity string) (standing, error) {
	names := d.namesOf(entity)
	if len(names) == 0 {
		return standing{}, nil
	}
	reading, err := d.claims.books.reading(ctx)
	if err != nil {
		return standing{}, err
	}

	i := slices.IndexFunc(names, func(id string) bool {
		_, isMeasured := find(reading, id)
		return isMeasured
	})
	if i < 0 {
		return standing{}, nil
	}

	s := standing{id: names[i]}
	p, _ := find(reading, s.id)
	switch {
	case p.Address != "" && function(p.Address).driver() == "vfio-pci" && p.UUID != s.id:
		return s, nil // Its own driver has lost it, as it should.
	case p.Fault != "":
		s.fault = p.Fault
	case !d.claims.books.lends(d.claims.dir, s.id): // Otherwise its processes are the holders'.
		s.busy = p.use()
	}
	return s, p.outage(reading)
}

// enumerate gives the entities that are measured devices their faults and their use.
func (d *claimedDevice) enumerate(ctx context.Context) (Inventory, error) {
	inventory, err := d.hardware.enumerate(ctx, &d.claims)
	if err != nil {
		return Inventory{}, err
	}

	for i := range inventory.Entities {
		e := &inventory.Entities[i]
		s, err := d.standingOf(ctx, e.Name)
		if err != nil {
			return Inventory{}, err
		}
		e.Fault, e.Busy = cmp.Or(e.Fault, s.fault), s.busy
	}
	return inventory, nil
}

// remeasure has a free entity measured anew, since a process may have started after the last time.
func (d *claimedDevice) remeasure(ctx context.Context, entity string) error {
	s, _ := d.standingOf(ctx, entity)
	if c, err := d.claims.load(entity); err != nil || s.id == "" || c.Grant != "" {
		return err
	}
	_, err := d.claims.books.meter.Refresh(ctx)
	return err
}

// lend stores a new claim, unless its entity is a measured device that is busy or has failed.
func (d *claimedDevice) lend(ctx context.Context, c claim) (claim, error) {
	if books := d.claims.books; books != nil {
		books.lending.Lock()
		defer books.lending.Unlock()
	}

	s, err := d.standingOf(ctx, c.Entity)
	switch {
	case err != nil:
		return c, err
	case s.fault != "":
		return c, fmt.Errorf("%s has failed: %s", c.Entity, s.fault)
	case s.busy != "":
		return c, errors.New(c.Entity + " is busy: " + s.busy)
	}

	c.Measured = s.id
	return c, d.claims.save(c)
}

// note enters in the books a claim that was made good, or made before its entity was measured.
func (d *claimedDevice) note(ctx context.Context, c claim) (claim, error) {
	s, _ := d.standingOf(ctx, c.Entity)
	if c.Measured != "" || s.id == "" {
		return c, nil
	}

	c.Measured = s.id
	return c, d.claims.save(c)
}
