package gnmi

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	gpb "github.com/openconfig/gnmi/proto/gnmi"

	"github.com/rackvane/rackvane/internal/wire/gnmiwire"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound/internal/channel"
	"github.com/rackvane/rackvane/southbound/internal/session"
	"github.com/rackvane/rackvane/yang"
)

var errNoSync = errors.New("it took the subscription but sent no sync; check its log and its load")

// A subscription is one to a target that has our model.
type subscription struct {
	reading *reading
	conn    *connection
	query   session.Query // The reading's, less the tables that the target's release lacks.

	ctx    context.Context
	cancel context.CancelCauseFunc
	// The first data may be so large that only silence before the sync counts against the limit.
	silence *time.Timer

	decoder   *gnmiwire.Decoder
	publish   func(*mib.Snapshot)
	published *mib.Snapshot
}

func (r *reading) subscribe(conn *connection, query session.Query) {
	s := &subscription{reading: r, conn: conn, query: query, decoder: gnmiwire.NewDecoder(r.query.Tables...)}
	s.ctx, s.cancel = context.WithCancelCause(r.ctx)
	s.publish = conn.guard(query, r.publish, s.cancel)
	s.silence = time.AfterFunc(r.dialer.patience.sync, func() { s.cancel(errNoSync) })

	if stream, err := s.open(); err != nil {
		s.End(err)
	} else {
		r.each(stream, s)
	}
}

func (s *subscription) open() (*channel.Call, error) {
	if s.query.Node != "" {
		if err := s.conn.checkNode(s.ctx, s.query); err != nil {
			return nil, err
		}
	}
	return s.conn.subscribe(s.ctx, subscriptionFor(s.query))
}

func (s *subscription) Take(response []byte) error {
	if err := cmp.Or(s.ctx.Err(), s.decoder.Decode(response)); err != nil {
		s.cancel(err) // So that no half of a notification is published.
		return err
	}

	switch {
	case !s.decoder.Synced():
		s.silence.Reset(s.reading.dialer.patience.sync)
	case s.published == nil:
		s.silence.Stop()
	}
	return nil
}

// Pause publishes, so that rows which come together cost one snapshot.
func (s *subscription) Pause() {
	if !s.decoder.Synced() || s.ctx.Err() != nil {
		return
	}

	if snapshot := s.decoder.Snapshot(); snapshot != s.published {
		s.published = snapshot
		s.publish(snapshot)
	}
}

// End asks again without a table that the target's release lacks, which then stays empty.
func (s *subscription) End(err error) {
	err = cmp.Or(context.Cause(s.ctx), err)
	s.silence.Stop()
	s.cancel(nil)

	lacking := slices.IndexFunc(s.query.Tables, func(t *yang.Table) bool { return gnmiwire.Lacks(err, t) })
	if lacking < 0 {
		s.reading.end(s.conn, s.conn.explain(s.reading.ctx, err))
		return
	}

	fewer := slices.Delete(slices.Clone(s.query.Tables), lacking, lacking+1)
	s.reading.subscribe(s.conn, session.Query{Node: s.query.Node, Tables: fewer})
}

// checkNode fails if the collector has no such node, for which a stream would wait.
func (c *connection) checkNode(ctx context.Context, query session.Query) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	list := subscriptionFor(query)
	list.Mode, list.UpdatesOnly = gpb.SubscriptionList_ONCE, true
	stream, err := c.subscribe(ctx, list)
	if err == nil {
		_, err = stream.Next()
	}
	return err
}

func subscriptionFor(query session.Query) *gpb.SubscriptionList {
	list := &gpb.SubscriptionList{Prefix: &gpb.Path{Target: query.Node}, Encoding: gpb.Encoding_PROTO}
	for _, table := range query.Tables {
		path := &gpb.Path{Elem: gnmiwire.RowPath(table, nil)}
		list.Subscription = append(list.Subscription, &gpb.Subscription{Path: path, Mode: gpb.SubscriptionMode_ON_CHANGE})
	}
	if len(query.Tables) == 0 {
		list.Subscription = []*gpb.Subscription{{Path: new(gpb.Path), Mode: gpb.SubscriptionMode_ON_CHANGE}}
	}
	return list
}
