package gnmi_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	gpb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
)

func TestLimitsOnRequests(t *testing.T) {
	t.Parallel()
	r := newRig(t, withPort)
	admin := r.stock(t, r.issue("admin"))
	_, err := admin.Get(patient(t), parse(t, new(gpb.GetRequest), strings.Repeat("path{}", 1025)))
	wantStatus(t, err, codes.InvalidArgument, "the limit is 1024")
	_, err = admin.Get(patient(t), &gpb.GetRequest{Prefix: pathOf(t, strings.Repeat("/...", 17))})
	wantStatus(t, err, codes.InvalidArgument, "the limit is 16")
	_, err = admin.Get(patient(t), &gpb.GetRequest{Prefix: &gpb.Path{Target: strings.Repeat("x", 4<<20)}})
	wantStatus(t, err, codes.ResourceExhausted, "larger than max")
	_, err = admin.Set(patient(t), parse(t, new(gpb.SetRequest), strings.Repeat("delete{}", 10_001)))
	wantStatus(t, err, codes.InvalidArgument, "10000 paths")
	if _, err = admin.Get(login(t, "nms", strings.Repeat("x", 16<<10)), new(gpb.GetRequest)); !strings.Contains(fmt.Sprint(err), "header list size") {
		t.Errorf("large headers give %v", err)
	}
}

func TestWhatIsTooLargeForGetCanBeSubscribedTo(t *testing.T) {
	t.Parallel()
	const rows = 4200
	r := newRig(t)
	r.store.Update(func(txn *mib.Txn) {
		for i := range uint32(rows) {
			txn.Put(port(i, strings.Repeat("x", 1000)))
		}
	})
	client := r.stock(t, r.issue("nms"))
	for _, request := range []string{"path{}", "path{`/compute/port`}", "encoding:PROTO"} {
		_, err := client.Get(patient(t), parse(t, new(gpb.GetRequest), request))
		wantStatus(t, err, codes.ResourceExhausted, "subscribe with mode ONCE")
	}
	follow(t, r.admin(t), southbound.Query{}).await(t, r.store.Snapshot(mib.Self))
}

func TestLimitOnSubscriptions(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	client := r.stock(t, r.issue("nms"))
	ctx, cancel := context.WithCancel(patient(t))
	for range 256 {
		listen(ctx, t, client, "subscription{}").expect("sync")
	}
	listen(ctx, t, client, "subscription{}").expect("ResourceExhausted")
	if _, err := r.admin(t).Fetch(patient(t), southbound.Query{}); err != nil {
		t.Errorf("a reader keeps out the admin: %v", err)
	}
	cancel()
	testenv.Eventually(t, func() error {
		_, err := listen(patient(t), t, client, "subscription{}").Recv()
		return err
	})
}

func TestIdleConnectionsKeepOutNoUser(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	var conns []net.Conn
	for range 256 {
		conn, err := net.Dial("tcp", r.address())
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		conns = append(conns, conn)
	}

	if _, err := r.admin(t).Fetch(patient(t), southbound.Query{}); err != nil {
		t.Error(err)
	}
	// The others are closed too, but only after the handshake's 10 s.
	_ = conns[0].SetDeadline(time.Now().Add(5 * time.Second))
	if _, err := conns[0].Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("the oldest of one too many gives %v", err)
	}
}

func TestAReadersConnectionsKeepOutNoAdmin(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	reader := r.issue("nms")
	first := listen(patient(t), t, r.stock(t, reader), names+"}")
	first.expect("sync")
	for i := range 256 {
		if _, err := r.stock(t, reader).Capabilities(patient(t), new(gpb.CapabilityRequest)); err != nil {
			t.Fatalf("connection %d: %v", i, err)
		}
	}

	if _, err := r.admin(t).Fetch(patient(t), southbound.Query{}); err != nil {
		t.Error(err)
	}
	r.put(port(2, "eth1"))
	first.expect(eth1)
}

// withLargeTable adds a megabyte of ports.
func withLargeTable(r *rig) {
	r.store.Update(func(txn *mib.Txn) {
		for i := range uint32(1000) {
			txn.Put(port(i, strings.Repeat("x", 1000)))
		}
	})
}

