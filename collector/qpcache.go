package collector

// QPCacheConfig holds the settings of the qpcache.
type QPCacheConfig struct{}

func (c *Collector) setUpQPCache(Config) error { return nil }
