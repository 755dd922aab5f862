package agent

import (
	"errors"
	"fmt"
	"io"

	"github.com/rackvane/rackvane/agent/internal/qpcache"
	"github.com/rackvane/rackvane/agent/internal/qpcache/rdma"
	"github.com/rackvane/rackvane/agent/internal/qpcache/swap"
	"github.com/rackvane/rackvane/internal/domain/qppolicy"
	"github.com/rackvane/rackvane/internal/domain/qptrace"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

type (
	// QPCacheConfig holds the settings of the RDMA NICs' queue-pair caches.
	QPCacheConfig = qpcache.Config
	// NICConfig holds the settings of one RDMA NIC.
	NICConfig = qpcache.NICConfig
	// A ServiceRule names the service that owns a queue pair.
	ServiceRule = rdma.Rule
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

// A QPReplay is what a trace costs on a simulated NIC: as plain LRU, under the
// agent's swap policy, and at the offline optimum.
type QPReplay struct {
	swap.Result
	// UnorderedLine is the first line at which time runs backwards, or 0. Rows
	// are replayed in the order of the file all the same.
	UnorderedLine int `json:"unordered-line,omitempty"`
}

// ReplayQPTrace replays CSV with the columns time_us, service and qp on an empty
// cache of the given number of contexts.
func ReplayQPTrace(trace io.Reader, capacity int) (QPReplay, error) {
	if err := qpcache.CheckCapacity(capacity); err != nil {
		return QPReplay{}, err
	}
	rows, err := qptrace.NewReader(trace)
	if err != nil {
		return QPReplay{}, err
	}
	for replay := swap.NewReplay(capacity); ; {
		access, err := rows.Read()
		switch {
		case errors.Is(err, io.EOF):
			return QPReplay{replay.Result(), rows.Unordered()}, nil
		case err != nil:
			return QPReplay{}, err
		case replay.Len() == swap.MaxReplay:
			return QPReplay{}, fmt.Errorf("the trace has over %d accesses; split it", swap.MaxReplay)
		}
		replay.Add(access)
	}
}
