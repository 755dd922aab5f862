package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/internal/domain/poolgap"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// needLedger refuses a snapshot, read with /pool/local, that does not come from a ledger.
func needLedger(s *mib.Snapshot) error {
	switch local := mib.Get(s, &yang.PoolLocal{}); {
	case local == nil || local.Guid != nil:
		return errors.New("the server has no ledger; ask the domain's collector, not an agent or a controller")
	case local.Epoch == nil:
		return poolgap.Doubt(s)
	}
	return nil
}

func poolAuditCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "audit", Short: "Show who was given what, when and why", Args: cobra.NoArgs}
	v := addViewer(cmd)
	v.read = v.fetchPool
	id := cmd.Flags().String("id", "", "only the entries of the request with this `ID`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return v.show(cmd.Context(), tablesOf(&yang.PoolLocal{}, &yang.PoolAudit{}), func(s *mib.Snapshot) (result, error) {
			view := &poolAuditView{Entries: []poolAuditEntry{}, Paused: mib.Get(s, &yang.PoolLocal{}).GetReason()}
			for a := range mib.All[*yang.PoolAudit](s) {
				if *id == "" || a.GetRequest() == *id {
					view.Entries = append(view.Entries, poolAuditEntry{
						a.GetSequence(), time.Unix(int64(a.GetTime()), 0).UTC(), a.GetUser(), a.GetAction(),
						a.GetRequest(), a.GetEntity(), a.GetHost(), a.GetDetail(),
					})
				}
			}
			return view, needLedger(s)
		})
	}
	return cmd
}

type poolAuditView struct {
	Entries []poolAuditEntry `json:"entries"`
	// Paused says why the trail is as the collector last knew it.
	Paused string `json:"paused,omitempty"`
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
	if v.Paused != "" {
		p.linef("")
		p.linef("That is the trail as last known, since the manager has paused: %s", v.Paused)
	}
}