func TestAGetKeepsItsTurnUntilItIsSentOrGivenUp(t *testing.T) {
	t.Parallel()
	const turns = 4
	for name, end := range map[string]func(*grpc.ClientConn, grpc.ClientStream, context.CancelFunc){
		"read": func(_ *grpc.ClientConn, get grpc.ClientStream, _ context.CancelFunc) {
			_ = get.RecvMsg(new(gpb.GetResponse))
		},
		"cancelled": func(_ *grpc.ClientConn, _ grpc.ClientStream, cancel context.CancelFunc) { cancel() },
		"closed":    func(conn *grpc.ClientConn, _ grpc.ClientStream, _ context.CancelFunc) { _ = conn.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, withLargeTable)
			reader := r.issue("nms")
			var endLast func()
			for range turns {
				conn := r.connect(t, reader, grpc.WithStaticStreamWindowSize(64<<10))
				ctx, cancel := context.WithCancel(patient(t))
				get, err := conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true}, gpb.GNMI_Get_FullMethodName)
				if err != nil {
					t.Fatal(err)
				}
				_ = get.SendMsg(new(gpb.GetRequest))
				if _, err := get.Header(); err != nil { // It comes with the reply's first bytes.
					t.Fatal(err)
				}
				endLast = func() { end(conn, get, cancel) }
			}

			get := func(client gpb.GNMIClient, patience time.Duration) error {
				ctx, cancel := context.WithTimeout(t.Context(), patience)
				defer cancel()
				_, err := client.Get(ctx, new(gpb.GetRequest))
				return err
			}
			next := r.stock(t, reader)
			wantStatus(t, get(next, 300*time.Millisecond), codes.DeadlineExceeded, "")
			wantStatus(t, get(r.stock(t, r.issue("admin")), 30*time.Second), codes.OK, "")
			endLast()
			for range 2 * turns {
				wantStatus(t, get(next, 30*time.Second), codes.OK, "")
			}
		})
	}
}

func TestLimitOnWrongPasswords(t *testing.T) {
	t.Parallel()
	r := newRig(t, withPort, func(r *rig) {
		r.cfg.Users = append(r.cfg.Users, rackvane.User{Name: "other", Password: "other-password"})
	})
	anonymous := r.stock(t, r.anonymous())
	established := listen(login(t, "nms", "nms-password"), t, anonymous, names+"}")
	established.expect(eth0, "sync")
	testenv.Eventually(t, func() (err error) {
		for range 25 {
			if _, err = anonymous.Get(login(t, "nms", "wrong"), new(gpb.GetRequest)); status.Code(err) == codes.ResourceExhausted {
				return nil
			}
		}
		return err
	})
	listen(login(t, "other", "other-password"), t, anonymous, names+"}").expect(eth0) // Another user still gets in,
	r.listen(t, names+"}").expect(eth0)                                               // a certificate still works,
	if err := r.server.Reload(r.cfg); err != nil {
		t.Fatal(err)
	}
	for i := range uint32(3) { // and so does a login from before.
		r.put(port(2, fmt.Sprint(i)))
		established.expect(fmt.Sprint("/compute/port[index=2]/name=", i))
	}
}

func TestASubscriberThatStopsReadingSlowsNoOneAndQueuesNothing(t *testing.T) {
	t.Parallel()
	const changes = 1000
	r := newRig(t)
	stalled := listen(patient(t), t, r.stock(t, r.issue("nms"), grpc.WithStaticStreamWindowSize(64<<10)), names+"}")
	reading := r.listen(t, names+"}")
	stalled.expect("sync")
	reading.expect("sync")
	var last string
	for i := range changes {
		name := fmt.Sprintf("%01000d", i)
		r.put(port(1, name))
		last = "/compute/port[index=1]/name=" + name
		reading.expect(last)
	}
	// What waited is the client's window and gRPC's write buffer, 64 KiB each.
	for waited := 0; stalled.next() != last; waited++ {
		if waited > 150 {
			t.Fatalf("more than %d of %d changes were queued", waited, changes)
		}
	}
}
