package collector

import (
	"github.com/rackvane/rackvane/collector/internal/maintenance"
	"github.com/rackvane/rackvane/yang"
)

func (c *Collector) setUpMaintenance(cfg Config) error {
	d, windows := c.daemon, yang.TableFor[*yang.TopologyMaintenanceWindow]()
	if c.controller {
		relay := maintenance.NewRelay(d.Store, &c.targets, c.send)
		d.Editors[windows] = relay
		d.Go(relay.Run)
		return nil
	}

	keeper := maintenance.NewKeeper(d.Store, cfg.Domain)
	d.Configure(windows, nil)
	d.Running.AddAmendment(windows, keeper.Amend)
	d.Go(keeper.Run)
	return nil
}
