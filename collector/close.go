package collector

// Close frees what New took, for a collector that will not be run.
func (c *Collector) Close() error { return c.daemon.Close() }
