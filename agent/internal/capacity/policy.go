package capacity

import (
	"slices"

	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/machine/hardware"
)

// A Policy is what the operator says of a node's capacity.
type Policy struct {
	Offer bool
	// Stated holds, by class, the figures that replace measurement.
	Stated [3]*compute.Amount
}

func (p Policy) statesAll(classes []hardware.Class) bool {
	return !slices.ContainsFunc(classes, func(c hardware.Class) bool { return p.Stated[c] == nil })
}

// capacity sums the stated figures and the devices.
func (p Policy) capacity(devices []hardware.Device, faulty bool) compute.Capacity {
	var sums [3]compute.Amount
	for class, stated := range p.Stated {
		if stated != nil {
			sums[class] = sums[class].Add(*stated)
		}
	}

	for _, d := range devices {
		sums[d.Class] = sums[d.Class].Add(compute.Amount{Max: d.Max, Remaining: d.Remaining})
	}

	c := compute.Capacity{General: sums[hardware.General], Graphics: sums[hardware.Graphics], Dedicated: sums[hardware.Dedicated]}
	switch {
	case faulty:
		c.State = compute.Fault
	case c != compute.Capacity{}:
		c.State = compute.Serving
	}
	return p.Restrict(c)
}

// Restrict returns what is advertised of c. Unless the policy offers it, a
// serving node is reserved, and a faulty one has nothing remaining.
func (p Policy) Restrict(c compute.Capacity) compute.Capacity {
	switch {
	case !p.Offer && c.State == compute.Serving:
		c.State = compute.Reserved
	case !p.Offer && c.State == compute.Fault:
		c = c.Withheld()
	}
	return c
}

// A Reading is a machine's capacity, with the devices behind it.
type Reading struct {
	Capacity compute.Capacity
	// Devices are those of the measured classes. A failed one has no amounts.
	Devices []hardware.Device
	// Faults says what has failed.
	Faults []string
	// Pending is true until every source has answered or timed out once.
	Pending bool
}

// add lists a device whose source returned probeErr, which is a fault already.
func (r *Reading) add(d hardware.Device, probeErr error) {
	d.Remaining = min(d.Remaining, d.Max)
	if d.Fault != "" {
		d.Max, d.Remaining, d.MemoryFree = 0, 0, 0
		if probeErr == nil || d.Fault != probeErr.Error() {
			r.Faults = append(r.Faults, d.Name+": "+d.Fault)
		}
	}
	r.Devices = append(r.Devices, d)
}
