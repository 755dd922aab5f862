// Package poolbackup reads and writes the file that holds a copy of a pool's ledger.
package poolbackup

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/process/running"
	"github.com/rackvane/rackvane/internal/process/statefile"
	"github.com/rackvane/rackvane/internal/process/userfile"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

const formatVersion = 2

// ErrSuperseded is matched by the error for a file that is better than the ledger.
var ErrSuperseded = errors.New("knows more than the collector's ledger, which was lost, restored or is out of date")

// Tables returns the pool's tables, less those that hold what agents, domains and the settings tell.
func Tables() []*yang.Table {
	reports := []*yang.Table{
		yang.TableFor[*yang.PoolHost](), yang.TableFor[*yang.PoolDevice](), yang.TableFor[*yang.PoolEntity](),
		yang.TableFor[*yang.PoolAttachment](), yang.TableFor[*yang.PoolPort](), yang.TableFor[*yang.PoolGap](),
		yang.TableFor[*yang.PoolStatedQuota](),
	}

	all := slices.Clone(yang.TableFor[*yang.PoolLocal]().Module.Tables)
	return slices.DeleteFunc(all, func(table *yang.Table) bool { return slices.Contains(reports, table) })
}

// Summary counts what a ledger holds.
func Summary(path string, ledger *mib.Snapshot) *api.PoolBackup {
	return &api.PoolBackup{
		File:     path,
		Requests: ledger.Len(yang.TableFor[*yang.PoolDemand]()),
		Grants:   ledger.Len(yang.TableFor[*yang.PoolGrant]()),
	}
}

// Write saves the Tables of a snapshot, unless the file is a backup that knows more.
func Write(path string, s *mib.Snapshot) error {
	txn := new(mib.Snapshot).Begin()
	for _, table := range Tables() {
		for _, row := range s.Rows(table) {
			txn.Put(row)
		}
	}
	ledger := txn.Snapshot()

	// Anything but a file, such as a pipe, must not be read.
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		if old, err := Read(path); err == nil && supersedes(old, ledger) {
			return fmt.Errorf("%s %w; restore that file, move it away, or name another", path, ErrSuperseded)
		}
	}

	content, err := statefile.Marshal(formatVersion, running.Encode(ledger))
	if err != nil {
		return err
	}
	return userfile.Write(path, content, 0o600)
}

// supersedes reports whether a backup is of the same domain as a ledger, and has a longer audit trail.
func supersedes(backup, ledger *mib.Snapshot) bool {
	entries := func(s *mib.Snapshot) (last uint32) {
		for entry := range mib.All[*yang.PoolAudit](s) {
			last = entry.GetSequence()
		}
		return last
	}
	domain := func(s *mib.Snapshot) string { return mib.Get(s, &yang.PoolLocal{}).GetName() }

	return domain(backup) == domain(ledger) && entries(backup) > entries(ledger)
}

// Read returns the ledger in a file.
func Read(path string) (*mib.Snapshot, error) {
	saved, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	content, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), saved)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}

	var encoded running.Encoded
	switch err := statefile.Unmarshal(content, formatVersion, &encoded); {
	case errors.Is(err, statefile.ErrDamaged):
		return nil, fmt.Errorf("%s %w; use another backup", path, err)
	case err != nil:
		return nil, fmt.Errorf("%s %w", path, err)
	}
	backup, err := encoded.Decode()
	if err != nil {
		return nil, fmt.Errorf("%s: %w; use the release that wrote it", path, err)
	}

	switch local := mib.Get(backup, &yang.PoolLocal{}); {
	case local == nil || local.Guid != nil:
		return nil, fmt.Errorf("%s is no backup of a pool; make one with 'rackvane pool backup'", path)
	case local.Epoch == nil:
		return nil, fmt.Errorf("%s was taken from a collector that had not read its ledger, and holds none of it; use another backup", path)
	}
	return backup, nil
}

// Renamed returns a backup as that of another domain.
func Renamed(backup *mib.Snapshot, domain string) *mib.Snapshot {
	local := *mib.Get(backup, &yang.PoolLocal{})
	local.Name = &domain

	txn := backup.Begin()
	txn.Put(&local)
	return txn.Snapshot()
}
