package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/agent"
	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/cmd/internal/settings"
	"github.com/rackvane/rackvane/collector"
	"github.com/rackvane/rackvane/collector/offline"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/internal/wire/poolbackup"
)

func poolBackupCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "backup FILE", Short: "Copy a running collector's ledger, without its tokens", Args: cobra.ExactArgs(1)}
	c, out := settings.AddConnection(cmd), addOutput(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		server, err := c.Dial()
		if err != nil {
			return err
		}
		defer server.Close()

		backup, err := server.BackupPool(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		return out.print(tabledBackup("Wrote", backup))
	}
	return cmd
}

func poolRestoreCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "restore FILE --config COLLECTOR.yaml", Short: "Make a backup the ledger of a stopped collector", Args: cobra.ExactArgs(1)}
	given, out := settings.Add(cmd), addOutput(cmd)
	given.Flag("state-dir", "state-dir", "the collector's state `folder`")
	former := cmd.Flags().String("renamed-from", "", "take a backup from when the domain had this `name`")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var (
			cfg    collector.Config
			client settings.Client
		)
		if err := given.Load(&cfg, &client); err != nil {
			return err
		}
		if cfg.StateDir == "" && given.File == "" {
			return errors.New("no collector is named; give its settings with --config, or its --state-dir")
		}
		if cfg.StateDir == "" && client.Server != "" && roleOf(given.File, agent.Config{}, cfg, client) == "client" {
			return fmt.Errorf("%s is a client's file, and a restore goes to no server; stop the collector, and give its own settings with --config, or its --state-dir", given.File)
		}
		cfg.StateDir = cmp.Or(cfg.StateDir, defaultStateDir(given.File))

		path := args[0]
		ledger, err := poolbackup.Read(path)
		if err != nil {
			return err
		}

		restored := poolbackup.Summary(path, ledger)
		restored.Kept, err = offline.RestorePool(cfg, ledger)
		if foreign, isForeign := errors.AsType[*offline.ForeignBackupError](err); isForeign {
			if !cmd.Flags().Changed("renamed-from") || *former != foreign.Backup {
				return fmt.Errorf("%s: %w; use that domain's own, or if it was renamed, give --renamed-from %q", path, err, foreign.Backup)
			}
			restored.Kept, err = offline.RestorePool(cfg, poolbackup.Renamed(ledger, foreign.Collector))
		}
		if err != nil {
			return err
		}
		return out.print(tabledBackup("Restored", restored))
	}
	return cmd
}

func tabledBackup(verb string, backup *api.PoolBackup) result {
	return tabled(backup, func(p *page, b *api.PoolBackup) {
		p.linef("%s %s: %s, %s.", verb, b.File, text.Counted(b.Requests, "request"), text.Counted(b.Grants, "grant"))
		if b.Paused != "" {
			p.linef("That is the ledger as last known, since the manager has paused: %s", b.Paused)
		}
		if b.Kept != "" {
			p.linef("The ledger that was there is kept as %s.", b.Kept)
		}
	})
}
