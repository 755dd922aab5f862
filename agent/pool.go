package agent

import (
	"path/filepath"

	"github.com/rackvane/rackvane/agent/internal/pool"
	"github.com/rackvane/rackvane/agent/internal/pool/backend"
)

type (
	// PoolConfig holds the agent's parts in the pool: user host, resource
	// devices, pool ports, or none.
	PoolConfig = pool.Config
	// A PoolDevice is a resource device.
	PoolDevice = backend.DeviceConfig
	// A PoolDemand is what a host asks for by itself.
	PoolDemand = pool.Demand
	// PoolAttach holds the settings by which a host attaches entities.
	PoolAttach = backend.HostConfig
	// A PoolProgram is the operator's own back end.
	PoolProgram = backend.Program
)

func (a *Agent) setUpPool(cfg Config) error {
	d := a.daemon
	member, err := pool.Open(cfg.Pool, d.Name, filepath.Join(d.StateDir, "pool"), d.Store, d.Log)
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
