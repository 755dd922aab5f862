// Package offline is what the commands do with a collector's state while it does
// not run. It is for this module's commands, and may change in any release.
package offline

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/rackvane/rackvane/collector"
	"github.com/rackvane/rackvane/collector/internal/cluster"
	"github.com/rackvane/rackvane/collector/internal/folder"
	"github.com/rackvane/rackvane/collector/internal/pool/ledger"
	"github.com/rackvane/rackvane/internal/process/daemon"
)

// An EtcdInspection is the state of a cluster's etcd.
type EtcdInspection struct {
	// Failure says why the members cannot write.
	Failure error
	// Loss tells of changes that etcd has lately lost.
	Loss error
}

// InspectEtcd tries the etcd in a member's settings, and changes nothing. Its error is about the settings.
func InspectEtcd(ctx context.Context, cfg collector.Config) (EtcdInspection, error) {
	site, err := cluster.NewSite(cfg.Etcd, cfg.Domain, cfg.TLS)
	if err != nil {
		return EtcdInspection{}, err
	}
	return EtcdInspection(site.Inspect(ctx)), nil
}

// MoveToEtcd gives a stopped collector's ledger and running configuration to the
// cluster that its settings name, which must have no members yet. It returns the
// new names of the files that held them. After a failure it may be repeated.
func MoveToEtcd(ctx context.Context, cfg collector.Config) (kept []string, err error) {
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
	for _, name := range []string{folder.LedgerFile, daemon.RunningFile} {
		if _, err := os.Stat(filepath.Join(d.StateDir, name)); err == nil {
			paths = append(paths, filepath.Join(d.StateDir, name))
		}
	}

	if paths == nil {
		return nil, fmt.Errorf("%s has no ledger: it has been moved already, or state-dir is not the lone collector's", d.StateDir)
	}

	pool, err := folder.Ledger(d.StateDir)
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
func restoreCluster(cfg collector.Config, contents ledger.Contents, path string) (kept string, _ error) {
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
