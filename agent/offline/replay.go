package offline

import (
	"errors"
	"fmt"
	"io"

	"github.com/rackvane/rackvane/agent/internal/qpcache"
	"github.com/rackvane/rackvane/agent/internal/qpcache/swap"
	"github.com/rackvane/rackvane/internal/domain/qptrace"
)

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
