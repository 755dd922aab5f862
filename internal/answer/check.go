package answer

import "github.com/rackvane/rackvane/client/api"

// A Counter is one of the figures of a check.
type Counter struct {
	Label string
	// Earns is the status that any count but zero brings.
	Earns api.Status
}

// statusOf returns the gravest status that the counts earn.
func statusOf(counters []Counter, counts map[string]int) api.Status {
	status := api.StatusOK
	for _, counter := range counters {
		if counts[counter.Label] > 0 && counter.Earns != api.StatusOK && status != api.StatusCritical {
			status = counter.Earns
		}
	}
	return status
}
