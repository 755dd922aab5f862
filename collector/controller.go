package collector

import (
	"time"

	"github.com/rackvane/rackvane"

	"github.com/rackvane/rackvane/collector/internal/cluster"
	"github.com/rackvane/rackvane/collector/internal/pool/manager"
	"github.com/rackvane/rackvane/collector/internal/routing"
	"github.com/rackvane/rackvane/mib"
)

// setUpDomains has a controller read each domain through one of its addresses,
// and show their pools and NICs as one. read gets each address.
func (c *Collector) setUpDomains(read *mib.Store) {
	d := c.daemon
	router := routing.New(d.Store, &c.targets)
	c.controllerID = router.ID()
	failover := cluster.NewFailover(c.south, read, router, d.Log)
	overview := manager.NewOverview(manager.Env{Served: d.Store, Targets: &c.targets, Send: failover.Send, Log: d.Log})
	d.Go(failover.Run)
	d.Go(overview.Run)
	c.editPoolWith(overview)
	c.send = failover.Send
	c.relayQPCache(router)

	c.assign = func(specs map[string]targetSpec, _ time.Duration) error {
		var domains [][]rackvane.Target
		names := map[string]string{}
		for address, e := range specs {
			if e.members == nil { // One that a client added.
				e.members = []rackvane.Target{e.Target}
			}
			domains = append(domains, e.members)
			names[address] = e.domain
		}
		if err := failover.SetDomains(domains); err != nil {
			return err
		}

		router.SetNames(names)
		overview.SetNames(names)
		c.mapper.setTargets(specs)
		return nil
	}
}
