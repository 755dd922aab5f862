package backend

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/rackvane/rackvane/agent/internal/capacity"
	"github.com/rackvane/rackvane/internal/domain/compute"
	machine "github.com/rackvane/rackvane/internal/machine/hardware"
	"github.com/rackvane/rackvane/internal/text"
)

// A Meter measures the machine's devices, as a capacity.Monitor does.
type Meter interface {
	Reading() capacity.Reading
	Recorded() <-chan struct{}
	Refresh(context.Context) (capacity.Reading, error)
	SetLent(id string, lent bool)
	Reset(ctx context.Context, uuid string) error
}

// Books keep an agent's pool and its capacity in step: what is lent is not free, and
// what is busy or has failed is not lent. A measured device goes by its UUID or PCI address.
type Books struct {
	meter Meter
	// lending is held from the last look at a device until its claim is stored.
	lending sync.Mutex

	mu   sync.Mutex
	lent map[string]string // The measured device of each claim that has one, by the claim's path.
}

// enter records what a claim lends, which may be nothing. b may be nil.
func (b *Books) enter(claimPath, id string) {
	if b == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()

	was := b.lent[claimPath]
	delete(b.lent, claimPath)
	if id != "" {
		b.lent[claimPath] = id
		b.meter.SetLent(id, true)
	}
	if was != "" && !slices.Contains(slices.Collect(maps.Values(b.lent)), was) {
		b.meter.SetLent(was, false)
	}
}

// lends reports whether any claim in a folder lends a device.
func (b *Books) lends(dir, id string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()

	for path, lent := range b.lent {
		if lent == id && filepath.Dir(path) == dir {
			return true
		}
	}
	return false
}

// reading waits until everything has been measured once.
func (b *Books) reading(ctx context.Context) (capacity.Reading, error) {
	for {
		recorded := b.meter.Recorded()
		if reading := b.meter.Reading(); !reading.Pending {
			return reading, nil
		}

		select {
		case <-recorded:
		case <-ctx.Done():
			return capacity.Reading{}, ctx.Err()
		}
	}
}

// A part is a measured device, or one of its slices.
type part struct {
	machine.Device
	slice *machine.Slice
}

func find(reading capacity.Reading, id string) (p part, isMeasured bool) {
	for _, d := range reading.Devices {
		if id != "" && (id == d.UUID || id == d.Address) {
			return part{Device: d}, true
		}
		if i := slices.IndexFunc(d.Slices, func(s machine.Slice) bool { return s.UUID == id }); i >= 0 {
			return part{Device: d, slice: &d.Slices[i]}, true
		}
	}
	return part{}, false
}

// processes is nil where they are not known.
func (p part) processes() *uint32 {
	isLost := p.Fault != "" && p.Processes == nil // Its slices are then as they were last seen.
	if p.slice != nil && !isLost {
		return p.slice.Processes
	}
	return p.Processes
}

// use says why a part that has not failed is not idle, if it is not.
func (p part) use() string {
	isLent := func(s machine.Slice) bool { return s.Lent && (p.slice == nil || s.UUID == p.slice.UUID) }
	switch count := p.processes(); {
	case p.Lent || slices.ContainsFunc(p.Slices, isLent):
		return "another pool device has lent it"
	case count != nil && *count > 0:
		return inUseBy(*count)
	case p.slice != nil && count == nil:
		return "it is not known whether a process is on it"
	case p.slice == nil && !compute.IsAtRest(p.Max, p.Remaining), p.Remaining == 0:
		return "it is not at rest"
	}
	return ""
}

func inUseBy(processes uint32) string {
	if processes == 1 {
		return "a process is on it"
	}
	return fmt.Sprintf("%d processes are on it", processes)
}

// outage returns an error while a part's probe has failed as a whole. That is a
// failed check, and takes no grant back unless it lasts.
func (p part) outage(reading capacity.Reading) error {
	answers := func(d machine.Device) bool { return d.Class == p.Class && !d.Unanswered }
	if p.Unanswered && !slices.ContainsFunc(reading.Devices, answers) {
		return errors.New("it cannot be measured: " + text.Shorten(p.Fault, maxHandle))
	}
	return nil
}
