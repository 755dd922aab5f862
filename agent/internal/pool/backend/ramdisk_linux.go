package backend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// ramDisks are anonymous files that only the kernel's target holds open. So one
// outlives the agent, takes no memory while it is free, and is gone with its grant.
type ramDisks struct{ config DeviceConfig }

// size is a whole number of the target's blocks.
func (r ramDisks) size() uint64 { return r.config.size() &^ 4095 }

func (r ramDisks) entities(claims *claims) []Entity {
	entities, shortage := r.config.numbered(), r.checkMemory()
	claims.examine(entities, func(e *Entity, c claim) error {
		e.Size, e.Model = r.size(), cmp.Or(e.Model, "RAM disk")
		if c.Grant == "" {
			return shortage
		}
		return r.verify(e.Name, c.Identity)
	})
	return entities
}

func (r ramDisks) checkMemory() error {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return err
	}
	memory, err := proc.Meminfo()
	if err == nil && memory.MemAvailableBytes != nil && *memory.MemAvailableBytes < r.size() {
		return fmt.Errorf("less than %s of memory is available; free some, or lower size", r.config.Size)
	}
	return err
}

func (r ramDisks) inspect(entity string) (string, error) {
	if _, err := r.config.number(entity); err != nil {
		return "", err
	}
	return MachineID(), r.checkMemory()
}

func (ramDisks) identify(_ string, exported bool) (string, error) {
	if !exported {
		return "an earlier boot", nil
	}
	return MachineID(), nil
}

// verify keeps a host from reconnecting to zeros where its data was.
func (ramDisks) verify(_, identity string) error {
	if identity != MachineID() {
		return errors.New("the RAM disk was lost when its machine rebooted; release it")
	}
	return nil
}

// reserving lets each RAM disk see the memory that the one before it took.
var reserving sync.Mutex

func (r ramDisks) open(_ string, export func(string) error) error {
	fd, err := unix.MemfdCreate("rackvane-"+r.config.Name, unix.MFD_CLOEXEC)
	if err != nil {
		return fmt.Errorf("cannot make a RAM disk: %w", err)
	}
	defer unix.Close(fd)
	if err := r.reserve(fd); err != nil {
		return err
	}
	return export(fmt.Sprint("/proc/self/fd/", fd))
}

// reserve takes the memory now, so that the holder's writes cannot run out of it.
func (r ramDisks) reserve(fd int) error {
	reserving.Lock()
	defer reserving.Unlock()
	if err := r.checkMemory(); err != nil {
		return err
	}

	const step = 16 << 20 // a signal undoes a whole call
	for done, size := int64(0), int64(r.size()); done < size; {
		switch err := unix.Fallocate(fd, 0, done, min(step, size-done)); {
		case err == nil:
			done += step
		case !errors.Is(err, unix.EINTR):
			return fmt.Errorf("cannot reserve %s for a RAM disk: %w; free some memory, or lower size", r.config.Size, err)
		}
	}
	return nil
}

func (ramDisks) wipe(context.Context, string, string) error { return nil }
