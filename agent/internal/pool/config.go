package pool

import (
	"fmt"
	"slices"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/agent/internal/pool/backend"
	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/internal/faults"
	"github.com/rackvane/rackvane/yang"
)

const (
	defaultInterval = 5 * time.Second
	maxListed       = 64 // Ports, and demands.
)

func idle(c rackvane.AgentPool) bool { return !c.Host && len(c.Devices)+len(c.Ports) == 0 }

// Validate returns every fault in the settings.
func Validate(c rackvane.AgentPool) error {
	_, err := check(c)
	return err
}

// check returns the demands as needs.
func check(c rackvane.AgentPool) ([]grant.Need, error) {
	var found faults.List
	if c.Interval < 0 {
		found.Addf("pool.interval is negative; give a duration such as 5s")
	}
	if len(c.Demands) > 0 && !c.Host {
		found.Addf("pool.demands are those of a host; set pool.host to true")
	}
	if len(c.Demands) > maxListed || len(c.Ports) > maxListed {
		found.Addf("pool.demands and pool.ports list at most %d each; remove some", maxListed)
		return nil, found
	}

	for i, port := range c.Ports {
		if port == "" || !yang.ColumnFor[*yang.PoolPort]("name").Fits(port) || slices.Index(c.Ports, port) != i {
			found.Addf("pool.ports[%d] is %q; name each interface once", i, port)
		}
	}

	var needs []grant.Need
	for i, d := range c.Demands {
		need, err := needOf(d)
		if err != nil {
			found.Addf("pool.demands[%d]: %w", i, err)
		} else if slices.ContainsFunc(needs, func(n grant.Need) bool { return n.ID == need.ID }) {
			found.Addf("pool.demands[%d]: id %s is listed twice; give each its own", i, need.ID)
		}
		needs = append(needs, need)
	}

	found.Add(backend.Validate(c.Devices))
	found.Add(backend.HostConfig(c.Attach).Validate())
	return needs, found.Err()
}

func needOf(d rackvane.PoolDemand) (n grant.Need, err error) {
	n = grant.Need{
		ID: d.ID, Count: d.Count, Model: yang.ColumnFor[*yang.PoolRequest]("model").Fit(d.Model),
		Lease: d.Lease, Repeat: d.Repeat, Queue: true, ReplaceOnFault: d.ReplaceOnFault,
	}

	if n.Kind, err = grant.ParseKind(d.Kind); err != nil {
		return n, err
	}
	if n.Policy, err = grant.ParsePolicy(d.Policy); err != nil {
		return n, err
	}
	if n.MinSize, err = grant.ParseSize(d.MinSize); err != nil {
		return n, fmt.Errorf("min-%w", err)
	}
	return n, n.Check()
}
