package agent

// PoolConfig holds the settings of the pool.
type PoolConfig struct{}

func (a *Agent) setUpPool(Config) error { return nil }
