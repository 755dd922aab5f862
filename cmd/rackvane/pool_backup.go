package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/rackvane/rackvane/collector"
	"github.com/rackvane/rackvane/internal/process/running"
	"github.com/rackvane/rackvane/internal/process/statefile"
	"github.com/rackvane/rackvane/internal/process/userfile"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/yang"
)

const poolBackupVersion = 2

// A poolBackupView counts what a backup holds.
type poolBackupView struct {
	File     string `json:"file"`
	Requests int    `json:"requests"`
	Grants   int    `json:"grants"`
	// Paused says why the ledger was copied as the collector last knew it.
	Paused string `json:"paused,omitempty"`
	// Kept is where a restore left the ledger that it replaced.
	Kept string `json:"kept,omitempty"`
	verb string
}

func viewPoolBackup(verb, file string, s *mib.Snapshot) *poolBackupView {
	return &poolBackupView{verb: verb, File: file, Requests: s.Len(yang.TableFor[*yang.PoolDemand]()), Grants: s.Len(yang.TableFor[*yang.PoolGrant]())}
}

func (v *poolBackupView) tabulate(p *page) {
	p.linef("%s %s: %s, %s.", v.verb, v.File, counted(v.Requests, "request"), counted(v.Grants, "grant"))
	if v.Paused != "" {
		p.linef("That is the ledger as last known, since the manager has paused: %s", v.Paused)
	}
	if v.Kept != "" {
		p.linef("The ledger that was there is kept as %s.", v.Kept)
	}
}

// ledgerTables returns the pool's tables, less those that hold what agents and domains report.
func ledgerTables() southbound.Query {
	reports := tablesOf(&yang.PoolHost{}, &yang.PoolDevice{}, &yang.PoolEntity{}, &yang.PoolAttachment{}, &yang.PoolPort{}, &yang.PoolGap{})
	all := slices.Clone(yang.TableFor[*yang.PoolLocal]().Module.Tables)
	return southbound.Query{Tables: slices.DeleteFunc(all, func(table *yang.Table) bool { return slices.Contains(reports.Tables, table) })}
}

func poolBackupCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "backup FILE", Short: "Copy a running collector's ledger, without its tokens", Args: cobra.ExactArgs(1)}
	c, out := addClient(cmd), addOutput(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := c.fetchPool(cmd.Context(), ledgerTables())
		if err != nil {
			return err
		}
		if err := needLedger(s); err != nil {
			return err
		}
		if err := writePoolBackup(args[0], s); err != nil {
			return err
		}

		view := viewPoolBackup("Wrote", args[0], s)
		view.Paused = mib.Get(s, &yang.PoolLocal{}).GetReason()
		return out.print(view)
	}
	return cmd
}

func writePoolBackup(path string, s *mib.Snapshot) error {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		if old, err := readPoolBackup(path); err == nil && supersedes(old, s) {
			return fmt.Errorf("%s knows more than the collector's ledger, which was lost, restored or is out of date; "+
				"restore that file, move it away, or name another", path)
		}
	}

	content, err := statefile.Marshal(poolBackupVersion, running.Encode(s))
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

func poolRestoreCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "restore FILE --config COLLECTOR.yaml", Short: "Make a backup the ledger of a stopped collector", Args: cobra.ExactArgs(1)}
	given, out := addSettings(cmd), addOutput(cmd)
	given.flag("state-dir", "state-dir", "the collector's state `folder`")
	former := cmd.Flags().String("renamed-from", "", "take a backup from when the domain had this `name`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var cfg collector.Config
		if err := given.load(&cfg); err != nil {
			return err
		}
		if cfg.StateDir == "" && given.file == "" {
			return errors.New("no collector is named; give its settings with --config, or its --state-dir")
		}
		cfg.StateDir = cmp.Or(cfg.StateDir, defaultStateDir(given.file))
		backup, err := readPoolBackup(args[0])
		if err != nil {
			return err
		}

		view := viewPoolBackup("Restored", args[0], backup)
		view.Kept, err = collector.RestorePool(cfg, backup)
		if foreign, is := errors.AsType[*collector.ForeignBackupError](err); is {
			if !cmd.Flags().Changed("renamed-from") || *former != foreign.Backup {
				return fmt.Errorf("%s: %w; use that domain's own, or if it was renamed, give --renamed-from %q", args[0], err, foreign.Backup)
			}
			view.Kept, err = collector.RestorePool(cfg, renamed(backup, foreign.Collector))
		}
		if err != nil {
			return err
		}
		return out.print(view)
	}
	return cmd
}

func renamed(backup *mib.Snapshot, domain string) *mib.Snapshot {
	local := *mib.Get(backup, &yang.PoolLocal{})
	local.Name = &domain
	txn := backup.Begin()
	txn.Put(&local)
	return txn.Snapshot()
}

func readPoolBackup(path string) (*mib.Snapshot, error) {
	saved, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	content, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), saved)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}

	var encoded running.Encoded
	if err := statefile.Unmarshal(content, poolBackupVersion, &encoded); errors.Is(err, statefile.ErrDamaged) {
		return nil, fmt.Errorf("%s %w; use another backup", path, err)
	} else if err != nil {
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
