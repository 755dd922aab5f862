package gnmi

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	gpb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/rackvane/rackvane/internal/wire/gnmiwire"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/northbound/internal/live"
	"github.com/rackvane/rackvane/yang"
)

// A subscription is one Subscribe call. It has no queue: it keeps the snapshots
// that its client has, and when the client can take more it sends the difference.
type subscription struct {
	stream  gpb.GNMI_SubscribeServer
	mode    gpb.SubscriptionList_Mode
	feeds   []*feed
	watcher *mib.Watcher
	latest  map[string]*mib.Snapshot
	sampler live.Sampler
	out     sender
}

// Subscribe serves one subscription, in any mode.
func (s *Server) Subscribe(stream gpb.GNMI_SubscribeServer) error {
	who := callerOf(stream.Context())
	release, ok := s.subscriptions.Take(who.user)
	if !ok {
		return overQuota(maxSubscriptionsPerUser, "subscriptions")
	}
	defer release()
	ctx, done := who.whileLoggedIn(stream.Context())
	defer done()

	request, err := stream.Recv()
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	list := request.GetSubscribe()
	sub, err := s.subscribe(ctx, stream, list)
	if err != nil {
		return err
	}
	defer sub.watcher.Close()

	if err := sub.start(list.GetUpdatesOnly()); err != nil || sub.mode == gpb.SubscriptionList_ONCE {
		return err
	}
	return sub.run(ctx)
}

func (s *Server) subscribe(ctx context.Context, stream gpb.GNMI_SubscribeServer, list *gpb.SubscriptionList) (*subscription, error) {
	if len(list.GetSubscription()) == 0 || gpb.SubscriptionList_Mode_name[int32(list.GetMode())] == "" {
		return nil, status.Error(codes.InvalidArgument, "the first request must be a subscription list, with a path and the mode STREAM, ONCE or POLL")
	}
	if err := s.checkRead(list.GetEncoding(), len(list.GetSubscription()), list.GetUseModels()); err != nil {
		return nil, err
	}

	feeds, err := plan(list, s.cfg.Views)
	if err != nil {
		return nil, err
	}

	asked, err := s.scopeOf(list.GetPrefix())
	if err != nil {
		return nil, err
	}
	if list.GetMode() != gpb.SubscriptionList_STREAM { // A stream waits for its target.
		if _, err := asked.targets(s.cfg.Store); err != nil {
			return nil, err
		}
	}

	var tables []*yang.Table
	for _, f := range feeds {
		tables = append(tables, f.selection.Tables()...)
	}

	return &subscription{
		stream: stream, mode: list.GetMode(), feeds: feeds,
		watcher: s.cfg.Store.Watch(asked.target, tables...),
		latest:  map[string]*mib.Snapshot{},
		sampler: s.cfg.Sampler,
		out:     sender{outbox: newOutbox(ctx, stream), scope: asked, encoder: gnmiwire.Encoder{Encoding: list.GetEncoding()}},
	}, nil
}

// start sends what there is, unless the client wants only updates, and the sync.
func (s *subscription) start(updatesOnly bool) error {
	s.take()
	for _, f := range s.feeds {
		trees := s.treesFor(f)
		f.start(trees, time.Now())
		if !updatesOnly {
			for target, snapshot := range trees {
				s.out.whole(f, mib.Delta{Target: target, After: snapshot})
			}
		}
	}
	return s.out.sync()
}

// treesFor returns what a feed is to send now. One that follows changes must stay with the store.
func (s *subscription) treesFor(f *feed) map[string]*mib.Snapshot {
	own := s.latest[mib.Self]
	if own == nil || f.onChange {
		return s.latest
	}
	return map[string]*mib.Snapshot{mib.Self: s.sampler.For(own, f.selection.Tables()...)}
}

func (s *subscription) run(ctx context.Context) (err error) {
	requests := make(chan error)
	go s.receive(ctx, requests)

	var changed <-chan struct{}
	for _, f := range s.feeds {
		if f.onChange {
			changed = s.watcher.Ready()
		}
	}

	timer := time.NewTimer(0)
	defer timer.Stop()

	for err == nil && s.out.err == nil {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-changed:
			s.sendChanges()
		case <-s.out.due:
			s.out.flushDue()
		case <-timer.C:
			if next := s.sendDue(); !next.IsZero() {
				timer.Reset(time.Until(next))
			}
		case err = <-requests:
			if err == nil {
				err = s.poll()
			} else if errors.Is(err, io.EOF) {
				return nil
			}
		}
		s.out.flushSoon()
	}
	return cmp.Or(err, s.out.err)
}

// receive passes on nil for each poll, and then why there will be no more.
func (s *subscription) receive(ctx context.Context, requests chan<- error) {
	for {
		request, err := s.stream.Recv()
		polling := s.mode == gpb.SubscriptionList_POLL
		if errors.Is(err, io.EOF) && !polling {
			return // A stream's client has nothing more to say, and goes on listening.
		}
		if err == nil && (!polling || request.GetPoll() == nil) {
			err = status.Error(codes.InvalidArgument, "only polls may follow a subscription list, and only in mode POLL; open another call")
		}
		select {
		case requests <- err:
		case <-ctx.Done():
			return
		}
		if err != nil {
			return
		}
	}
}

// take brings latest up to date, and returns what that changed.
func (s *subscription) take() []mib.Delta {
	deltas := s.watcher.Take()
	for _, d := range deltas {
		if d.After == nil {
			delete(s.latest, d.Target)
		} else {
			s.latest[d.Target] = d.After
		}
	}
	s.out.stamp(time.Now())
	return deltas
}

func (s *subscription) sendChanges() {
	for _, d := range s.take() {
		for _, f := range s.feeds {
			if f.onChange {
				s.out.changes(f, d)
			}
		}
	}
}

// sendDue sends the samples and heartbeats that are due, and returns when the
// next is: the zero time for never.
func (s *subscription) sendDue() (next time.Time) {
	s.sendChanges()

	now := time.Now()
	for _, f := range s.feeds {
		if sample, heartbeat := f.sample.due(now), f.heartbeat.due(now); sample || heartbeat {
			s.sendSample(f, heartbeat || !f.suppress)
		}

		for _, at := range []time.Time{f.sample.next, f.heartbeat.next} {
			if !at.IsZero() && (next.IsZero() || at.Before(next)) {
				next = at
			}
		}
	}
	return next
}

func (s *subscription) poll() error {
	s.take()
	for _, f := range s.feeds {
		s.sendSample(f, true)
	}
	return s.out.sync()
}

func (s *subscription) sendSample(f *feed, whole bool) {
	for _, d := range f.advance(s.treesFor(f)) {
		if whole {
			s.out.whole(f, d)
		} else {
			s.out.changes(f, d)
		}
	}
}
