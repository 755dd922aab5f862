package gnmi_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	gpb "github.com/openconfig/gnmi/proto/gnmi"
	"github.com/openconfig/ygot/ygot"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/process/auth"
	"github.com/rackvane/rackvane/internal/wire/gnmiwire"
)

// stock returns a client that is nothing but gRPC and the real protos.
func (r *rig) stock(t testing.TB, files rackvane.TLS, options ...grpc.DialOption) gpb.GNMIClient {
	t.Helper()
	return gpb.NewGNMIClient(r.connect(t, files, options...))
}

func (r *rig) connect(t testing.TB, files rackvane.TLS, options ...grpc.DialOption) *grpc.ClientConn {
	t.Helper()
	keyring, err := auth.NewKeyring(files, nil)
	if err != nil {
		t.Fatal(err)
	}
	options = append(options, grpc.WithTransportCredentials(credentials.NewTLS(keyring.ClientTLS(""))), grpc.WithNoProxy())
	conn, err := grpc.NewClient(r.address(), options...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// patient returns a context that ends a test which would otherwise hang.
func patient(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func login(t testing.TB, name, password string) context.Context {
	return metadata.AppendToOutgoingContext(patient(t), "username", name, "password", password)
}

// parse reads a message in protobuf's text format, where `/a/b[k=v]` is a path.
func parse[M proto.Message](t testing.TB, message M, spelled string) M {
	t.Helper()
	parts := strings.Split(spelled, "`")
	for i := 1; i < len(parts); i += 2 {
		parts[i] = prototext.Format(pathOf(t, parts[i]))
	}
	if err := prototext.Unmarshal([]byte(strings.Join(parts, " ")), message); err != nil {
		t.Fatal(err)
	}
	return message
}

func pathOf(t testing.TB, spelled string) *gpb.Path {
	t.Helper()
	path, err := ygot.StringToStructuredPath(spelled)
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// describe spells a notification's deletes and updates, sorted, in one line.
func describe(n *gpb.Notification) string {
	full := func(path *gpb.Path) string {
		joined, _ := gnmiwire.Join(n.GetPrefix(), path)
		return strings.TrimPrefix(n.GetPrefix().GetTarget()+"@"+gnmiwire.Describe(joined), "@")
	}
	var parts []string
	for _, path := range n.GetDelete() {
		parts = append(parts, "-"+full(path))
	}
	for _, update := range n.GetUpdate() {
		var spelled string
		switch v := update.GetVal().GetValue().(type) {
		case *gpb.TypedValue_JsonVal:
			spelled = "json:" + string(v.JsonVal)
		case *gpb.TypedValue_JsonIetfVal:
			spelled = "ietf:" + string(v.JsonIetfVal)
		default:
			spelled = strings.Trim(fmt.Sprint(v), "&{}")
		}
		parts = append(parts, full(update.GetPath())+"="+spelled)
	}
	slices.Sort(parts)
	return strings.Join(parts, " ")
}

// A listener is a subscription, read a line for each response.
type listener struct {
	gpb.GNMI_SubscribeClient
	t testing.TB
}

func listen(ctx context.Context, t testing.TB, client gpb.GNMIClient, list string) listener {
	t.Helper()
	stream, err := client.Subscribe(ctx)
	if err != nil {
		t.Fatal(err)
	}
	// If this fails, Recv says why.
	_ = stream.Send(parse(t, new(gpb.SubscribeRequest), "subscribe{"+list+"}"))
	return listener{stream, t}
}

// next returns a notification, "sync", "EOF" or a status code.
func (l listener) next() string {
	response, err := l.Recv()
	if s, ok := status.FromError(err); err != nil && ok {
		return s.Code().String()
	} else if err != nil {
		return err.Error()
	}
	if response.GetSyncResponse() {
		return "sync"
	}
	return describe(response.GetUpdate())
}

func (l listener) expect(lines ...string) {
	l.t.Helper()
	for _, want := range lines {
		if got := l.next(); got != want {
			l.t.Fatalf("got %s, want %s", got, want)
		}
	}
}

// expectAfter skips any number of one line, and expects another.
func (l listener) expectAfter(skipped, want string) {
	l.t.Helper()
	got := l.next()
	for got == skipped {
		got = l.next()
	}
	if got != want {
		l.t.Fatalf("got %s, want %s", got, want)
	}
}

func wantStatus(t testing.TB, err error, code codes.Code, words string) {
	t.Helper()
	if s := status.Convert(err); s.Code() != code || !strings.Contains(s.Message(), words) {
		t.Errorf("got %v, want %v with %q", err, code, words)
	}
}
