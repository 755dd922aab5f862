package snmp

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound/internal/ifmib"
	"github.com/rackvane/rackvane/southbound/internal/session"
	"github.com/rackvane/rackvane/yang"
)

const (
	// A device that fails is left alone for minRest, then for twice as long each
	// time, up to maxRest or the poll interval.
	minRest = time.Second
	maxRest = time.Minute

	// Traps bring a device's poll forward trapBurst times in a row, and then once
	// in each trapGap.
	trapBurst = 3
	trapGap   = time.Second

	// An agent that has ignored GetBulk is offered it again after bulkRetry, since a
	// few lost datagrams look the same.
	bulkRetry = 15 * time.Minute
)

// A device is the session with one target. Between polls it holds no socket.
type device struct {
	driver    *Driver
	address   string
	login     credential
	trapPolls *rate.Limiter
	ports     ifmib.Reader

	mu   sync.Mutex
	past history
}

// history is what one poll leaves for the next, also from one Follow to another.
type history struct {
	route                 // what the address last resolved to
	repetitions int       // how many values to ask for at once
	noBulkUntil time.Time // while GetNext stands in for GetBulk
	slow        bool
	rest        time.Duration // zero unless the last poll failed
	ended       time.Time
}

func newDevice(driver *Driver, address string, login credential) *device {
	peer, _ := netip.ParseAddrPort(address) // A name is resolved by each poll.
	return &device{
		driver: driver, address: address, login: login,
		trapPolls: rate.NewLimiter(rate.Every(trapGap), trapBurst),
		ports:     ifmib.Reader{Interval: driver.env.Interval},
		past:      history{route: route{peer: peer}, repetitions: maxRepetitions},
	}
}

// Follow polls until a poll fails. Called again, it first lets the device rest.
func (d *device) Follow(ctx context.Context, query session.Query, publish func(*mib.Snapshot)) error {
	if query.Node != "" {
		return errors.New("SNMP cannot select a node's tree on a collector; use gNMI")
	}

	past := d.history()
	trigger := d.driver.router.register(d.login)
	defer trigger.unregister()
	trigger.listenTo(past.peer, netip.Addr{})

	snapshot := new(mib.Snapshot)
	pause := time.Until(past.ended.Add(past.rest))
	for first := true; ; first = false {
		if err := d.wait(ctx, trigger, pause); err != nil {
			return err
		}

		rows, err := d.poll(ctx, query, func(peer netip.AddrPort) { trigger.listenTo(peer, managementAddress(snapshot)) })
		if err != nil {
			return err
		}

		before := snapshot
		snapshot = replaceAll(snapshot, rows)
		if first || snapshot != before {
			trigger.listenTo(d.history().peer, managementAddress(snapshot))
			publish(snapshot)
		}

		pause = jitter(d.driver.env.Interval, first)
	}
}

// jitter returns the pause before the next poll. Devices that were first polled
// together are spread over the whole interval; after that they only drift.
func jitter(interval time.Duration, first bool) time.Duration {
	if first {
		return interval - rand.N(interval/10*9+1)
	}
	return interval - rand.N(interval/10+1)
}

// wait returns after the pause or a trap. The poll that follows answers every
// trap so far; one that comes during the poll brings another.
func (d *device) wait(ctx context.Context, trigger *trigger, pause time.Duration) error {
	due := time.NewTimer(pause)
	defer due.Stop()
	select {
	case <-ctx.Done():
	case <-due.C:
	case <-trigger.fired:
		select {
		case <-ctx.Done():
		case <-due.C:
		case <-time.After(d.trapPolls.Reserve().Delay()):
		}
	}

	trigger.reset()
	return ctx.Err()
}

func (d *device) history() history {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.past
}

// poll reads the device once. It calls found when the device has answered.
func (d *device) poll(ctx context.Context, query session.Query, found func(netip.AddrPort)) ([]yang.Row, error) {
	past := d.history()
	rows, err := d.read(ctx, query, &past, found)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}

	past.ended = time.Now()
	if err == nil {
		past.rest = 0
	} else {
		past.rest = min(max(2*past.rest, minRest), maxRest, d.driver.env.Interval)
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	d.past = past
	return rows, err
}

func (d *device) read(ctx context.Context, query session.Query, past *history, found func(netip.AddrPort)) ([]yang.Row, error) {
	dialer := dialer{login: d.login, timeout: d.driver.timeout, retries: d.driver.retries}
	route, delay, err := dialer.probe(ctx, d.address, past.route)
	if session.IsUnreachable(err) {
		return nil, session.ErrUnreachable
	} else if err != nil {
		return nil, err
	}
	past.route = route
	found(route.peer)

	past.slow = past.slow || delay > turn/2
	rows, err := d.walk(ctx, dialer, query, past)
	if errors.Is(err, errCrowded) {
		past.slow = true
		return d.walk(ctx, dialer, query, past)
	}
	return rows, err
}

func (d *device) walk(ctx context.Context, dialer dialer, query session.Query, past *history) ([]yang.Row, error) {
	worker, err := d.driver.workers.acquire(ctx, past.slow)
	if err != nil {
		return nil, err
	}
	defer worker.release()
	conn, err := dialer.dial(ctx, past.route)
	if err != nil {
		return nil, err
	}
	defer conn.close()

	// The size that the last poll settled on is tried a little larger.
	w := &walker{getBulk: conn.getBulk, proceed: worker.proceed, repetitions: min(past.repetitions+1, maxRepetitions)}
	if time.Now().Before(past.noBulkUntil) {
		w.getBulk = conn.getNext
	}
	rows, err := d.readAll(w, query)

	if w.neverAnswered() && conn.answersGetNext() {
		past.noBulkUntil = time.Now().Add(bulkRetry)
		w = &walker{getBulk: conn.getNext, proceed: worker.proceed, repetitions: fewRepetitions}
		rows, err = d.readAll(w, query)
	}

	past.repetitions, past.slow = w.repetitions, w.waited > turn
	return rows, err
}

// managementAddress returns the address that a device advertises, which may be
// the one that its traps come from.
func managementAddress(snapshot *mib.Snapshot) netip.Addr {
	ip, _ := netip.ParseAddr(mib.Get(snapshot, &yang.ComputeLocal{}).GetManagementAddress())
	return ip
}

// replaceAll returns a snapshot of rows that shares with base whatever is equal,
// and is base itself if all is.
func replaceAll(base *mib.Snapshot, rows []yang.Row) *mib.Snapshot {
	type place struct {
		table *yang.Table
		key   mib.Key
	}

	txn, kept := base.Begin(), make(map[place]bool, len(rows))
	for _, row := range rows {
		kept[place{yang.TableOf(row), mib.KeyOf(row)}] = true
		txn.Put(row)
	}

	for table := range yang.Tables() {
		for key, row := range base.Rows(table) {
			if !kept[place{table, key}] {
				txn.Delete(row)
			}
		}
	}
	return txn.Snapshot()
}

// Edit refuses: the MIB is read-only.
func (d *device) Edit(context.Context, mib.Edit) error {
	return mib.Refuse(mib.ErrUnavailable, "%s is read over SNMP, which cannot write; make it a gnmi or netconf target", d.address)
}

// Close has nothing to free.
func (d *device) Close() error { return nil }
