package agent

import (
	"path/filepath"

	"github.com/rackvane/rackvane/agent/internal/pool"
)

func (a *Agent) setUpPool(cfg Config) error {
	d := a.daemon
	member, err := pool.Open(cfg.Pool, d.Name, filepath.Join(d.StateDir, "pool"), a.monitor, d.Store, d.Log)
	a.reloads = append(a.reloads, func(cfg Config) error { return member.Reload(cfg.Pool) })
	if member == nil {
		return err
	}
	for _, table := range pool.Tables() {
		d.Editors[table] = member
	}
	d.Go(member.Run)
	return nil
}
