package agent

// QPCacheConfig holds the settings of the qpcache.
type QPCacheConfig struct{}

func (a *Agent) setUpQPCache(Config) error { return nil }
