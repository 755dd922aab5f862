package collector

import (
	"path/filepath"

	"github.com/rackvane/rackvane/collector/internal/history"
)

func (c *Collector) setUpHistory(cfg Config) error {
	recorder, err := history.Open(cfg.History, filepath.Join(c.daemon.StateDir, "history.jsonl"), c.daemon.Store, c.daemon.Log)
	if err != nil {
		return err
	}
	c.daemon.Go(recorder.Run)
	return nil
}
