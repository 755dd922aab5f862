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
	"github.com/rackvane/rackvane/collector/internal/pool/ledger"
	"github.com/rackvane/rackvane/internal/process/daemon"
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

	c.member, err = cluster.New(site, share, cluster.Env{
		Domain: cfg.Domain, TLS: cfg.TLS, Served: d.Store, Running: d.Running, MemoFile: filepath.Join(d.StateDir, clusterMemoFile), Log: d.Log,
	})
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

// refuseMembersFolder keeps a member whose settings have lost their etcd from
// managing the cluster's agents with a second, empty ledger.
func refuseMembersFolder(stateDir string) error {
	memo := filepath.Join(stateDir, clusterMemoFile)
	_, noMemo := os.Stat(memo)
	_, noLedger := os.Stat(filepath.Join(stateDir, ledgerFile))
	if noMemo == nil && noLedger != nil {
		return fmt.Errorf("%s is that of a cluster's member, and etcd.endpoints is not set; "+
			"set it, or to stand alone, stop all members and run 'rackvane pool restore' or delete %s", stateDir, memo)
	}
	return nil
}

// An EtcdInspection is the state of a cluster's etcd.
type EtcdInspection struct {
	// Failure says why the members cannot write.
	Failure error
	// Loss tells of changes that etcd has lately lost.
	Loss error
}

// InspectEtcd tries the etcd in a member's settings, and changes nothing. Its error is about the settings.
func InspectEtcd(ctx context.Context, cfg Config) (EtcdInspection, error) {
	site, err := cluster.NewSite(cfg.Etcd, cfg.Domain, cfg.TLS)
	if err != nil {
		return EtcdInspection{}, err
	}
	return EtcdInspection(site.Inspect(ctx)), nil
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
	d, err := daemon.New("collector", cfg.Common)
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
