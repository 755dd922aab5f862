package notify

import (
	"context"
	"log/slog"
	"reflect"
	"slices"
	"sync"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/wire/snmpwire"
	"github.com/rackvane/rackvane/mib"
)

// A Notifier sends a store's notifications to targets that may change as it runs.
type Notifier struct {
	Store      *mib.Store
	Enterprise mib.Enterprise
	Engine     snmpwire.Engine
	Log        *slog.Logger

	mu     sync.Mutex
	routes []*route
	start  func(*route) // nil outside Run
}

type route struct {
	target rackvane.SNMPTarget
	queue  *Queue
	stop   context.CancelFunc // nil until it is started
}

// SetTargets replaces the targets, which must be valid. One that is as before
// keeps its queue.
func (n *Notifier) SetTargets(targets []rackvane.SNMPTarget) {
	n.mu.Lock()
	defer n.mu.Unlock()

	old := n.routes
	n.routes = nil
	for _, target := range targets {
		if i := slices.IndexFunc(old, func(r *route) bool { return reflect.DeepEqual(r.target, target) }); i >= 0 {
			n.routes = append(n.routes, old[i])
			old = slices.Delete(old, i, i+1)
			continue
		}

		r := &route{target: target, queue: NewQueue(n.Store, n.Enterprise, n.Log.With("to", target.Address))}
		n.routes = append(n.routes, r)
		if n.start != nil {
			n.start(r)
		}
	}

	for _, r := range old {
		r.queue.Close()
		if r.stop != nil {
			r.stop()
		}
	}
}

// Run sends until ctx ends.
func (n *Notifier) Run(ctx context.Context) {
	var tasks sync.WaitGroup
	n.mu.Lock()
	n.start = func(r *route) {
		routeCtx, stop := context.WithCancel(ctx)
		r.stop = stop
		tasks.Go(func() { r.queue.Feed(routeCtx) })
		tasks.Go(func() { r.queue.deliver(routeCtx, r.target, n.Engine) })
	}

	for _, r := range n.routes {
		n.start(r)
	}
	n.mu.Unlock()

	<-ctx.Done()
	n.mu.Lock()
	n.start = nil
	n.mu.Unlock()
	tasks.Wait()
}
