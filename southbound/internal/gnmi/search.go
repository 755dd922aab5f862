package gnmi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// patience is how long a driver waits for what. Tests have less.
type patience struct {
	// sync is for a subscription's first complete data, in all dialects together.
	sync time.Duration
	// silence is for a first message, before the next dialect is tried beside it.
	silence time.Duration
	// data is for data after a sync that had none.
	data time.Duration
	// extras is how long neighbours wait to be published with the other topics.
	extras time.Duration
	// slowest is the longest that a device's least interval is taken to be: SONiC's.
	slowest time.Duration
	// absence is how long a topic that a switch did not give is left alone.
	absence time.Duration
}

var defaultPatience = patience{
	sync:    40 * time.Second,
	silence: 3 * time.Second,
	data:    time.Second,
	extras:  4 * time.Second,
	slowest: 20 * time.Second,
	absence: 5 * time.Minute,
}

// An outcome is how far a try of one dialect has come. A later one tells more.
type outcome int

const (
	refused outcome = iota
	silent
	empty   // It has synced with no data.
	sending // It has data and no sync.
	working
	failed // For a reason that no other dialect would mend.
)

// A report is news of one try.
type report struct {
	try     int
	outcome outcome
	over    bool
	feed    *feed // If it is working.
	err     error // If it is refused or has failed.
}

// A dialectError says that a switch gave a topic in no dialect.
type dialectError struct{ reason string }

func (e *dialectError) Error() string { return e.reason }

// search returns a feed of a topic, synced and with data, in the first dialect that
// gives one. A silent try stays open beside the next, since its device may only be slow.
func (r *switchReader) search(ctx context.Context, t *topic, dialects []dialect) (*feed, error) {
	var (
		tries   []report
		cancels []context.CancelFunc
		reports = make(chan report)
	)
	defer func() {
		for i, cancel := range cancels {
			if winner := tries[i].feed; winner != nil {
				context.AfterFunc(winner.ctx, cancel)
			} else {
				cancel()
			}
		}
	}()

	deadline, next := time.NewTimer(r.patience.sync), time.NewTimer(0)
	for {
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)

		case <-deadline.C:
			return nil, r.verdict(t, tries)

		case <-next.C:
			next.Reset(r.patience.silence)
			if len(tries) == len(dialects) || slices.ContainsFunc(tries, report.isSending) {
				continue
			}
			tryCtx, cancel := context.WithCancel(ctx)
			go r.try(tryCtx, t, dialects[len(tries)], len(tries), reports)
			tries, cancels = append(tries, report{outcome: silent}), append(cancels, cancel)

		case news := <-reports:
			wasOpen := tries[news.try].outcome != empty
			tries[news.try] = news
			switch {
			case news.outcome == working || news.outcome == failed:
				return news.feed, news.err
			case len(tries) == len(dialects) && !slices.ContainsFunc(tries, report.isOpen):
				return nil, r.verdict(t, tries)
			case news.outcome == refused:
				next.Reset(0)
			case news.outcome == empty && wasOpen:
				next.Reset(r.patience.data / 10) // So that few are open at once.
			}
		}
	}
}

func (r report) isOpen() bool    { return !r.over }
func (r report) isSending() bool { return r.outcome == sending }

// try subscribes in a dialect and, while that is refused, in the next mode.
func (r *switchReader) try(ctx context.Context, t *topic, d dialect, number int, reports chan<- report) {
	tell := func(news report) {
		news.try = number
		select {
		case reports <- news:
		case <-ctx.Done():
		}
	}

	var firstRefusal error
	for ; d.mode <= t.lastMode; d.mode++ {
		f, err := r.conn.openFeed(ctx, d, r.env.Interval)
		if err == nil {
			if err = r.awaitData(f, t, func(o outcome) { tell(report{outcome: o}) }); err == nil {
				tell(report{outcome: working, feed: f})
				return
			}
			f.close(nil)
		}

		switch {
		case errors.Is(err, errNoData):
			tell(report{outcome: empty, over: true})
			return
		case !isRefusal(err):
			tell(report{outcome: failed, err: err})
			return
		}
		firstRefusal = cmp.Or(firstRefusal, err)
	}
	tell(report{outcome: refused, over: true, err: firstRefusal})
}

var errNoData = errors.New("a sync with no data")

// awaitData returns nil once a feed has both its sync and data, and tells of either alone.
func (r *switchReader) awaitData(f *feed, t *topic, tell func(outcome)) error {
	for told := silent; ; {
		response, err := f.receive()
		if err == nil {
			err = f.take(response, r.patience.slowest)
		}
		if errors.Is(err, io.EOF) && f.synced {
			return errNoData
		}
		if err != nil {
			return err
		}

		switch hasData := f.tree.Has(t.top); {
		case hasData && f.synced:
			return nil
		case hasData && told == silent:
			told = sending
			tell(told)
		case f.synced && told != empty:
			defer time.AfterFunc(r.patience.data, func() { f.close(errNoData) }).Stop()
			told = empty
			tell(told)
		}
	}
}

// isRefusal is generous, because devices do not agree on a code for it. What cannot
// be read counts too, since another encoding may do.
func isRefusal(err error) bool {
	fatal := []codes.Code{codes.Unavailable, codes.Unauthenticated, codes.PermissionDenied}
	return !errors.Is(err, context.Canceled) && !slices.Contains(fatal, status.Code(err))
}

// verdict words the failure by the try that came furthest.
func (r *switchReader) verdict(t *topic, tries []report) error {
	best := slices.MaxFunc(tries, func(a, b report) int { return cmp.Compare(a.outcome, b.outcome) })

	var reason string
	switch best.outcome {
	case sending:
		reason = fmt.Sprintf("it sends /%s but no sync within %v; check its gNMI server, or use protocol snmp", t.top, r.patience.sync)
	case empty:
		reason = fmt.Sprintf("it syncs /%s with no data; check that LLDP is on there and hears a neighbour, or use protocol snmp", t.top)
	case silent:
		reason = fmt.Sprintf("it sends neither /%s nor a sync within %v; turn on OpenConfig there, or use protocol snmp", t.top, r.patience.sync)
	default:
		reason = fmt.Sprintf("it has neither rackvane's model nor a working /%s; turn on OpenConfig there, or use protocol snmp: %s",
			t.top, status.Convert(best.err).Message())
	}
	return &dialectError{reason: reason}
}
