package gnmi

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	gpb "github.com/openconfig/gnmi/proto/gnmi"

	"github.com/rackvane/rackvane/internal/process/auth"
	"github.com/rackvane/rackvane/internal/process/backoff"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound/internal/openconfig"
	"github.com/rackvane/rackvane/southbound/internal/session"
)

// Rows are made after settleTime without a message, so that what comes a leaf at a
// time arrives whole, and at the latest after maxSettleTime.
const (
	settleTime    = 50 * time.Millisecond
	maxSettleTime = 500 * time.Millisecond
)

// A memory is what one contact with a switch leaves for the next.
type memory struct {
	mu       sync.Mutex
	dialects map[*topic]dialect // Those that worked last.
	// restUntil spares a switch without LLDP a search after each short back-off.
	restUntil time.Time
}

// A switchReader follows OpenConfig on a target that lacks our model. The contact
// stands and falls with LLDP; the other topics add what they can.
type switchReader struct {
	*Driver
	conn   *connection
	memory *memory

	tasks sync.WaitGroup
	// starting counts the tasks that have yet to give or give up their first data.
	starting sync.WaitGroup
	changed  chan struct{}

	mu    sync.Mutex // Guards feeds, and each feed in it.
	feeds map[*topic]*feed
}

func (c *client) followSwitch(ctx context.Context, conn *connection, offered []gpb.Encoding, query session.Query, publish func(*mib.Snapshot)) error {
	r := &switchReader{
		Driver: c.dialer.Driver, conn: conn, memory: &c.memory,
		changed: make(chan struct{}, 1), feeds: map[*topic]*feed{},
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer r.tasks.Wait()
	defer cancel(nil)

	dialects := lldpTopic.dialects(offered)
	lldp, err := r.findLLDP(ctx, dialects)
	if err != nil {
		return err
	}
	r.tasks.Go(func() { cancel(r.keep(ctx, lldpTopic, dialects, lldp)) })

	for _, t := range extraTopics(lldp.dialect, query) {
		r.start(func(started func()) { r.keepExtra(ctx, t, t.dialectsLike(lldp.dialect), started) })
	}
	if lldp.sampled() {
		r.start(func(started func()) { r.hasten(ctx, lldp.dialect, started) })
	}

	r.awaitStart(ctx)
	return r.publishChanges(ctx, publish)
}

// extraTopics returns what to ask for besides the neighbours.
func extraTopics(lldp dialect, query session.Query) []*topic {
	topics := []*topic{systemTopic}
	if lldp.paths != lldpTopic.paths[0] {
		topics = append(topics, lldpStateTopic)
	}
	if query.WantsPorts() {
		topics = append(topics, interfacesTopic)
	}
	if query.WantsCounters() {
		topics = append(topics, qosTopic)
	}
	return topics
}

func (r *switchReader) start(task func(started func())) {
	r.starting.Add(1)
	started := sync.OnceFunc(r.starting.Done)
	r.tasks.Go(func() {
		defer started()
		task(started)
	})
}

// awaitStart keeps a switch from appearing first without its name and its ports.
func (r *switchReader) awaitStart(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, r.patience.extras)
	r.tasks.Go(func() {
		defer cancel()
		r.starting.Wait()
	})
	<-ctx.Done()
}

func (r *switchReader) findLLDP(ctx context.Context, dialects []dialect) (*feed, error) {
	r.memory.mu.Lock()
	rest := time.Until(r.memory.restUntil)
	r.memory.mu.Unlock()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(rest):
	}

	f, err := r.find(ctx, lldpTopic, dialects)
	if errors.As(err, new(*dialectError)) {
		r.memory.mu.Lock()
		defer r.memory.mu.Unlock()
		r.memory.restUntil = time.Now().Add(min(r.env.Interval, r.patience.slowest))
	}
	return f, err
}

// find searches for a feed, first in the dialect that worked last, and puts it in force.
func (r *switchReader) find(ctx context.Context, t *topic, dialects []dialect) (*feed, error) {
	r.memory.mu.Lock()
	last, known := r.memory.dialects[t]
	r.memory.mu.Unlock()
	if known {
		dialects = slices.Concat([]dialect{last}, slices.DeleteFunc(slices.Clone(dialects), func(d dialect) bool { return d == last }))
	}

	f, err := r.search(ctx, t, dialects)
	if err != nil {
		return nil, err
	}

	if f.dialect != last {
		r.env.Log.Debug("found a gNMI dialect", "target", r.conn.target.Address, "dialect", f.dialect)
		r.memory.mu.Lock()
		r.memory.dialects[t] = f.dialect
		r.memory.mu.Unlock()
	}
	r.setFeed(t, f)
	return f, nil
}

