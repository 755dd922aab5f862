package cluster

import (
	"context"
	"errors"
	"slices"
	"time"

	gpb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/tap"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/rackvane/rackvane/internal/wire/gnmiwire"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// Members call each other on the gNMI port, with gNMI's messages, but under a
// service of their own: they are not users, and gNMI has no place for a Contact
// or for the user on whose behalf a member writes.
const (
	serviceName  = "rackvane.Cluster"
	followMethod = "/" + serviceName + "/Follow"
	setMethod    = "/" + serviceName + "/Set"

	tokenHeader  = "member-token"
	userHeader   = "user-bin"
	targetHeader = "target-bin" // Empty for the leader's pool.
)

// PeerService returns the service that the other members call.
func (m *Member) PeerService() *gnmiwire.PeerService {
	return &gnmiwire.PeerService{Admit: m.admit, Service: grpc.ServiceDesc{
		ServiceName: serviceName,
		Streams:     []grpc.StreamDesc{{StreamName: "Follow", ServerStreams: true, Handler: m.serveFollow}},
		Methods:     []grpc.MethodDesc{{MethodName: "Set", Handler: m.serveSet}},
	}}
}

// admit lets in one who has the token of a member. The server has checked its certificate.
func (m *Member) admit(ctx context.Context, call *tap.Info) (context.Context, error) {
	shown := digest(first(call.Header, tokenHeader))
	if !slices.ContainsFunc(m.standing.Load().members, func(r record) bool { return r.Digest == shown }) {
		return ctx, status.Error(codes.Unauthenticated, "it does not know the caller as a member; check that both reach etcd")
	}
	return ctx, nil
}

func first(headers metadata.MD, name string) string { return append(headers.Get(name), "")[0] }

// serveFollow sends this member's share, and its pool while it leads. As with a
// subscription there is no queue: a slow member gets the difference.
func (m *Member) serveFollow(_ any, stream grpc.ServerStream) error {
	send := func(frame []byte) error { return stream.SendMsg(wrapperspb.Bytes(frame)) }
	targets := m.share.offered.Watch(mib.Others)
	defer targets.Close()
	own := m.env.Served.Watch(mib.Self, poolTables...)
	defer own.Close()
	beats := time.NewTicker(m.site.cfg.Lease / 6)
	defer beats.Stop()

	var pool poolSender
	for beat, sent := true, uint64(0); ; {
		marked := m.marked.wait()
		mark := m.marks.Load()
		own.Take()

		for _, delta := range targets.Take() {
			if err := m.sendOffer(send, delta); err != nil {
				return err
			}
		}
		leading := m.term.Load()
		if err := pool.send(send, leading, m.env.Served.Snapshot(mib.Self)); err != nil {
			return err
		}

		if beat || mark != sent {
			h := header{Kind: beatFrame, Mark: mark}
			if leading != nil {
				h.Term = leading.number
			}
			if err := writeFrames(send, h, mib.Delta{}, nil); err != nil {
				return err
			}
		}

		beat, sent = false, mark
		select {
		case <-stream.Context().Done():
			return nil
		case <-targets.Ready():
		case <-own.Ready():
		case <-marked:
		case <-beats.C:
			beat = true
		}
	}
}

func (m *Member) sendOffer(send func([]byte) error, delta mib.Delta) error {
	h := header{Kind: targetFrame, Address: delta.Target, Contact: delta.After.Contact()}
	label, known := m.share.label(delta.Target)
	h.Protocol, h.Origin = label.Protocol, label.Origin
	if delta.After == nil || !known {
		h.Kind = goneFrame
	}
	if h.Contact.Since.IsZero() {
		delta = mib.Delta{} // The receiver drops the rows unasked.
	}
	return writeFrames(send, h, delta, nil)
}

// A poolSender remembers what one stream has had of the pool.
type poolSender struct {
	term int64
	sent *mib.Snapshot
}

func (p *poolSender) send(send func([]byte) error, t *term, own *mib.Snapshot) error {
	if t == nil {
		return nil
	}
	if p.term != t.number {
		*p = poolSender{term: t.number}
	}

	delta := mib.Delta{Before: p.sent, After: own}
	for table := range delta.Tables() {
		if slices.Contains(poolTables, table) {
			p.sent = own
			return writeFrames(send, header{Kind: poolFrame, Term: t.number}, delta, poolTables)
		}
	}
	return nil
}

// serveSet passes an edit to a target of this member's share, or to its pool. The
// member that took the edit has checked the user's role. The answer is the mark
// at which the outcome has been sent.
func (m *Member) serveSet(_ any, ctx context.Context, receive func(any) error, _ grpc.UnaryServerInterceptor) (any, error) { //nolint:revive // gRPC's signature
	request := new(gpb.SetRequest)
	if err := receive(request); err != nil {
		return nil, err
	}

	headers, _ := metadata.FromIncomingContext(ctx)
	edit, err := gnmiwire.ParseSet(request, nil, func(table *yang.Table) bool { return table.Config })
	if err != nil {
		return nil, gnmiwire.Status(err)
	}
	if target := first(headers, targetHeader); target != "" {
		err = m.share.south.Edit(ctx, target, edit)
	} else {
		edit.User = first(headers, userHeader)
		err = m.editAsLeader(ctx, edit)
		defer m.marked.fire()
	}

	if _, again := errors.AsType[retryable](err); again {
		return nil, status.Error(codes.Aborted, err.Error())
	} else if err != nil {
		return nil, gnmiwire.Status(err)
	}
	return wrapperspb.UInt64(m.marks.Add(1)), nil
}
