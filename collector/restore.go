package collector

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/rackvane/rackvane/collector/internal/pool/ledger"
	"github.com/rackvane/rackvane/collector/internal/pool/manager"
	"github.com/rackvane/rackvane/internal/process/daemon"
	"github.com/rackvane/rackvane/internal/process/statefile"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

const (
	// domainFile names the domain that a state folder last served.
	domainFile    = "domain.json"
	domainVersion = 1
)

// A ForeignBackupError refuses the backup of one domain for another.
type ForeignBackupError struct{ Backup, Collector string }

func (e *ForeignBackupError) Error() string {
	return fmt.Sprintf("the backup is of the domain %q, and the collector serves %q", e.Backup, e.Collector)
}

// noteDomain is for a restore that is given only the state folder. A full disk
// must not keep the collector from starting.
func noteDomain(d *daemon.Daemon, domain string) {
	path := filepath.Join(d.StateDir, domainFile)
	var noted string
	if found, err := statefile.Load(path, domainVersion, &noted); found && err == nil && noted == domain {
		return
	}
	if err := statefile.Save(path, domainVersion, domain); err != nil {
		d.Log.Warn("a restore will need this collector's settings to know its domain", "error", err)
	}
}

// checkDomain goes by the settings, or else by the state folder. A new folder takes any backup.
func checkDomain(stateDir, domain string, backup *mib.Snapshot) error {
	if domain == "" {
		if found, err := statefile.Load(filepath.Join(stateDir, domainFile), domainVersion, &domain); !found || err != nil {
			return err
		}
	}
	if name := mib.Get(backup, &yang.PoolLocal{}).GetName(); name != domain {
		return &ForeignBackupError{Backup: name, Collector: domain}
	}
	return nil
}

// RestorePool makes a copy of a collector's /pool tables the ledger of a stopped
// collector or cluster. It returns where it has kept the ledger that was there, if any.
// Another domain's backup gives a *ForeignBackupError.
func RestorePool(cfg Config, backup *mib.Snapshot) (kept string, err error) {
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

	path := filepath.Join(d.StateDir, ledgerFile)
	kept = path + time.Now().UTC().Format(".20060102T150405.000")
	if cfg.clustered() {
		return restoreCluster(cfg, contents, kept)
	}
	if err := os.Link(path, kept); errors.Is(err, fs.ErrNotExist) {
		kept = ""
	} else if err != nil {
		return "", err
	}
	return kept, ledger.CreateBolt(path, contents)
}
