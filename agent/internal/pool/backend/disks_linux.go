package backend

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

// wipeStep is how much is zeroed between two looks at the context.
const wipeStep = 64 << 20

// disks are the operator's files and block devices. An entity's name is its path.
type disks struct {
	config DeviceConfig
	claims *claims
	// unopened has the paths that no process was last seen to hold. Searching all
	// processes is too slow for every enumeration, but no grant goes without it.
	unopened sync.Map
	// wiped has, by path, the offset at which an interrupted wipe goes on.
	wiped sync.Map
}

func (d *disks) entities(claims *claims) []Entity {
	entities := make([]Entity, len(d.config.Paths))
	for i, path := range d.config.Paths {
		entities[i] = Entity{Name: path, Kind: d.config.Kind, Model: d.config.Model}
	}

	users := newSurvey(claims)
	claims.examine(entities, func(e *Entity, c claim) error {
		found, err := findDisk(e.Name)
		if err != nil {
			return err
		}
		e.Size, e.Model = found.size, cmp.Or(e.Model, found.model)
		e.Identity, e.Unique = found.identity, found.unique
		if c.Grant != "" {
			return found.is(c.Identity)
		}

		if _, ok := d.unopened.Load(e.Name); ok {
			return users.checkKernel(found)
		}
		return d.checkUnused(found, users)
	})
	return entities
}

func (d *disks) checkUnused(found disk, users *survey) error {
	d.unopened.Delete(found.path)
	if err := users.checkKernel(found); err != nil {
		return err
	}
	if err := users.checkProcesses(found); err != nil {
		return err
	}
	d.unopened.Store(found.path, true)
	return nil
}

func (d *disks) find(entity string) (disk, error) {
	if !slices.Contains(d.config.Paths, entity) {
		return disk{}, fmt.Errorf("%q is not among the paths of device %s; list it there", entity, d.config.Name)
	}
	return findDisk(entity)
}

func (d *disks) inspect(entity string) (string, error) {
	found, err := d.find(entity)
	if err != nil {
		return "", err
	}
	d.wiped.Delete(entity)
	return found.identity, d.checkUnused(found, newSurvey(d.claims))
}

func (d *disks) identify(entity string, _ bool) (string, error) {
	d.wiped.Delete(entity)
	found, err := d.find(entity)
	return found.identity, err
}

func (d *disks) verify(entity, identity string) error {
	found, err := d.find(entity)
	if err != nil {
		return err
	}
	return found.is(identity)
}

// exporting makes checking and exporting one step, for two names of one disk.
var exporting sync.Mutex

// open inspects again, since a reboot may have mounted what the holder wrote.
func (d *disks) open(entity string, export func(string) error) error {
	exporting.Lock()
	defer exporting.Unlock()
	if _, err := d.inspect(entity); err != nil {
		return err
	}
	return export(entity)
}

func (d *disks) wipe(ctx context.Context, entity, identity string) error {
	found, err := d.find(entity)
	if err != nil {
		return err
	}
	if err := found.is(identity); err != nil {
		return err
	}
	if err := d.checkUnused(found, newSurvey(d.claims)); err != nil {
		return err
	}

	f, err := found.openAlone(os.O_RDWR)
	if err != nil {
		return err
	}
	defer f.Close()

	// A wipe that was cut short goes on where it stopped.
	resume, _ := d.wiped.LoadOrStore(entity, int64(0))
	for done, size := resume.(int64), int64(found.size); done < size; done += wipeStep {
		d.wiped.Store(entity, done)
		if err := ctx.Err(); err != nil {
			return fmt.Errorf("%s is %d%% wiped: %w", entity, 100*done/size, err)
		}
		if err := zero(f, done, min(wipeStep, size-done)); err != nil {
			return fmt.Errorf("cannot wipe %s: %w", entity, err)
		}
	}

	d.wiped.Delete(entity)
	return f.Sync()
}

// zero leaves the work to the disk or the file system where it can.
func zero(f *os.File, offset, length int64) error {
	for _, mode := range []uint32{unix.FALLOC_FL_ZERO_RANGE, unix.FALLOC_FL_PUNCH_HOLE} {
		if unix.Fallocate(int(f.Fd()), mode|unix.FALLOC_FL_KEEP_SIZE, offset, length) == nil {
			return nil
		}
	}
	_, err := f.WriteAt(make([]byte, length), offset)
	return err
}
