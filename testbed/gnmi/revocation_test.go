package gnmi_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	gpb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/tap"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/internal/wire/gnmiwire"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/yang"
)

func (r *rig) reload(t testing.TB) {
	t.Helper()
	if err := r.server.Reload(r.cfg); err != nil {
		t.Fatal(err)
	}
}

// trustSecondAuthority adds one to the server's, and returns an identity that it
// signed, and the way to remove it again.
func (r *rig) trustSecondAuthority(t testing.TB, name string) (_ rackvane.TLS, remove func()) {
	t.Helper()
	identity, own := fixture.Certificates(t)(name), r.cfg.TLS.CA
	var both []byte
	for _, file := range []string{own, identity.CA} {
		content, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		both = append(both, content...)
	}
	r.cfg.TLS.CA = filepath.Join(t.TempDir(), "both.pem")
	if err := os.WriteFile(r.cfg.TLS.CA, both, 0o600); err != nil {
		t.Fatal(err)
	}
	r.reload(t)

	identity.CA = own
	return identity, func() {
		r.cfg.TLS.CA = own
		r.reload(t)
	}
}

func (r *rig) requireUnwritten(t testing.TB) {
	t.Helper()
	if row := mib.Get(r.store.Snapshot(mib.Self), &yang.ComputeConfig{}); row != nil {
		t.Fatalf("it wrote %s", fixture.Describe(row))
	}
}

func TestARemovedAuthorityLosesItsConnections(t *testing.T) {
	t.Parallel()
	r := newRig(t, withPort)
	identity, remove := r.trustSecondAuthority(t, "admin")
	removed := r.stock(t, identity)
	leaving, staying := listen(patient(t), t, removed, names+"}"), listen(patient(t), t, r.stock(t, r.issue("admin")), names+"}")
	leaving.expect(eth0, "sync")
	staying.expect(eth0, "sync")

	remove()
	if _, err := removed.Set(patient(t), parse(t, new(gpb.SetRequest), withdraw)); err == nil {
		t.Error("its Set was acknowledged")
	}
	r.requireUnwritten(t)
	r.put(port(2, "eth1"))
	leaving.expect("Unavailable")
	staying.expect(eth1)
}

func TestARemovedAuthorityLosesThePeerService(t *testing.T) {
	t.Parallel()
	follow := grpc.StreamDesc{StreamName: "Follow", ServerStreams: true, Handler: func(_ any, stream grpc.ServerStream) error {
		_ = stream.SendMsg(new(emptypb.Empty))
		<-stream.Context().Done()
		return nil
	}}
	r := newRig(t, func(r *rig) {
		r.source.PeerService = &gnmiwire.PeerService{
			Service: grpc.ServiceDesc{ServiceName: "test.Peers", Streams: []grpc.StreamDesc{follow}},
			Admit:   func(ctx context.Context, _ *tap.Info) (context.Context, error) { return ctx, nil },
		}
	})
	call := func(files rackvane.TLS) (receive func() error) {
		stream, err := r.connect(t, files).NewStream(patient(t), &follow, "/test.Peers/Follow")
		if err != nil {
			t.Fatal(err)
		}
		return func() error { return stream.RecvMsg(new(emptypb.Empty)) }
	}
	wantStatus(t, call(r.anonymous())(), codes.Unauthenticated, "no credentials")

	identity, remove := r.trustSecondAuthority(t, "no-user")
	receive := call(identity)
	wantStatus(t, receive(), codes.OK, "")
	remove()
	wantStatus(t, receive(), codes.Unavailable, "")
}

func TestACallIsJudgedWhenItsRequestArrives(t *testing.T) {
	t.Parallel()
	for name, after := range map[string]rackvane.User{
		"removed":          {Name: "other"},
		"demoted":          {Name: "ops", Password: "old"},
		"changed password": {Name: "ops", Role: "admin", Password: "new"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, func(r *rig) { r.cfg.Users = []rackvane.User{{Name: "ops", Role: "admin", Password: "old"}} })
			conn, ctx := r.connect(t, r.anonymous()), login(t, "ops", "old")
			set, err := conn.NewStream(ctx, new(grpc.StreamDesc), gpb.GNMI_Set_FullMethodName)
			if err != nil {
				t.Fatal(err)
			}
			// Calls are admitted in order, so after this one the Set is in.
			if _, err := gpb.NewGNMIClient(conn).Capabilities(ctx, new(gpb.CapabilityRequest)); err != nil {
				t.Fatal(err)
			}

			r.cfg.Users = []rackvane.User{after}
			r.reload(t)
			_ = set.SendMsg(parse(t, new(gpb.SetRequest), withdraw))
			wantStatus(t, set.RecvMsg(new(gpb.SetResponse)), codes.PermissionDenied, "")
			r.requireUnwritten(t)
		})
	}
}

func TestARemovedUserGetsNoMoreOfALongAnswer(t *testing.T) {
	t.Parallel()
	r := newRig(t, withLargeTable)
	slow := listen(patient(t), t, r.stock(t, r.issue("nms"), grpc.WithStaticStreamWindowSize(64<<10)), names+"} mode:ONCE")
	slow.next()

	r.cfg.Users = nil
	r.reload(t)
	rows, last := 0, slow.next()
	for ; strings.HasPrefix(last, "/compute"); last = slow.next() {
		rows++
	}
	// What was under way is the client's window and gRPC's write buffer, 64 KiB each.
	if rows > 150 || last == "sync" {
		t.Errorf("%d more rows came, and then %s", rows, last)
	}
}

func TestATargetIsDroppedWithItsAuthority(t *testing.T) {
	t.Parallel()
	r := newRig(t, withPort)
	identity, store := r.issue("admin"), new(mib.Store)
	supervisor, err := southbound.NewSupervisor(southbound.Config{TLS: identity, Log: quiet}, store, southbound.Query{})
	if err == nil {
		err = supervisor.SetTargets([]rackvane.Target{{Address: r.address()}})
	}
	if err != nil {
		t.Fatal(err)
	}
	fixture.Run(t, supervisor.Run)
	testenv.Eventually(t, func() error { return fixture.Same(r.store.Snapshot(mib.Self), store.Snapshot(r.address())) })

	identity.CA = fixture.Certificates(t)("other").CA
	if err := supervisor.Reload(identity); err != nil {
		t.Fatal(err)
	}
	edit := mib.Edit{Ops: []mib.Op{mib.Merge.Op(&yang.ComputeConfig{Offer: new(true)})}}
	if err := supervisor.Edit(patient(t), r.address(), edit); err == nil || !strings.Contains(err.Error(), "unknown authority") {
		t.Errorf("an edit gives %v", err)
	}
	r.requireUnwritten(t)
}
