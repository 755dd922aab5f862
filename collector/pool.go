package collector

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/netip"
	"path/filepath"
	"slices"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/collector/internal/folder"
	"github.com/rackvane/rackvane/collector/internal/pool/allocation"
	"github.com/rackvane/rackvane/collector/internal/pool/ledger"
	"github.com/rackvane/rackvane/collector/internal/pool/manager"
	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/internal/fabric/names"
	"github.com/rackvane/rackvane/internal/faults"
	"github.com/rackvane/rackvane/mib"
)

const defaultHostTimeout = 10 * time.Second

func parsePool(p rackvane.PoolManager, domain string) (cfg allocation.Config, err error) {
	cfg = allocation.Config{
		Domain:      domain,
		HostTimeout: cmp.Or(p.HostTimeout, defaultHostTimeout),
		NewToken:    func() grant.Token { return grant.Token(rand.Text()) },
	}

	var found faults.List
	if cfg.HostTimeout < 0 {
		found.Addf("pool.host-timeout is negative; give a duration such as 10s")
	}
	cfg.Policy, err = grant.ParsePolicy(p.Policy)
	found.AddUnder("pool.", err)
	if p.Prefix != "" {
		cfg.Prefix, err = netip.ParsePrefix(p.Prefix)
		if err != nil || cfg.Prefix.Bits() > cfg.Prefix.Addr().BitLen()-2 {
			found.Addf("pool.prefix is %q; give a network with room for hosts, such as 10.99.0.0/16", p.Prefix)
		}
	}

	for i, q := range p.Quotas {
		kind, err := grant.ParseKind(q.Kind)
		host := cmp.Or(q.Host, allocation.EveryHost)
		switch {
		case err != nil:
			found.Addf("pool.quotas[%d]: %w", i, err)
		case q.Limit == nil || *q.Limit < 0:
			found.Addf("pool.quotas[%d]: set limit to 0 or more entities", i)
		case slices.ContainsFunc(cfg.Quotas, func(known allocation.Quota) bool {
			return names.Fold(known.Host) == names.Fold(host) && known.Kind == kind
		}):
			found.Addf("pool.quotas[%d]: host %s already has a quota of kind %s; keep one", i, host, kind)
		default:
			cfg.Quotas = append(cfg.Quotas, allocation.Quota{Host: host, Kind: kind, Limit: *q.Limit})
		}
	}
	return cfg, found.Err()
}

func (c *Collector) setUpPool(cfg Config) error {
	settings, err := parsePool(cfg.Pool, c.daemon.Name)
	if err != nil {
		return err
	}

	// A full disk must not keep the collector from starting.
	if err := folder.NoteDomain(c.daemon.StateDir, cfg.Domain); err != nil {
		c.daemon.Log.Warn("a restore will need this collector's settings to know its domain", "error", err)
	}

	m := manager.New(settings, manager.Env{Served: c.daemon.Store, Targets: &c.targets, Send: c.send, Log: c.daemon.Log})
	c.reloads = append(c.reloads, func(cfg Config) error {
		reloaded, err := parsePool(cfg.Pool, settings.Domain)
		if err == nil {
			m.Configure(reloaded)
		}
		return err
	})

	c.epoch = m.Epoch
	if c.member != nil {
		c.member.Manage(m)
		c.editPoolWith(c.member)
		return nil
	}

	if err := refuseMembersFolder(c.daemon.StateDir); err != nil {
		return err
	}
	l, err := ledger.OpenBolt(filepath.Join(c.daemon.StateDir, folder.LedgerFile))
	if err != nil {
		return err
	}

	c.daemon.OnClose(l.Close)
	c.editPoolWith(m)
	c.daemon.Go(func(ctx context.Context) error { return m.Run(ctx, l) })
	return m.Show(context.Background(), l)
}

func (c *Collector) editPoolWith(editor mib.Editor) {
	for _, table := range manager.Tables() {
		c.daemon.Editors[table] = editor
	}
}
