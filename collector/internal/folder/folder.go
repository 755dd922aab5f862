// Package folder knows the files of a collector's state folder that both the
// collector and the commands for a stopped one use.
package folder

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/rackvane/rackvane/collector/internal/pool/ledger"
	"github.com/rackvane/rackvane/internal/process/statefile"
)

const (
	// LedgerFile is a lone collector's ledger.
	LedgerFile = "ledger.db"

	domainFile    = "domain.json"
	domainVersion = 1
)

// Ledger returns a lone collector's ledger, which is empty if there is none.
func Ledger(dir string) (ledger.Contents, error) {
	path := filepath.Join(dir, LedgerFile)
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

// Domain returns the domain that the folder last served, if it has served any.
func Domain(dir string) (domain string, found bool, err error) {
	found, err = statefile.Load(filepath.Join(dir, domainFile), domainVersion, &domain)
	return domain, found, err
}

// NoteDomain stores the domain's name, for a restore that is given only the folder.
func NoteDomain(dir, domain string) error {
	if noted, found, err := Domain(dir); found && err == nil && noted == domain {
		return nil
	}
	return statefile.Save(filepath.Join(dir, domainFile), domainVersion, domain)
}
