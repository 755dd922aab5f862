package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/collector"
	"github.com/rackvane/rackvane/internal/running"
	"github.com/rackvane/rackvane/internal/statefile"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

const poolBackupVersion = 1

// needPoolManager refuses a snapshot that was read with /pool/local from any but a collector.
func needPoolManager(s *mib.Snapshot) error {
	if local := mib.Get(s, &yang.PoolLocal{}); local == nil || local.Guid != nil {
		return errors.New("the server has no ledger; ask the domain's collector, not an agent or a controller")
	}
	return nil
}

func poolAuditCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "audit", Short: "Show who was given what, when and why", Args: cobra.NoArgs}
	v := addViewer(cmd)
	id := cmd.Flags().String("id", "", "only the entries of the request with this `ID`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return v.show(cmd.Context(), tablesOf(&yang.PoolLocal{}, &yang.PoolAudit{}), func(s *mib.Snapshot) (result, error) {
			view := &poolAuditView{Entries: []poolAuditEntry{}}
			for a := range mib.All[*yang.PoolAudit](s) {
				if *id == "" || a.GetRequest() == *id {
					view.Entries = append(view.Entries, poolAuditEntry{
						a.GetSequence(), time.Unix(int64(a.GetTime()), 0).UTC(), a.GetUser(), a.GetAction(),
						a.GetRequest(), a.GetEntity(), a.GetHost(), a.GetDetail(),
					})
				}
			}
			return view, needPoolManager(s)
		})
	}
	return cmd
}

type poolAuditView struct {
	Entries []poolAuditEntry `json:"entries"`
}

type poolAuditEntry struct {
	Sequence uint32    `json:"sequence"`
	Time     time.Time `json:"time"`
	User     string    `json:"user,omitempty"`
	Action   string    `json:"action"`
	Request  string    `json:"request,omitempty"`
	Entity   string    `json:"entity,omitempty"`
	Host     string    `json:"host,omitempty"`
	Detail   string    `json:"detail,omitempty"`
}

func (v *poolAuditView) tabulate(p *page) {
	p.row("TIME", "USER", "ACTION", "REQUEST", "HOST", "ENTITY", "DETAIL")
	for _, e := range v.Entries {
		p.row(e.Time.Format(time.RFC3339), e.User, e.Action, e.Request, e.Host, e.Entity, e.Detail)
	}
}

// A poolBackupView counts what a backup holds.
type poolBackupView struct {
	File     string `json:"file"`
	Requests int    `json:"requests"`
	Grants   int    `json:"grants"`
	// Kept is where a restore left the ledger that it replaced.
	Kept string `json:"kept,omitempty"`
	verb string
}

func viewPoolBackup(verb, file string, s *mib.Snapshot) *poolBackupView {
	return &poolBackupView{verb: verb, File: file, Requests: s.Len(yang.TableFor[*yang.PoolDemand]()), Grants: s.Len(yang.TableFor[*yang.PoolGrant]())}
}

func (v *poolBackupView) tabulate(p *page) {
	p.linef("%s %s: %s, %s.", v.verb, v.File, counted(v.Requests, "request"), counted(v.Grants, "grant"))
	if v.Kept != "" {
		p.linef("The ledger that was there is kept as %s.", v.Kept)
	}
}

func poolBackupCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "backup FILE", Short: "Copy a running collector's ledger, without its tokens", Args: cobra.ExactArgs(1)}
	c, out := addClient(cmd), addOutput(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := c.fetch(cmd.Context(), tablesOf(&yang.PoolLocal{}, &yang.PoolDemand{}, &yang.PoolRequest{}, &yang.PoolGrant{},
			&yang.PoolRelease{}, &yang.PoolDrain{}, &yang.PoolQuota{}, &yang.PoolAddress{}, &yang.PoolAudit{}))
		if err != nil {
			return err
		}
		if err := needPoolManager(s); err != nil {
			return err
		}
		if err := statefile.Save(args[0], poolBackupVersion, running.Encode(s)); err != nil {
			return err
		}
		return out.print(viewPoolBackup("Wrote", args[0], s))
	}
	return cmd
}

func poolRestoreCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "restore FILE --config COLLECTOR.yaml", Short: "Make a backup the ledger of a stopped collector", Args: cobra.ExactArgs(1)}
	given, out := addSettings(cmd), addOutput(cmd)
	given.flag("state-dir", "state-dir", "the collector's state `folder`")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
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
		if view.Kept, err = collector.RestorePool(cfg, backup); err != nil {
			return err
		}
		return out.print(view)
	}
	return cmd
}

func readPoolBackup(path string) (*mib.Snapshot, error) {
	var encoded running.Encoded
	if found, err := statefile.Load(path, poolBackupVersion, &encoded); err != nil {
		return nil, err
	} else if !found {
		return nil, fmt.Errorf("%s: %w", path, fs.ErrNotExist)
	}
	backup, err := encoded.Decode()
	if err != nil {
		return nil, fmt.Errorf("%s: %w; use the release that wrote it", path, err)
	}
	if needPoolManager(backup) != nil {
		return nil, fmt.Errorf("%s is no backup of a pool; make one with 'rackvane pool backup'", path)
	}
	return backup, nil
}
