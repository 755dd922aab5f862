package gnmi

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	gpb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/process/auth"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/internal/wire/gnmiwire"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound/internal/session"
	"github.com/rackvane/rackvane/yang"
)

// A script is a gNMI server, on gRPC's own codec, that answers as a test says.
type script struct {
	gpb.UnimplementedGNMIServer
	offer *gpb.CapabilityResponse
	// subscribe returns what to send, and the error that ends the stream.
	subscribe func(*gpb.SubscriptionList) ([]*gpb.SubscribeResponse, error)
	set       func(context.Context) error

	mu    sync.Mutex
	lists []*gpb.SubscriptionList
}

func (s *script) Capabilities(context.Context, *gpb.CapabilityRequest) (*gpb.CapabilityResponse, error) {
	if s.offer == nil {
		return nil, status.Error(codes.Unimplemented, "no Capabilities")
	}
	return s.offer, nil
}

func (s *script) Set(ctx context.Context, _ *gpb.SetRequest) (*gpb.SetResponse, error) {
	return new(gpb.SetResponse), s.set(ctx)
}

func (s *script) Subscribe(stream gpb.GNMI_SubscribeServer) error {
	request, err := stream.Recv()
	if err != nil {
		return err
	}
	s.mu.Lock()
	s.lists = append(s.lists, request.GetSubscribe())
	s.mu.Unlock()

	responses, ending := s.subscribe(request.GetSubscribe())
	for _, response := range responses {
		if err := stream.Send(response); err != nil {
			return err
		}
	}
	if errors.Is(ending, errStayOpen) {
		<-stream.Context().Done()
	}
	return ending
}

// errStayOpen is the ending of a stream that has none.
var errStayOpen = errors.New("the client has left")

// open serves the script on loopback, and returns a session with it.
func (s *script) open(t *testing.T, target rackvane.Target) session.Session {
	t.Helper()
	keyring, keyErr := auth.NewKeyring(fixture.Certificates(t)("node"), nil)
	listener, listenErr := net.Listen("tcp", "127.0.0.1:0")
	if err := cmp.Or(keyErr, listenErr); err != nil {
		t.Fatal(err)
	}
	identity, err := keyring.ServerTLS("h2")
	if err != nil {
		t.Fatal(err)
	}
	server := grpc.NewServer(grpc.Creds(credentials.NewTLS(identity)))
	gpb.RegisterGNMIServer(server, s)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)

	target.Address = listener.Addr().String()
	opened, err := NewDriver(Env{Keyring: keyring, Interval: time.Minute, TLV: compute.DefaultTLV, Log: slog.New(slog.DiscardHandler)}).Open(target)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = opened.Close() })
	return opened
}

func (s *script) subscriptions() []*gpb.SubscriptionList {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lists
}

var (
	ourOffer = &gpb.CapabilityResponse{SupportedModels: []*gpb.ModelData{{Name: ourModel}}}
	synced   = &gpb.SubscribeResponse{Response: &gpb.SubscribeResponse_SyncResponse{SyncResponse: true}}
	anEdit   = mib.Edit{Ops: []mib.Op{mib.Merge.Op(&yang.ComputeConfig{Offer: new(false)})}}
)

func named(name string) *gpb.SubscribeResponse {
	update := &gpb.Update{
		Path: &gpb.Path{Elem: []*gpb.PathElem{{Name: "compute"}, {Name: "local"}, {Name: "name"}}},
		Val:  &gpb.TypedValue{Value: &gpb.TypedValue_StringVal{StringVal: name}},
	}
	return &gpb.SubscribeResponse{Response: &gpb.SubscribeResponse_Update{Update: &gpb.Notification{Update: []*gpb.Update{update}}}}
}

