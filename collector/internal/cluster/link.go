package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	grpcpeer "google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/rackvane/rackvane/internal/process/backoff"
	"github.com/rackvane/rackvane/internal/wire/gnmiwire"
	"github.com/rackvane/rackvane/mib"
)

var (
	errSilent  = errors.New("it stopped answering")
	errInDoubt = errors.New("may or may not have made the change")
)

// A link follows another member, and carries edits to it.
type link struct {
	record
	member *Member
	stop   func()
	mark   atomic.Uint64

	mu      sync.Mutex
	conn    *grpc.ClientConn // Nil unless the member is being followed.
	failure error
}

// keepLinks keeps a link to each other member until ctx ends.
func (m *Member) keepLinks(ctx context.Context) {
	for ok := true; ok; {
		changed := m.changed.wait()
		if s := m.standing.Load(); s.settled {
			m.setLinks(ctx, s.members)
			m.share.introduced()
		}
		ok = pause(ctx, time.Hour, changed)
	}
	for _, l := range m.allLinks() {
		l.stop()
	}
}

func (m *Member) setLinks(ctx context.Context, members []record) {
	for _, l := range m.allLinks() {
		if !slices.ContainsFunc(members, func(r record) bool { return r.Address == l.Address && r.Digest == l.Digest }) {
			l.stop()
			m.mu.Lock()
			delete(m.links, l.Address)
			m.mu.Unlock()
			m.share.setPeer(l.Address, nil)
		}
	}

	for _, r := range members {
		if r.Address == m.address || m.linkTo(r.Address) != nil {
			continue
		}
		var running sync.WaitGroup
		linked, cancel := context.WithCancel(ctx)
		l := &link{record: r, member: m, stop: func() { cancel(); running.Wait() }}
		m.share.setPeer(r.Address, &peer{awaited: true})
		m.mu.Lock()
		m.links[r.Address] = l
		m.mu.Unlock()
		running.Go(func() { l.run(linked) })
	}
}

func (m *Member) allLinks() []*link {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Values(m.links))
}

func (m *Member) linkTo(address string) *link {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.links[address]
}

func (l *link) state() (*grpc.ClientConn, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.conn, l.failure
}

func (l *link) usable() bool {
	_, failure := l.state()
	return failure == nil
}

func (l *link) setState(conn *grpc.ClientConn, failure error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.conn, l.failure = conn, failure
}

// introductionTime is how long a member may refuse this one, of which it has yet to read in etcd.
const introductionTime = 1500 * time.Millisecond

// run follows the member until ctx ends. While it cannot, the share takes over its targets.
func (l *link) run(ctx context.Context) {
	retry := backoff.Backoff{Min: tick / 4, Max: time.Second}
	began, heard := time.Now(), false
	for {
		err := l.follow(ctx)
		if ctx.Err() != nil {
			return
		}

		conn, _ := l.state()
		if conn != nil {
			began, heard = time.Now(), true
			retry.Reset()
		}

		unknownYet := conn == nil && status.Code(err) == codes.Unauthenticated && time.Since(began) < introductionTime
		if !unknownYet {
			l.fail(err)
		}
		if heard && errors.Is(err, syscall.ECONNREFUSED) { // Its machine says that the process is gone.
			heard = false
			l.member.evict(ctx, l.Address)
		}

		if !retry.Wait(ctx) {
			return
		}
	}
}

func (l *link) fail(cause error) {
	_, earlier := l.state()
	failure := fmt.Errorf("cannot follow the member at %s (%s); check it, and its etcd.advertise", l.Address, status.Convert(cause).Message())
	l.setState(nil, failure)

	if earlier == nil {
		l.member.env.Log.Warn("taking over a member's targets", "error", failure)
		l.member.share.setPeer(l.Address, nil)
	}
}

// follow makes one connection, and reads it until it fails or is silent for a lease.
func (l *link) follow(ctx context.Context) error {
	if l.Version != protocolVersion {
		return fmt.Errorf("it speaks version %d, and this release %d", l.Version, protocolVersion)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(l.member.site.cfg.Lease, func() { cancel(errSilent) })
	defer silence.Stop()

	conn, err := grpc.NewClient("passthrough:///member",
		grpc.WithAuthority(cmp.Or(l.ServerName, l.Address)),
		grpc.WithTransportCredentials(credentials.NewTLS(l.member.keyring.ClientTLS(""))),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
			socket, err := new(net.Dialer).DialContext(ctx, "tcp", l.Address)
			if err != nil {
				cancel(err) // gRPC would flatten it into text.
			}
			return socket, err
		}),
		grpc.WithStaticStreamWindowSize(gnmiwire.WindowBytes), grpc.WithStaticConnWindowSize(gnmiwire.WindowBytes),
		grpc.WithDisableRetry(),
	)
	if err != nil {
		return err
	}
	defer conn.Close()
	err = l.receive(ctx, conn, cancel, func() { silence.Reset(l.member.site.cfg.Lease) })
	return cmp.Or(context.Cause(ctx), err)
}

