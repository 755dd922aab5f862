package agent

import (
	"github.com/rackvane/rackvane/agent/internal/qpcache"
	"github.com/rackvane/rackvane/internal/domain/qppolicy"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func (a *Agent) setUpQPCache(cfg Config) error {
	d := a.daemon
	cache, err := qpcache.New(cfg.QPCache, d.Name, d.Store, d.Log)
	if err != nil {
		return err
	}

	d.Configure(yang.TableFor[*yang.QpCachePolicy](), func(proposed *mib.Snapshot) error {
		return qppolicy.Check(mib.Get(proposed, &yang.QpCachePolicy{}))
	})
	d.Configure(yang.TableFor[*yang.QpCacheSelection](), nil)
	d.Editors[yang.TableFor[*yang.QpCacheRecording]()] = cache.Recorder

	d.Go(cache.Run)
	d.OnClose(cache.Close)
	a.reloads = append(a.reloads, func(cfg Config) error { return cache.Reload(cfg.QPCache) })
	return nil
}
