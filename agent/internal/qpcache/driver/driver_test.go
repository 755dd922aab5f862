package driver

import (
	"slices"
	"testing"
	"time"

	"github.com/rackvane/rackvane/agent/internal/qpcache/rdma"
	"github.com/rackvane/rackvane/agent/internal/qpcache/swap"
)

// sampleOf lists 300 QPs for each of the services a, b and c, with traffic on those named.
func sampleOf(active string) (qps []rdma.QP) {
	for i := range uint32(900) {
		qp := rdma.QP{Number: i, Service: string(rune('a' + i/300))}
		if slices.Contains([]byte(active), qp.Service[0]) {
			qp.Packets = 50
		}
		qps = append(qps, qp)
	}
	return qps
}

func TestSamplesShowOnlyRealPhases(t *testing.T) {
	for want, samples := range map[string][]string{
		"":    {"abc", "abc", "abc", "abc"},
		"acb": {"a", "a", "ac", "c", "cb", "b", "ba", "a", "c", "cb"},
	} {
		policy := swap.NewPolicy(400)
		d := NewAdvice(policy.Observe)
		for _, active := range samples {
			d.Step(t.Context(), time.Second, sampleOf(active))
		}
		got := ""
		for _, set := range policy.Schedule(9) {
			got += set.Service
			if len(set.Numbers) != 300 {
				t.Errorf("%s has %d QPs", set.Service, len(set.Numbers))
			}
		}
		if got != want {
			t.Errorf("%v gave the order %q, want %q", samples, got, want)
		}
	}
}
