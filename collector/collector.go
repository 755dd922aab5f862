// Package collector reads the nodes of a domain, builds their topology and drives
// their policies. A controller is a collector whose targets are domains.
package collector

import (
	"context"
	"errors"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/collector/internal/cluster"
	"github.com/rackvane/rackvane/collector/internal/shape"
	"github.com/rackvane/rackvane/internal/process/daemon"
	"github.com/rackvane/rackvane/internal/process/restart"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/yang"
)

// A Collector is a domain's collector, or a controller.
type Collector struct {
	daemon *daemon.Daemon
	// controller is true if the targets are domains.
	controller bool
	// controllerID names a controller in routes and in its own findings.
	controllerID string
	// targets holds each target's tables under its address.
	targets mib.Store
	// south reads targets: all of a lone collector's, a member's share of them,
	// or one member of each of a controller's domains.
	south *southbound.Supervisor
	// assign makes these the targets, and send carries an edit to one.
	assign func(specs map[string]targetSpec, forgetAfter time.Duration) error
	send   func(ctx context.Context, address string, edit mib.Edit) error
	// member is nil outside a cluster. epoch gives that of the pool's manager, or 0.
	member *cluster.Member
	epoch  func() uint64

	roster *roster
	mapper *mapper
	shaper *shape.Shaper
	// reloads are the parts that take new settings while they run.
	reloads []func(Config) error
	started Config
}

// New validates a collector's settings, opens the stored state and binds the
// listeners. It starts nothing. Run frees what it took.
func New(cfg Config) (*Collector, error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	c := new(Collector)
	return c.setUp("collector", cfg, c.setUpJoining, c.setUpPool, c.setUpQPCache)
}

// NewController is New for a controller.
func NewController(cfg Config) (*Collector, error) {
	if err := cfg.ValidateController(); err != nil {
		return nil, err
	}
	c := &Collector{controller: true}
	return c.setUp("controller", cfg)
}

func (c *Collector) setUp(role string, cfg Config, ownParts ...func(Config) error) (_ *Collector, err error) {
	if c.daemon, err = daemon.New(role, cfg.Common); err != nil {
		return nil, err
	}
	c.daemon.Name, c.started = cfg.Domain, cfg
	parts := append([]func(Config) error{c.setUpSouth, c.setUpTopology, c.setUpMemory, c.setUpShape, c.setUpHistory, c.setUpMaintenance, c.setUpOffers, c.setUpRoster, c.setUpSurvey, c.setUpFindings}, ownParts...)
	for _, setUp := range append(parts, c.listen) {
		if err := setUp(cfg); err != nil {
			return nil, errors.Join(err, c.daemon.Close())
		}
	}
	return c, nil
}

func (c *Collector) setUpSouth(cfg Config) (err error) {
	read, query := &c.targets, southbound.Query{}
	if c.controller || cfg.clustered() {
		read = new(mib.Store)
	}
	if c.controller {
		query.Tables = yang.TablesWhere(func(t *yang.Table) bool { return t.PassedUp })
	}

	c.south, err = southbound.NewSupervisor(southbound.Config{
		TLS:          cfg.TLS,
		StateDir:     c.daemon.StateDir,
		PollInterval: cfg.PollInterval,
		SNMP:         cfg.Poller,
		Enterprise:   mib.Enterprise(cfg.SNMP.Enterprise),
		TLV:          cfg.Compute.TLV,
		Log:          c.daemon.Log,
	}, read, query)
	if err != nil {
		return err
	}

	c.daemon.Go(c.south.Run)
	c.daemon.OnClose(c.south.Close)
	c.reloads = append(c.reloads, func(cfg Config) error { return c.south.Reload(cfg.TLS) })
	switch {
	case c.controller:
		c.setUpDomains(read)
	case cfg.clustered():
		return c.setUpMember(cfg, read)
	default:
		c.assign, c.send = c.assignAll, c.south.Edit
	}
	return nil
}

func (c *Collector) assignAll(specs map[string]targetSpec, _ time.Duration) error {
	targets := make([]rackvane.Target, 0, len(specs))
	for _, e := range specs {
		targets = append(targets, e.Target)
	}
	if err := c.south.SetTargets(targets); err != nil {
		return err
	}
	c.mapper.setTargets(specs)
	return nil
}

func (c *Collector) setUpShape(cfg Config) error {
	c.shaper = shape.New(c.daemon.Store, c.mapper.reshape)
	c.daemon.Go(c.shaper.Run)
	c.reloads = append(c.reloads, func(cfg Config) error { return c.shaper.Configure(shape.Config(cfg.Fabric)) })
	return c.shaper.Configure(shape.Config(cfg.Fabric))
}

func (c *Collector) listen(cfg Config) error {
	if err := c.daemon.Listen(cfg.Common); err != nil || c.member == nil {
		return err
	}
	return c.member.Bind(c.Addr("gnmi"))
}

// Addr returns where "gnmi", "snmp", "netconf" or "http" listens, or "".
func (c *Collector) Addr(protocol string) string { return c.daemon.Addr(protocol) }

// Run runs the collector until ctx ends or it fails.
func (c *Collector) Run(ctx context.Context) error { return c.daemon.Run(ctx) }

// Reload puts in force those settings that can change without a restart:
// certificates, users, targets, targets-file, domains, discovery, cross-links, fabric, cabling,
// pool and qp-cache.
func (c *Collector) Reload(cfg Config) error {
	if err := cfg.check(c.controller); err != nil {
		return err
	}
	restart.Warn(c.daemon.Log, c.started, cfg, "targets", "targets-file", "domains", "discovery", "cross-links", "fabric", "cabling",
		"forget-after", "remember-for", "pool", "qp-cache", "etcd.tls.cert", "etcd.tls.key", c.reloadedJoin(cfg))
	err := c.daemon.Reload(cfg.Common)
	for _, reload := range c.reloads {
		err = errors.Join(err, reload(cfg))
	}
	return err
}
