package offline

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/rackvane/rackvane/agent/internal/qpcache"
	"github.com/rackvane/rackvane/agent/internal/qpcache/swap"
	"github.com/rackvane/rackvane/internal/domain/qptrace"
)

// A QPReplay is what a trace costs on a simulated NIC: as plain LRU, under the
// agent's swap policy, and at the offline optimum.
type QPReplay struct {
	Accesses int      `json:"accesses"`
	Capacity int      `json:"capacity"`
	Prices   QPPrices `json:"prices"`
	LRU      QPCost   `json:"lru"`
	Policy   QPCost   `json:"policy"`
	Optimum  QPCost   `json:"optimum"`
	// UnorderedLine is the first line at which time runs backwards, or 0. Rows
	// are replayed in the order of the file all the same.
	UnorderedLine int `json:"unordered-line,omitempty"`
}

// QPPrices are the times that a NIC is assumed to wait: for an exchange with host
// memory, and for each context that it carries.
type QPPrices struct {
	Exchange time.Duration `json:"exchange-ns"`
	Context  time.Duration `json:"context-ns"`
}

// A QPCost is the traffic between a NIC and host memory, and what it takes at some prices.
type QPCost struct {
	swap.Cost
	Microseconds float64 `json:"time-us"`
}

func (p QPPrices) of(c swap.Cost) QPCost {
	nanoseconds := float64(c.Exchanges)*float64(p.Exchange) + float64(c.Moved)*float64(p.Context)
	return QPCost{Cost: c, Microseconds: nanoseconds / float64(time.Microsecond)}
}

// ReplayQPTrace replays CSV with the columns time_us, service and qp on an empty
// cache of the given number of contexts.
func ReplayQPTrace(trace io.Reader, capacity int, prices QPPrices) (QPReplay, error) {
	if err := qpcache.CheckCapacity(capacity); err != nil {
		return QPReplay{}, err
	}
	if prices.Exchange < 0 || prices.Context < 0 {
		return QPReplay{}, errors.New("the time of an exchange or of a context cannot be negative")
	}

	rows, err := qptrace.NewReader(trace)
	if err != nil {
		return QPReplay{}, err
	}

	for replay := swap.NewReplay(capacity); ; {
		access, err := rows.Read()
		switch {
		case errors.Is(err, io.EOF):
			r := replay.Result()
			return QPReplay{
				Accesses: r.Accesses, Capacity: r.Capacity, Prices: prices,
				LRU: prices.of(r.LRU), Policy: prices.of(r.Policy), Optimum: prices.of(r.Optimum),
				UnorderedLine: rows.Unordered(),
			}, nil
		case err != nil:
			return QPReplay{}, err
		case replay.Len() == swap.MaxReplay:
			return QPReplay{}, fmt.Errorf("the trace has over %d accesses; split it", swap.MaxReplay)
		}
		replay.Add(access)
	}
}
