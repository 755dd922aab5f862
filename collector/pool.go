package collector

// PoolConfig holds the settings of the pool.
type PoolConfig struct{}

func (c *Collector) setUpPool(Config) error { return nil }
