package qpcache

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/rackvane/rackvane"

	"github.com/rackvane/rackvane/agent/internal/qpcache/driver"
	"github.com/rackvane/rackvane/agent/internal/qpcache/rdma"
	"github.com/rackvane/rackvane/agent/internal/qpcache/swap"
	"github.com/rackvane/rackvane/internal/domain/qppolicy"
	"github.com/rackvane/rackvane/internal/faults"
	"github.com/rackvane/rackvane/yang"
)

const (
	defaultInterval   = time.Second
	minInterval       = 10 * time.Millisecond
	defaultCapacity   = 512
	defaultLoadPeriod = time.Minute
)

// Validate returns every fault in the settings.
func Validate(c rackvane.QPCache) error {
	var found faults.List
	_, err := qppolicy.Parse(c.QPPolicy)
	found.Add(err)
	_, err = rdma.NewNamer(c.Services)
	found.AddUnder("qp-cache.services: ", err)

	if c.Interval != 0 && c.Interval < minInterval {
		found.Addf("qp-cache.interval is %v; give at least %v, with its unit", c.Interval, minInterval)
	}
	found.AddUnder("qp-cache.", CheckCapacity(cmp.Or(c.Capacity, defaultCapacity)))

	listed := map[string]bool{}
	for _, nic := range c.NICs {
		if err := validateNIC(nic); err != nil {
			found.Addf("qp-cache.nics, %q: %w", nic.Name, err)
		} else if listed[nic.Name] {
			found.Addf("qp-cache.nics lists %q twice; keep one", nic.Name)
		}
		listed[nic.Name] = true
	}
	return found.Err()
}

// CheckCapacity refuses a size that no cache can have.
func CheckCapacity(contexts int) error {
	if contexts < 1 || contexts > swap.MaxCapacity {
		return fmt.Errorf("capacity is %d; give a number of contexts from 1 to %d", contexts, swap.MaxCapacity)
	}
	return nil
}

func validateNIC(n rackvane.NIC) error {
	switch {
	case n.Name == "":
		return errors.New("name is missing; give the RDMA device's")
	case n.Driver != "" && n.Driver != "advice" && n.Driver != "external" && n.Driver != "simulated":
		return fmt.Errorf("driver is %q; use advice, external or simulated", n.Driver)
	case (n.Driver == "external") != (n.Socket != ""):
		return errors.New("driver: external and socket go together; give both or neither")
	case n.Misses.File != "" && len(n.Misses.Command) > 0:
		return errors.New("misses has a file and a command; keep one")
	case n.Driver == "simulated" && rdma.Counter(n.Misses).IsSet():
		return errors.New("a simulated NIC counts its own misses; remove misses")
	case n.LoadPeriod != 0 && (n.Driver != "simulated" || n.LoadPeriod < minInterval):
		return fmt.Errorf("load-period is for driver: simulated, and is at least %v", minInterval)
	}
	return CheckCapacity(cmp.Or(n.Capacity, defaultCapacity))
}

func newDriver(n rackvane.NIC, policy driver.Policy) driver.Driver {
	switch n.Driver {
	case "external":
		return driver.NewExternal(policy, n.Socket, n.Name, n.Capacity)
	case "simulated":
		return driver.NewSimulated(policy, n.Capacity, cmp.Or(n.LoadPeriod, defaultLoadPeriod))
	}
	return driver.NewAdvice(policy)
}

func key(name string) string { return yang.ColumnFor[*yang.QpCacheNic]("name").Fit(name) }
