package capacity

import (
	"context"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/internal/machine/hardware"
)

// SetLent takes a device or a slice out of the remaining capacity, or puts it back.
// The id is a UUID or a PCI address, and need not have been measured yet.
func (m *Monitor) SetLent(id string, lent bool) {
	m.mu.Lock()
	defer m.mu.Unlock()

	if lent {
		m.lent[id] = true
	} else {
		delete(m.lent, id)
	}
	raise(m.changed)
}

// lessLent returns a device with nothing remaining of what is lent.
func (m *Monitor) lessLent(d hardware.Device) hardware.Device {
	d.Slices = slices.Clone(d.Slices)
	for i, s := range d.Slices {
		d.Slices[i].Lent = m.lent[s.UUID]
		if m.lent[s.UUID] && s.Processes != nil && *s.Processes == 0 {
			d.Remaining -= min(s.Share, d.Remaining)
		}
	}

	if m.lent[d.UUID] || m.lent[d.Address] {
		d.Lent, d.Remaining = true, 0
	}
	return d
}

// Recorded returns a channel that is closed at the next result of any source.
// Unlike Changed, it serves any number of readers.
func (m *Monitor) Recorded() <-chan struct{} {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.recorded
}

// Refresh has the GPUs measured now, and returns a reading that began after the call.
func (m *Monitor) Refresh(ctx context.Context) (Reading, error) {
	m.mu.Lock()
	before := map[*source]uint64{}
	for _, s := range m.sources {
		if slices.Contains(s.Classes, hardware.Graphics) {
			before[s] = s.begun
			if s.expire != nil {
				s.expire()
			}
			raise(s.wake)
		}
	}
	m.mu.Unlock()

	for {
		recorded := m.Recorded()
		if m.measuredSince(before) {
			return m.Reading(), nil
		}

		select {
		case <-recorded:
		case <-ctx.Done():
			return Reading{}, ctx.Err()
		}
	}
}

func (m *Monitor) measuredSince(before map[*source]uint64) bool {
	m.mu.Lock()
	defer m.mu.Unlock()

	for s, begun := range before {
		if s.ended <= begun && !m.policy.statesAll(s.Classes) {
			return false
		}
	}
	return true
}

// PCIAddress returns one as devices have it, if that is all of s. It takes the spellings of lspci and of nvidia-smi.
func PCIAddress(s string) (address string, isOne bool) {
	if strings.Count(s, ":") == 1 {
		s = "0:" + s
	}
	address, isOne = findPCIAddress(s)
	return address, isOne && pciAddress.Regexp().FindString(s) == s
}
