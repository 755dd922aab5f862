package gnmi

import (
	"maps"
	"math"
	"slices"
	"time"

	gpb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/rackvane/rackvane/internal/wire/gnmiwire"
	"github.com/rackvane/rackvane/mib"
)

// A feed is the paths of a subscription that are sent alike.
type feed struct {
	schedule
	selection gnmiwire.Selection
	sent      map[string]*mib.Snapshot // As of the last sample. Unused on change.
}

// A schedule says when and how a feed is sent. The zero value is "when polled".
type schedule struct {
	origin            string
	onChange          bool
	suppress          bool // Whether a sample leaves out what has not changed.
	sample, heartbeat period
}

// A period recurs, unless it is zero.
type period struct {
	interval time.Duration
	next     time.Time
}

func (p *period) start(now time.Time) {
	if p.interval > 0 {
		p.next = now.Add(p.interval)
	}
}

// due reports whether the period has ended, and if so begins the one that now
// lies in: a slow client skips samples.
func (p *period) due(now time.Time) bool {
	if p.interval == 0 || now.Before(p.next) {
		return false
	}
	p.next = now.Add(p.interval - now.Sub(p.next)%p.interval)
	return true
}

// plan sorts a list's paths into feeds.
func plan(list *gpb.SubscriptionList, views []View) (feeds []*feed, _ error) {
	for _, wanted := range list.GetSubscription() {
		path, patterns, err := resolve(list.GetPrefix(), wanted.GetPath(), list.GetUseModels(), views)
		if err != nil {
			return nil, err
		}
		if view := viewAt(views, path); view != nil {
			return nil, status.Errorf(codes.Unimplemented, "/%s is served only by Get; subscribe to /topology", view.Root)
		}

		var when schedule
		if list.GetMode() == gpb.SubscriptionList_STREAM {
			if when, err = scheduleOf(wanted); err != nil {
				return nil, err
			}
		}
		if len(patterns) == 0 {
			continue
		}

		when.origin = path.GetOrigin()
		i := slices.IndexFunc(feeds, func(f *feed) bool { return f.schedule == when })
		if i < 0 {
			i, feeds = len(feeds), append(feeds, &feed{schedule: when})
		}
		if len(feeds) > maxSchedules {
			return nil, status.Errorf(codes.InvalidArgument, "a subscription may have %d different modes and intervals; use fewer", maxSchedules)
		}

		feeds[i].selection.Add(patterns...)
	}
	return feeds, nil
}

func scheduleOf(wanted *gpb.Subscription) (when schedule, err error) {
	switch wanted.GetMode() {
	case gpb.SubscriptionMode_TARGET_DEFINED, gpb.SubscriptionMode_ON_CHANGE:
		when.onChange = true
	case gpb.SubscriptionMode_SAMPLE:
		if when.sample.interval, err = interval("sample_interval", wanted.GetSampleInterval()); err != nil {
			return schedule{}, err
		}
		when.sample.interval = max(when.sample.interval, minInterval) // Zero asks for the shortest.
		when.suppress = wanted.GetSuppressRedundant()
		if !when.suppress {
			return when, nil // Each sample is a heartbeat.
		}
	default:
		return schedule{}, status.Error(codes.InvalidArgument, "unknown subscription mode; use TARGET_DEFINED, ON_CHANGE or SAMPLE")
	}
	when.heartbeat.interval, err = interval("heartbeat_interval", wanted.GetHeartbeatInterval())
	return when, err
}

func interval(field string, nanoseconds uint64) (time.Duration, error) {
	d := time.Duration(min(nanoseconds, math.MaxInt64))
	if d != 0 && d < minInterval {
		return 0, status.Errorf(codes.InvalidArgument, "%s is %v; give at least %v, in nanoseconds", field, d, minInterval)
	}
	return d, nil
}

func (f *feed) start(latest map[string]*mib.Snapshot, now time.Time) {
	f.sample.start(now)
	f.heartbeat.start(now)
	if !f.onChange {
		f.sent = maps.Clone(latest)
	}
}

// advance returns the step from the last sample to this one, for every target.
func (f *feed) advance(latest map[string]*mib.Snapshot) []mib.Delta {
	deltas := make([]mib.Delta, 0, len(latest))
	for target, snapshot := range latest {
		deltas = append(deltas, mib.Delta{Target: target, Before: f.sent[target], After: snapshot})
	}

	for target, snapshot := range f.sent {
		if latest[target] == nil {
			deltas = append(deltas, mib.Delta{Target: target, Before: snapshot})
		}
	}

	if !f.onChange {
		f.sent = maps.Clone(latest)
	}
	return deltas
}
