package pool

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/agent/internal/pool/backend"
	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/yang"
)

const (
	defaultInterval = 5 * time.Second
	maxListed       = 64 // Ports, and demands.
)

func idle(c rackvane.AgentPool) bool { return !c.Host && len(c.Devices)+len(c.Ports) == 0 }

// check returns the demands as needs.
func check(c rackvane.AgentPool) (needs []grant.Need, err error) {
	switch {
	case c.Interval < 0:
		return nil, errors.New("pool.interval is negative; give a duration such as 5s")
	case len(c.Demands) > 0 && !c.Host:
		return nil, errors.New("pool.demands are those of a host; set pool.host to true")
	case len(c.Demands) > maxListed || len(c.Ports) > maxListed:
		return nil, fmt.Errorf("pool.demands and pool.ports list at most %d each; remove some", maxListed)
	}
	for i, port := range c.Ports {
		if port == "" || !yang.ColumnFor[*yang.PoolPort]("name").Fits(port) || slices.Index(c.Ports, port) != i {
			return nil, fmt.Errorf("pool.ports[%d] is %q; name each interface once", i, port)
		}
	}
	for i, d := range c.Demands {
		need, err := needOf(d)
		if err == nil && slices.ContainsFunc(needs, func(n grant.Need) bool { return n.ID == need.ID }) {
			err = fmt.Errorf("id %s is listed twice; give each its own", need.ID)
		}
		if err != nil {
			return nil, fmt.Errorf("pool.demands[%d]: %w", i, err)
		}
		needs = append(needs, need)
	}
	return needs, backend.Validate(c.Devices)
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
