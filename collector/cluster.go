package collector

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/rackvane/rackvane/collector/internal/cluster"
	"github.com/rackvane/rackvane/collector/internal/ledger"
	"github.com/rackvane/rackvane/internal/daemon"
	"github.com/rackvane/rackvane/internal/running"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
)

// clusterRunningFile is a member's copy of the cluster's running configuration,
// for a start without a quorum.
const clusterRunningFile = "cluster-running.json"

// setUpMember makes the collector one of a cluster. read gets its own share of the targets.
func (c *Collector) setUpMember(cfg Config, read *mib.Store) error {
	d := c.daemon
	site, err := cluster.NewSite(cfg.Etcd, cfg.Domain, cfg.TLS)
	if err != nil {
		return err
	}
	if pool, err := loneLedger(d); err != nil {
		return err
	} else if len(pool.Records) > 0 || len(running.Encode(d.Running.Snapshot())) > 0 {
		return fmt.Errorf("%s has a lone collector's ledger or configuration, which a cluster would not see; "+
			"run 'rackvane cluster migrate' with these settings, or use another state-dir", d.StateDir)
	}
	if d.Running, err = running.Open(filepath.Join(d.StateDir, clusterRunningFile), d.Store); err != nil {
		return err
	}

	share := cluster.NewShare(c.south, read, &c.targets, func(all map[string]cluster.Enrolment) {
		enrolled := make(map[string]enrolment, len(all))
		for address, e := range all {
			enrolled[address] = enrolment{Target: e.Target, origin: e.Origin, domain: cfg.Domain}
		}
		c.mapper.setTargets(enrolled)
	}, d.Log)
	c.assign = func(enrolled map[string]enrolment, forgetAfter time.Duration) error {
		own := make(map[string]cluster.Enrolment, len(enrolled))
		for address, e := range enrolled {
			own[address] = cluster.Enrolment{Target: e.Target, Origin: e.origin}
		}
		return share.SetTargets(own, forgetAfter)
	}

	c.member, err = cluster.New(site, share, cluster.Env{Domain: cfg.Domain, TLS: cfg.TLS, Served: d.Store, Running: d.Running, Log: d.Log})
	if err != nil {
		return err
	}
	c.send, d.Annex = c.member.Send, c.member.Annex()
	d.Delegate(c.member.Configuration())
	d.Go(c.member.Run)
	c.reloads = append(c.reloads, func(cfg Config) error { return c.member.Reload(cfg.Etcd, cfg.TLS) })
	return nil
}

// sendAsLeader writes to a target under the epoch of this member's term.
func (c *Collector) sendAsLeader(ctx context.Context, address string, edit mib.Edit) error {
	if edit.Epoch = c.epoch(); edit.Epoch == 0 {
		return mib.Refuse(mib.ErrFenced, "this member no longer leads")
	}
	return c.send(ctx, address, edit)
}

// setUpFailover has a controller read each domain through one of its addresses.
func (c *Collector) setUpFailover(read *mib.Store) {
	failover := cluster.NewFailover(c.south, read, &c.targets, c.daemon.Log)
	c.daemon.Go(failover.Run)
	c.send = failover.Send
	c.assign = func(enrolled map[string]enrolment, _ time.Duration) error {
		var domains [][]southbound.Target
		for _, e := range enrolled {
			if e.members == nil { // One that a client added.
				e.members = []southbound.Target{e.Target}
			}
			domains = append(domains, e.members)
		}
		if err := failover.SetDomains(domains); err != nil {
			return err
		}
		c.mapper.setTargets(enrolled)
		return nil
	}
}

// loneLedger returns the ledger in a state folder, which is empty if there is none.
func loneLedger(d *daemon.Daemon) (ledger.Contents, error) {
	path := filepath.Join(d.StateDir, ledgerFile)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return ledger.Contents{}, nil
	}
	bolt, err := ledger.OpenBolt(path)
	if err != nil {
		return ledger.Contents{}, err
	}
	contents, err := bolt.Load(context.Background())
	return contents, errors.Join(err, bolt.Close())
}

// MoveToEtcd gives a stopped collector's ledger and running configuration to the
// cluster that its settings name, which must have no members yet. It returns the
// new names of the files that held them. After a failure it may be repeated.
func MoveToEtcd(ctx context.Context, cfg Config) (kept []string, err error) {
	site, err := cluster.NewSite(cfg.Etcd, cfg.Domain, cfg.TLS)
	if err != nil {
		return nil, err
	}
	d, err := daemon.New("collector", cfg.Config)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, d.Close()) }()
	var paths []string
	for _, name := range []string{ledgerFile, daemon.RunningFile} {
		if _, err := os.Stat(filepath.Join(d.StateDir, name)); err == nil {
			paths = append(paths, filepath.Join(d.StateDir, name))
		}
	}
	if paths == nil {
		return nil, fmt.Errorf("%s has no ledger: it has been moved already, or state-dir is not the lone collector's", d.StateDir)
	}
	pool, err := loneLedger(d)
	if err == nil {
		err = site.Import(ctx, pool, d.Running.Snapshot())
	}
	if err != nil {
		return nil, err
	}
	for _, path := range paths {
		moved := path + time.Now().UTC().Format(".moved.20060102T150405")
		if err := os.Rename(path, moved); err != nil {
			return nil, err
		}
		kept = append(kept, moved)
	}
	return kept, nil
}

// restoreCluster replaces the ledger in etcd, and keeps the old one as a file at path.
func restoreCluster(cfg Config, contents ledger.Contents, path string) (kept string, _ error) {
	site, err := cluster.NewSite(cfg.Etcd, cfg.Domain, cfg.TLS)
	if err != nil {
		return "", err
	}
	err = site.Restore(context.Background(), contents, func(old ledger.Contents) error {
		if len(old.Records) == 0 {
			return nil
		}
		kept = path
		return ledger.CreateBolt(path, old)
	})
	return kept, err
}
