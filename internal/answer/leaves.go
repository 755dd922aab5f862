package answer

import (
	"time"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/yang"
)

// capacityOf returns nil for a row whose capacity is not known.
func capacityOf(row yang.Row) *api.Capacity {
	c, known := compute.Of(row)
	if !known {
		return nil
	}
	return &api.Capacity{
		State:     c.State.String(),
		General:   api.Amount(c.General),
		Graphics:  api.Amount(c.Graphics),
		Dedicated: api.Amount(c.Dedicated),
	}
}

// timeOf is in UTC, so that no answer depends on where it is made. An absent leaf is zero.
func timeOf(unix *uint32) time.Time {
	if unix == nil {
		return time.Time{}
	}
	return time.Unix(int64(*unix), 0).UTC()
}

// wordOf is empty for an enumeration's absent leaf.
func wordOf[E interface {
	~int64
	String() string
}](value E) string {
	if value == 0 {
		return ""
	}
	return value.String()
}

// each converts a list. The result is never nil, so that its JSON is never null.
func each[From, To any](list []From, convert func(From) To) []To {
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}
