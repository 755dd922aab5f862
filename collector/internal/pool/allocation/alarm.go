package allocation

import (
	"container/heap"
	"time"
)

// wake has a task reconciled no later than at.
func (e *Engine) wake(t task, at time.Time) {
	if s := t.schedule(); s.alarm.IsZero() || at.Before(s.alarm) {
		s.alarm = at
		heap.Push(&e.alarms, alarm{at: at, task: t})
	}
}

type alarm struct {
	at   time.Time
	task task
}

// alarms is a heap, the earliest first.
type alarms []alarm

func (h alarms) Len() int           { return len(h) }
func (h alarms) Less(i, j int) bool { return h[i].at.Before(h[j].at) }
func (h alarms) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *alarms) Push(a any)        { *h = append(*h, a.(alarm)) }
func (h *alarms) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
