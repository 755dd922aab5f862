package netconf

import (
	"context"
	"time"

	"github.com/rackvane/rackvane/internal/wire/datatree"
	wire "github.com/rackvane/rackvane/internal/wire/netconfwire"
	"github.com/rackvane/rackvane/northbound/internal/news"
	"github.com/rackvane/rackvane/yang"
)

const streamName = "NETCONF"

var streamsModule = &yang.Module{Namespace: "urn:ietf:params:xml:ns:netmod:notification"}

// streams returns the list of event streams (RFC 5277, 3.2.5).
func streams() datatree.Node {
	stream := datatree.Group("stream",
		datatree.Key("name", streamName),
		datatree.Leaf("description", "The events of rackvane's modules, which also raise its SNMP traps."),
		datatree.Leaf("replaySupport", "false"))
	return datatree.Group("netconf", datatree.Group("streams", stream)).In(streamsModule)
}

// A subscription sends a session the events of the role's own tree.
type subscription struct {
	feed   *news.Feed
	filter *filter
}

func (s *session) subscribe(_ context.Context, r request) error {
	wanted, err := readFilter(r.parameters["filter"])
	switch stream := r.parameters["stream"]; {
	case err != nil:
		return err
	case s.subscription != nil:
		return wire.Errorf(wire.ProtocolLayer, "operation-failed", "this session has a subscription; open another for a second")
	case stream != nil && stream.Word() != streamName:
		return invalidValue("the only stream is %s", streamName)
	case r.parameters["startTime"] != nil:
		return wire.Errorf(wire.ProtocolLayer, "operation-failed", "events are not kept for replay; leave out startTime")
	case r.parameters["stopTime"] != nil:
		return wire.Errorf(wire.ProtocolLayer, "missing-element", "stopTime needs startTime").With("bad-element", "startTime")
	}

	s.subscription = &subscription{feed: news.NewFeed(s.server.Store), filter: wanted}
	return nil
}

func (sub *subscription) run(ctx context.Context, s *session) {
	defer sub.feed.Close()
	for events := sub.feed.Next(ctx); events != nil; events = sub.feed.Next(ctx) {
		if sub.send(s, events) != nil {
			s.hangUp()
			return
		}
	}
}

func (sub *subscription) send(s *session, events []news.Event) error {
	now := datatree.Leaf("eventTime", time.Now().UTC().Format(time.RFC3339Nano))
	for _, e := range events {
		n := e.Notification
		event := datatree.Group(n.Name, datatree.AppendLeaves(nil, e.Row, n.Columns)...).In(n.Table.Module)
		if sub.filter.apply([]datatree.Node{event}) == nil {
			continue
		}
		if err := s.send(datatree.Group("notification", now, event).In(wire.Events)); err != nil {
			return err
		}
	}
	return nil
}
