package answer

import (
	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/domain/poolgap"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func poolAudit(src source, q api.PoolAudit) (*api.PoolAuditAnswer, error) {
	s, err := src.readPool(tablesOf(&yang.PoolAudit{}))
	if err != nil {
		return nil, err
	}
	if err := NeedLedger(s); err != nil {
		return nil, err
	}

	entries := []api.AuditEntry{}
	for row := range mib.All[*yang.PoolAudit](s) {
		if q.ID != "" && row.GetRequest() != q.ID {
			continue
		}
		entries = append(entries, api.AuditEntry{
			Sequence: row.GetSequence(),
			Time:     timeOf(row.Time),
			User:     row.GetUser(),
			Action:   row.GetAction(),
			Request:  row.GetRequest(),
			Entity:   row.GetEntity(),
			Host:     row.GetHost(),
			Detail:   row.GetDetail(),
		})
	}
	return &api.PoolAuditAnswer{Entries: entries, Paused: mib.Get(s, &yang.PoolLocal{}).GetReason()}, nil
}

// NeedLedger refuses what ReadPool returned unless it comes from a ledger that has been read.
func NeedLedger(s *mib.Snapshot) error {
	switch local := mib.Get(s, &yang.PoolLocal{}); {
	case local == nil || local.Guid != nil:
		return Errorf(api.ErrWrongServer, "the server has no ledger; ask the domain's collector, not an agent or a controller")
	case local.Epoch == nil:
		return Errorf(api.ErrNotReady, "%v", poolgap.Doubt(s))
	}
	return nil
}