func (l *link) login(ctx context.Context, more ...string) context.Context {
	return metadata.AppendToOutgoingContext(ctx, append(more, tokenHeader, l.member.token)...)
}

func (l *link) receive(ctx context.Context, conn *grpc.ClientConn, hangUp func(error), alive func()) error {
	m := l.member
	stream, err := conn.NewStream(l.login(ctx), &grpc.StreamDesc{ServerStreams: true}, followMethod)
	if err != nil {
		return err
	}
	if server, ok := grpcpeer.FromContext(stream.Context()); ok {
		defer m.keyring.WatchServer(server.AuthInfo.(credentials.TLSInfo).State, hangUp)()
	}

	_ = stream.SendMsg(new(emptypb.Empty)) // If the call has ended, RecvMsg says why.
	reader := frameReader{targets: map[string]*gnmiwire.Decoder{}}
	staged := map[string]offer{} // Until the first beat.

	for {
		var frame wrapperspb.BytesValue
		if err := stream.RecvMsg(&frame); err != nil {
			return err
		}

		alive()
		h, tree, err := reader.read(frame.GetValue())
		switch o := (offer{label: label{Protocol: h.Protocol, Origin: h.Origin}, snapshot: tree}); {
		case err != nil:
			return err
		case h.More:
		case h.Kind == targetFrame && staged != nil:
			staged[h.Address] = o
		case h.Kind == targetFrame:
			m.share.hear(l.Address, h.Address, &o)
		case h.Kind == goneFrame && staged == nil:
			m.share.hear(l.Address, h.Address, nil)
		case h.Kind == poolFrame:
			m.reflect(h.Term, tree)
		case h.Kind == beatFrame:
			// Terms start lower in an etcd that has lost data, so the pool may have been passed over.
			if reader.pool != nil && h.Term == reader.term {
				m.reflect(h.Term, reader.pool.Snapshot())
			}
			if staged != nil {
				l.setState(conn, nil)
				m.share.setPeer(l.Address, &peer{offers: staged})
				staged = nil
			}
			if l.mark.Swap(h.Mark) != h.Mark {
				m.marked.fire()
			}
		}
	}
}

// edit has the member write to one of its targets, or for "" to its pool.
func (l *link) edit(ctx context.Context, target string, edit mib.Edit) (mark uint64, _ error) {
	if l == nil {
		return 0, retryable{errors.New("the members are changing; try again")}
	}

	conn, failure := l.state()
	if conn == nil {
		return 0, retryable{cmp.Or(failure, fmt.Errorf("the member at %s has not answered yet; try again", l.Address))}
	}

	request, err := gnmiwire.SetRequest(edit)
	if err != nil {
		return 0, err
	}

	var answer wrapperspb.UInt64Value
	s := status.Convert(conn.Invoke(l.login(ctx, userHeader, edit.User, targetHeader, target), setMethod, request, &answer))
	switch reason := gnmiwire.Reason(s); {
	case s.Code() == codes.OK:
		return answer.GetValue(), nil
	case s.Code() == codes.Aborted:
		return 0, retryable{errors.New(s.Message())}
	case s.Code() == codes.Unauthenticated:
		return 0, retryable{fmt.Errorf("the member at %s: %s", l.Address, s.Message())}
	case reason != nil:
		return 0, mib.Refuse(reason, "%s", s.Message())
	}
	return 0, fmt.Errorf("the member at %s %w (%s); repeat it", l.Address, errInDoubt, s.Message())
}

// Send writes to any target of the domain, through the member that reads it.
func (m *Member) Send(ctx context.Context, address string, edit mib.Edit) error {
	switch reader := m.share.readerOf(ctx, address); reader {
	case m.address:
		return m.share.south.Edit(ctx, address, edit)
	case "":
		return mib.Refuse(mib.ErrUnavailable, "no member of the cluster reaches %s", address)
	default:
		_, err := m.linkTo(reader).edit(ctx, address, edit)
		return err
	}
}