func (r *switchReader) setFeed(t *topic, f *feed) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.feeds[t] = f
	r.raise()
}

func (r *switchReader) raise() {
	select {
	case r.changed <- struct{}{}:
	default:
	}
}

// keep follows a feed, and returns why it ended. One whose samples stop is replaced,
// since a device may send only what has changed.
func (r *switchReader) keep(ctx context.Context, t *topic, dialects []dialect, f *feed) error {
	for {
		err := f.follow(&r.mu, r.patience.slowest, r.raise)
		if !errors.Is(err, errNoSamples) {
			return err
		}
		if f, err = r.find(ctx, t, dialects); err != nil {
			return err
		}
	}
}

// keepExtra follows a topic whenever the switch gives it. While it does not, the
// topic's leaves are absent, and never old.
func (r *switchReader) keepExtra(ctx context.Context, t *topic, dialects []dialect, started func()) {
	retry := backoff.Backoff{Min: r.patience.slowest, Max: r.patience.absence}
	for {
		f, err := r.find(ctx, t, dialects)
		started()
		if err == nil {
			retry.Reset()
			err = r.keep(ctx, t, dialects, f)
		}
		if ctx.Err() != nil {
			return
		}

		r.setFeed(t, nil)
		r.env.Log.Debug("a switch does not give a topic", "target", r.conn.target.Address, "path", t.paths[0], "error", err)
		if !retry.Wait(ctx) {
			return
		}
	}
}

// hasten adds the changes of neighbours to their samples, if the switch sends them,
// so that they do not wait for the next.
func (r *switchReader) hasten(ctx context.Context, d dialect, started func()) {
	d.mode = onChange
	changes, err := r.conn.openFeed(ctx, d, 0)
	if err != nil {
		return
	}
	defer changes.close(nil)

	for err == nil {
		var response *gpb.SubscribeResponse
		if response, err = changes.receive(); err != nil {
			return
		}
		if response.GetSyncResponse() {
			started()
		}

		r.mu.Lock()
		samples := r.feeds[lldpTopic]
		err = samples.tree.Apply(response.GetUpdate(), samples.clock)
		if samples.tree.Changed() {
			r.raise()
		}
		r.mu.Unlock()
	}
}

// publishChanges returns when the contact is lost.
func (r *switchReader) publishChanges(ctx context.Context, publish func(*mib.Snapshot)) error {
	txn := new(mib.Snapshot).Begin()
	auth.PutExpiry(txn, r.conn.verified)
	device := openconfig.Switch{TLV: r.env.TLV, Interval: r.env.Interval, Base: txn.Snapshot()}

	var published *mib.Snapshot
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)

		case <-r.changed:
			r.settle(ctx)
			if snapshot := r.snapshot(&device); snapshot != published && ctx.Err() == nil {
				published = snapshot
				publish(snapshot)
			}

		// This stands in for pings, which a switch would not stand for.
		case <-time.After(max(r.env.Interval, time.Second) * 5 / 4):
			if _, err := r.conn.capabilities(ctx); err != nil {
				return err
			}
		}
	}
}

func (r *switchReader) settle(ctx context.Context) {
	for latest := time.Now().Add(maxSettleTime); time.Now().Before(latest); {
		select {
		case <-ctx.Done():
			return
		case <-time.After(settleTime):
		}

		select {
		case <-r.changed:
		default:
			return
		}
	}
}

func (r *switchReader) snapshot(device *openconfig.Switch) *mib.Snapshot {
	r.mu.Lock()
	defer r.mu.Unlock()

	return device.Snapshot(openconfig.Trees{
		LLDP:       r.feeds[lldpTopic].current(),
		LLDPState:  r.feeds[lldpStateTopic].current(),
		System:     r.feeds[systemTopic].current(),
		Interfaces: r.feeds[interfacesTopic].current(),
		QoS:        r.feeds[qosTopic].current(),
	}, time.Now())
}
