package collector

import (
	"github.com/rackvane/rackvane/collector/internal/routing"
	"github.com/rackvane/rackvane/collector/internal/swap"
	"github.com/rackvane/rackvane/internal/domain/qppolicy"
	"github.com/rackvane/rackvane/yang"
)

// relayQPCache gives a controller the /qp-cache of its domains.
func (c *Collector) relayQPCache(router *routing.Router) {
	d := c.daemon
	relay := swap.NewRelay(d.Store, &c.targets, c.send, router.IsPeer)
	d.Editors[yang.TableFor[*yang.QpCachePolicy]()] = relay
	d.Editors[yang.TableFor[*yang.QpCacheOverride]()] = relay
	d.Go(relay.Run)
	d.Go(swap.NewOverview(d.Store, &c.targets).Run)
}

func (c *Collector) setUpQPCache(cfg Config) error {
	settings, err := qppolicy.Parse(cfg.QPCache)
	if err != nil {
		return err
	}

	manager := &swap.Manager{Settings: settings, Store: c.daemon.Store, Targets: &c.targets, Edit: c.send, Log: c.daemon.Log}
	if c.member != nil {
		manager.Leading = func() bool { return c.member.Leading() && c.epoch() != 0 }
		manager.Edit = c.sendAsLeader
	}

	c.daemon.Configure(yang.TableFor[*yang.QpCachePolicy](), manager.Check)
	c.daemon.Configure(yang.TableFor[*yang.QpCacheOverride](), manager.Check)
	c.daemon.Go(manager.Run)
	c.reloads = append(c.reloads, func(cfg Config) error {
		reloaded, err := qppolicy.Parse(cfg.QPCache)
		if err != nil {
			return err
		}
		return manager.Configure(reloaded)
	})
	return nil
}
