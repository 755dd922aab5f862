// Package collector reads the nodes of a domain, builds their topology and drives
// their policies. A controller is a collector whose targets are domains.
package collector

import (
	"context"
	"errors"

	"github.com/rackvane/rackvane/internal/daemon"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
)

// A Collector is a domain's collector, or a controller.
type Collector struct {
	daemon *daemon.Daemon
	// controller is true if the targets are domains.
	controller bool
	// targets holds each target's tables under its address.
	targets mib.Store
	// south fills targets, and carries edits to them.
	south *southbound.Supervisor
}

// New checks a collector's settings, opens the stored state and binds the
// listeners. It starts nothing. Run frees what it took.
func New(cfg Config) (*Collector, error) {
	d, err := daemon.New("collector", cfg.Config)
	if err != nil {
		return nil, err
	}
	d.Name = cfg.Domain
	c := &Collector{daemon: d}
	for _, setUp := range []func(Config) error{c.setUpTargets, c.setUpPool, c.setUpQPCache, c.listen} {
		if err := setUp(cfg); err != nil {
			return nil, errors.Join(err, d.Close())
		}
	}
	return c, nil
}

func (c *Collector) setUpTargets(cfg Config) (err error) {
	c.south, err = southbound.NewSupervisor(southbound.Config{
		TLS: cfg.TLS, StateDir: c.daemon.StateDir, PollInterval: cfg.PollInterval, SNMP: cfg.Poller, Log: c.daemon.Log,
	}, &c.targets, southbound.Query{})
	if err != nil {
		return err
	}
	c.daemon.Go(c.south.Run)
	c.daemon.OnClose(c.south.Close)
	return c.south.SetTargets(cfg.Targets)
}

func (c *Collector) listen(cfg Config) error { return c.daemon.Listen(cfg.Config) }

// Addr returns where "gnmi", "snmp", "netconf" or "http" listens, or "".
func (c *Collector) Addr(protocol string) string { return c.daemon.Addr(protocol) }

// Run runs the collector until ctx ends or it fails.
func (c *Collector) Run(ctx context.Context) error { return c.daemon.Run(ctx) }