func TestOpenRefusesALoginThatGNMICannotCarry(t *testing.T) {
	for want, target := range map[string]rackvane.Target{
		"needs a username":  {Password: "example"},
		"printable ASCII":   {Username: "nms", Password: "Grüße"},
		"keep one kind":     {Plaintext: true, HostKey: "accept-new"},
		"or a fingerprint":  {HostKey: "SHA1:AB:CD"},
		"needs a state-dir": {HostKey: "accept-new"},
	} {
		if _, err := NewDriver(Env{}).Open(target); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestNothingIsPublishedBeforeTheSync(t *testing.T) {
	for name, tt := range map[string]struct {
		sent []*gpb.SubscribeResponse
		want []string
	}{
		"cut short": {sent: []*gpb.SubscribeResponse{named("a")}},
		"whole":     {sent: []*gpb.SubscribeResponse{named("a"), named("b"), synced, named("c")}, want: []string{"b", "c"}},
	} {
		server := &script{offer: ourOffer, subscribe: func(*gpb.SubscriptionList) ([]*gpb.SubscribeResponse, error) { return tt.sent, nil }}
		var got []string
		err := server.open(t, rackvane.Target{}).Follow(t.Context(), session.Query{}, func(s *mib.Snapshot) {
			got = append(got, mib.Get(s, &yang.ComputeLocal{}).GetName())
		})
		if !slices.Equal(got, tt.want) || !strings.Contains(err.Error(), "ended the subscription") {
			t.Errorf("%s: published %q, and ended with %v; want %q", name, got, err, tt.want)
		}
	}
}

func TestAnUnknownNodeIsAnErrorAndNoWait(t *testing.T) {
	server := &script{offer: ourOffer, subscribe: func(*gpb.SubscriptionList) ([]*gpb.SubscribeResponse, error) {
		return nil, status.Error(codes.NotFound, "no node\x1b[2J gpu99")
	}}
	query := session.Query{Node: "gpu99", Tables: []*yang.Table{yang.TableFor[*yang.ComputePort]()}}
	err := server.open(t, rackvane.Target{}).Follow(t.Context(), query, func(*mib.Snapshot) { t.Error("a snapshot was published") })
	if !strings.Contains(err.Error(), "gpu99") || strings.Contains(err.Error(), "\x1b") {
		t.Errorf("got %q", err)
	}

	lists := server.subscriptions()
	if len(lists) != 1 || lists[0].Mode != gpb.SubscriptionList_ONCE || lists[0].Prefix.Target != "gpu99" ||
		gnmiwire.Describe(lists[0].Subscription[0].Path) != "/compute/port" {
		t.Errorf("the subscriptions were %v", lists)
	}
}

func TestEditsShareAConnectionUntilItsLoginIsRefused(t *testing.T) {
	answers, callers := make(chan error, 1), make(chan string, 1)
	server := &script{set: func(ctx context.Context) error {
		if login, _ := metadata.FromIncomingContext(ctx); !slices.Equal(append(login["username"], login["password"]...), []string{"nms", "example"}) {
			t.Errorf("the login is %v", login)
		}
		caller, _ := peer.FromContext(ctx)
		callers <- caller.Addr.String()
		return <-answers
	}}
	opened := server.open(t, rackvane.Target{Username: "nms", Password: "example"})
	edit := func(answer, want error) (from string) {
		t.Helper()
		answers <- answer
		if err := opened.Edit(t.Context(), anEdit); !errors.Is(err, want) {
			t.Fatalf("got %v, want %v", err, want)
		}
		return <-callers
	}

	first := edit(nil, nil)
	for _, reason := range []error{mib.ErrInvalid, mib.ErrDenied, mib.ErrConflict, mib.ErrFenced, mib.ErrExhausted, mib.ErrUnavailable} {
		if edit(gnmiwire.Status(mib.Refuse(reason, "no")), reason) != first {
			t.Errorf("a new connection was made before %v", reason)
		}
	}

	edit(status.Error(codes.Unauthenticated, "no"), mib.ErrDenied)
	if edit(nil, nil) == first {
		t.Error("the connection outlived its refused login, and so would a renewed certificate")
	}
}

// Only an edit that was never sent may be called refused: any other may have been applied.
func TestALostEditIsNotARefusedOne(t *testing.T) {
	opened := (&script{set: func(context.Context) error { return status.Error(codes.Unavailable, "going down") }}).open(t, rackvane.Target{})
	if err := opened.Edit(t.Context(), anEdit); err == nil || errors.Is(err, mib.ErrUnavailable) {
		t.Errorf("an edit without an outcome: %v", err)
	}

	_ = opened.Close()
	if err := opened.Edit(t.Context(), anEdit); !errors.Is(err, mib.ErrUnavailable) {
		t.Errorf("an edit that was not sent: %v", err)
	}
}
