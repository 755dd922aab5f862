package collector

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/rackvane/rackvane/collector/internal/cluster"
	"github.com/rackvane/rackvane/collector/internal/folder"
	"github.com/rackvane/rackvane/internal/process/running"
	"github.com/rackvane/rackvane/mib"
)

const (
	// clusterRunningFile is a member's copy of the cluster's running configuration,
	// for a start without a quorum, and for an etcd that has lost it.
	clusterRunningFile = "cluster-running.json"
	// clusterMemoFile is what the member has seen in etcd.
	clusterMemoFile = "cluster-memo.json"
)

// setUpMember makes the collector one of a cluster. read gets its own share of the targets.
func (c *Collector) setUpMember(cfg Config, read *mib.Store) error {
	d := c.daemon
	site, err := cluster.NewSite(cfg.Etcd, cfg.Domain, cfg.TLS)
	if err != nil {
		return err
	}
	if pool, err := folder.Ledger(d.StateDir); err != nil {
		return err
	} else if len(pool.Records) > 0 || len(running.Encode(d.Running.Snapshot())) > 0 {
		return fmt.Errorf("%s has a lone collector's ledger or configuration, which a cluster would not see; "+
			"run 'rackvane cluster migrate' with these settings, or use another state-dir", d.StateDir)
	}
	if d.Running, err = running.Open(filepath.Join(d.StateDir, clusterRunningFile), d.Store); err != nil {
		return err
	}

	share := cluster.NewShare(c.south, read, &c.targets, func(all map[string]cluster.TargetSpec) {
		specs := make(map[string]targetSpec, len(all))
		for address, e := range all {
			specs[address] = targetSpec{Target: e.Target, origin: e.Origin, domain: cfg.Domain}
		}
		c.mapper.setTargets(specs)
	}, d.Log)
	c.assign = func(specs map[string]targetSpec, forgetAfter time.Duration) error {
		own := make(map[string]cluster.TargetSpec, len(specs))
		for address, e := range specs {
			own[address] = cluster.TargetSpec{Target: e.Target, Origin: e.origin}
		}
		return share.SetTargets(own, forgetAfter)
	}

	c.member, err = cluster.New(site, share, cluster.Env{
		Domain: cfg.Domain, TLS: cfg.TLS, Served: d.Store, Running: d.Running, MemoFile: filepath.Join(d.StateDir, clusterMemoFile), Log: d.Log,
	})
	if err != nil {
		return err
	}
	c.send, d.PeerService = c.member.Send, c.member.PeerService()
	d.Delegate(c.member.Configuration())
	d.Go(c.member.Run)
	c.reloads = append(c.reloads, func(cfg Config) error { return c.member.Reload(cfg.Etcd, cfg.TLS) })
	return nil
}

// sendAsLeader writes to a target under the epoch of this member's term.
func (c *Collector) sendAsLeader(ctx context.Context, address string, edit mib.Edit) error {
	edit.Epoch = c.epoch()
	if edit.Epoch == 0 {
		return mib.Refuse(mib.ErrFenced, "this member no longer leads")
	}
	return c.send(ctx, address, edit)
}

// refuseMembersFolder keeps a member whose settings have lost their etcd from
// managing the cluster's agents with a second, empty ledger.
func refuseMembersFolder(stateDir string) error {
	memo := filepath.Join(stateDir, clusterMemoFile)
	_, noMemo := os.Stat(memo)
	_, noLedger := os.Stat(filepath.Join(stateDir, folder.LedgerFile))
	if noMemo == nil && noLedger != nil {
		return fmt.Errorf("%s is that of a cluster's member, and etcd.endpoints is not set; "+
			"set it, or to stand alone, stop all members and run 'rackvane pool restore' or delete %s", stateDir, memo)
	}
	return nil
}
