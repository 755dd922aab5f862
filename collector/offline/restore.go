package offline

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/rackvane/rackvane/collector"
	"github.com/rackvane/rackvane/collector/internal/folder"
	"github.com/rackvane/rackvane/collector/internal/pool/ledger"
	"github.com/rackvane/rackvane/collector/internal/pool/manager"
	"github.com/rackvane/rackvane/internal/process/daemon"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A ForeignBackupError refuses the backup of one domain for another.
type ForeignBackupError struct{ Backup, Collector string }

func (e *ForeignBackupError) Error() string {
	return fmt.Sprintf("the backup is of the domain %q, and the collector serves %q", e.Backup, e.Collector)
}

// checkDomain goes by the settings, or else by the state folder. A new folder takes any backup.
func checkDomain(stateDir, domain string, backup *mib.Snapshot) error {
	if domain == "" {
		noted, found, err := folder.Domain(stateDir)
		if !found || err != nil {
			return err
		}
		domain = noted
	}
	if name := mib.Get(backup, &yang.PoolLocal{}).GetName(); name != domain {
		return &ForeignBackupError{Backup: name, Collector: domain}
	}
	return nil
}

// RestorePool makes a copy of a collector's /pool tables the ledger of a stopped
// collector or cluster. It returns where it has kept the ledger that was there, if any.
// Another domain's backup gives a *ForeignBackupError.
func RestorePool(cfg collector.Config, backup *mib.Snapshot) (kept string, err error) {
	contents, err := manager.Restored(backup)
	if err != nil {
		return "", fmt.Errorf("the backup is damaged (%w); use another", err)
	}
	d, err := daemon.New("collector", cfg.Common)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, d.Close()) }()
	if err := checkDomain(d.StateDir, cfg.Domain, backup); err != nil {
		return "", err
	}

	path := filepath.Join(d.StateDir, folder.LedgerFile)
	kept = path + time.Now().UTC().Format(".20060102T150405.000")
	if len(cfg.Etcd.Endpoints) > 0 {
		return restoreCluster(cfg, contents, kept)
	}
	if err := os.Link(path, kept); errors.Is(err, fs.ErrNotExist) {
		kept = ""
	} else if err != nil {
		return "", err
	}
	return kept, ledger.CreateBolt(path, contents)
}
