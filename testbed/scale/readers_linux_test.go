package scale

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	gpb "github.com/openconfig/gnmi/proto/gnmi"
	"golang.org/x/crypto/ssh"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/process/auth"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/testbed/internal/measured"
	"github.com/rackvane/rackvane/yang"
)

const (
	crowdSize = 64
	password  = "example"
	// stall is how long a slow reader takes nothing, once all have asked.
	stall = 5 * time.Second
)

// A load is one large read, which a crowd makes at once.
type load struct {
	name string
	read func(*reader) error
	slow bool
}

var loads = []load{
	{name: "get-json", read: get(gpb.Encoding_JSON_IETF, "topology", "node")},
	{name: "get-json-slow", read: get(gpb.Encoding_JSON_IETF, "topology", "node"), slow: true},
	{name: "get-proto", read: get(gpb.Encoding_PROTO, "topology", "node")},
	{name: "get-tree", read: get(gpb.Encoding_JSON_IETF)},
	{name: "get-rfc8345", read: get(gpb.Encoding_JSON_IETF, "ietf-network:networks")},
	{name: "once-slow", read: subscribeOnce(mib.Self), slow: true},
	{name: "once-nodes-slow", read: subscribeOnce(mib.Others), slow: true},
	{name: "netconf-slow", read: netconfGet, slow: true},
	{name: "metrics-slow", read: httpGet("/metrics"), slow: true},
	{name: "page", read: httpGet("/?q=node")},
}

// BenchmarkReaders gives the peak memory of a collector of 4,000 nodes, of which
// it reads the leaves, before and after 64 large reads at once. Those that it
// refuses, as too large or too many, are not counted as answered.
func BenchmarkReaders(b *testing.B) {
	const nodes = 4000
	identity := fixture.Certificates(b)(user)
	fabric := twoRails.leavesAlone(b, identity, nodes)
	for _, users := range []int{1, crowdSize} {
		for _, l := range loads {
			b.Run(fmt.Sprintf("users=%d/%s", users, l.name), func(b *testing.B) {
				for b.Loop() {
					startSite(b, identity, fabric).report(b, l, users)
				}
			})
		}
	}
}

// BenchmarkReadersOfAgents is the same where each node has a connection of its own.
func BenchmarkReadersOfAgents(b *testing.B) {
	identity := fixture.Certificates(b)(user)
	fabric := twoRails.agents(b, identity, 4000)
	for b.Loop() {
		startSite(b, identity, fabric).report(b, loads[0], 1)
	}
}

func TestEveryLargeReadIsAnswered(t *testing.T) {
	identity := fixture.Certificates(t)(user)
	s := startSite(t, identity, twoRails.leavesAlone(t, identity, rackSize))
	for _, l := range loads {
		l.slow = false
		if answered := s.crowd(t, l, 4, 2); answered != 4 {
			t.Errorf("%s: %d of 4 were answered", l.name, answered)
		}
	}
}

// A site is a collector that has its whole fabric, and serves it in every way.
type site struct {
	*measured.Process
	keyring             *auth.Keyring // Has the authority alone.
	gnmi, netconf, http string
}

func startSite(t testing.TB, identity rackvane.TLS, fabric targets) *site {
	keyring, err := auth.NewKeyring(rackvane.TLS{CA: identity.CA}, nil)
	if err != nil {
		t.Fatal(err)
	}
	s := &site{keyring: keyring, gnmi: testenv.FreeAddress(t), netconf: testenv.FreeAddress(t), http: testenv.FreeAddress(t)}

	users := []measured.Settings{{"name": user}}
	for i := range crowdSize {
		users = append(users, measured.Settings{"name": fmt.Sprint("reader", i), "password": password})
	}
	settings := measured.Settings{
		"tls":     measured.TLS(identity),
		"users":   users,
		"gnmi":    measured.Settings{"listen": s.gnmi},
		"netconf": measured.Settings{"listen": s.netconf},
		"http":    measured.Settings{"listen": s.http, "login": true},
	}
	maps.Copy(settings, fabric.settings)
	s.Process = measured.Start(t, measured.Role(t, "collector", settings))

	follow(t, s.gnmi, identity)(func(snapshot *mib.Snapshot) bool {
		return int(mib.Get(snapshot, &yang.TopologyTotals{}).GetLinks()) == fabric.links &&
			mib.Get(snapshot, &yang.TopologyRail{Name: new("eth0")}).GetGraphicsFree() == uint64(fabric.hosts*gpus*100)
	})
	return s
}

func (s *site) report(b *testing.B, l load, users int) {
	defer s.Stop()
	before := s.PeakMiB()
	answered := s.crowd(b, l, crowdSize, users)

	b.ReportMetric(0, "ns/op")
	b.ReportMetric(before, "before-MiB")
	b.ReportMetric(s.PeakMiB(), "peak-MiB")
	b.ReportMetric(s.PeakMiB()/before, "x-peak")
	b.ReportMetric(float64(answered), "answered")
}

// A reader is one of a crowd, with a connection of its own.
type reader struct {
	*site
	ctx    context.Context
	number int
	name   string
	// ready waits until all have connected; hesitate, until it is time to read.
	ready, hesitate func()
}

// errRefused is a refusal that the limits allow.
var errRefused = status.Error(codes.ResourceExhausted, "refused")

func (s *site) crowd(t testing.TB, l load, size, users int) int {
	var connected, done sync.WaitGroup
	var answered atomic.Int32
	connected.Add(size)
	for i := range size {
		arrive := sync.OnceFunc(connected.Done)
		r := &reader{site: s, ctx: t.Context(), number: i, name: fmt.Sprint("reader", i%users), hesitate: func() {}}
		arrived := make(chan struct{})
		r.ready = func() {
			close(arrived)
			arrive()
			connected.Wait()
		}
		if l.slow {
			r.hesitate = func() { time.Sleep(stall) }
		}
		done.Go(func() {
			defer arrive()
			switch err := l.read(r); {
			case err == nil:
				answered.Add(1)
			case status.Code(err) != codes.ResourceExhausted:
				t.Errorf("%s: %v", l.name, err)
			}
		})
		select { // One login at a time.
		case <-arrived:
		case <-time.After(time.Second):
		}
	}
	done.Wait()
	return int(answered.Load())
}

// call makes a gNMI call through a small window, and reads it to its end.
func (r *reader) call(method string, request any) error {
	conn, err := grpc.NewClient(r.gnmi, grpc.WithNoProxy(), grpc.WithStaticStreamWindowSize(64<<10),
		grpc.WithTransportCredentials(credentials.NewTLS(r.keyring.ClientTLS(""))))
	if err != nil {
		return err
	}
	defer conn.Close()
	ctx := metadata.AppendToOutgoingContext(r.ctx, "username", r.name, "password", password)
	if _, err := gpb.NewGNMIClient(conn).Capabilities(ctx, new(gpb.CapabilityRequest)); err != nil {
		return err
	}

	r.ready()
	stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true}, method)
	if err != nil {
		return err
	}
	_ = stream.SendMsg(request) // If the call has ended, RecvMsg says why.
	r.hesitate()
	for err == nil {
		err = stream.RecvMsg(new(emptypb.Empty))
	}
	if err == io.EOF { //nolint:errorlint // gRPC does not wrap it.
		return nil
	}
	return err
}

func get(encoding gpb.Encoding, names ...string) func(*reader) error {
	path := new(gpb.Path)
	for _, name := range names {
		path.Elem = append(path.Elem, &gpb.PathElem{Name: name})
	}
	return func(r *reader) error {
		return r.call(gpb.GNMI_Get_FullMethodName, &gpb.GetRequest{Path: []*gpb.Path{path}, Encoding: encoding})
	}
}

func subscribeOnce(target string) func(*reader) error {
	list := &gpb.SubscriptionList{
		Prefix:       &gpb.Path{Target: target},
		Mode:         gpb.SubscriptionList_ONCE,
		Encoding:     gpb.Encoding_PROTO,
		Subscription: []*gpb.Subscription{{Path: new(gpb.Path)}},
	}
	return func(r *reader) error {
		return r.call(gpb.GNMI_Subscribe_FullMethodName, &gpb.SubscribeRequest{Request: &gpb.SubscribeRequest_Subscribe{Subscribe: list}})
	}
}

func netconfGet(r *reader) error {
	const (
		base     = ` xmlns="urn:ietf:params:xml:ns:netconf:base:1.0"`
		requests = `<hello` + base + `><capabilities><capability>urn:ietf:params:netconf:base:1.0</capability></capabilities></hello>]]>]]>` +
			`<rpc message-id="1"` + base + `><get/></rpc>]]>]]>` +
			`<rpc message-id="2"` + base + `><close-session/></rpc>]]>]]>`
	)
	conn, err := ssh.Dial("tcp", r.netconf, &ssh.ClientConfig{
		User:            r.name,
		Auth:            []ssh.AuthMethod{ssh.Password(password)},
		HostKeyCallback: ssh.InsecureIgnoreHostKey(),
	})
	if err != nil {
		return err
	}
	defer conn.Close()
	channel, notices, err := conn.OpenChannel("session", nil)
	if err != nil {
		return err
	}
	go ssh.DiscardRequests(notices)
	if _, err := channel.SendRequest("subsystem", true, ssh.Marshal(struct{ Name string }{"netconf"})); err != nil {
		return err
	}

	r.ready()
	if _, err := io.Copy(channel, strings.NewReader(requests)); err != nil {
		return err
	}
	r.hesitate()
	const leastReply = 50 << 10
	size, err := io.Copy(io.Discard, channel)
	if err == nil && size < leastReply {
		return fmt.Errorf("the replies have only %d bytes", size)
	}
	return err
}

// httpGet ends the address with the reader's number, so that no two share a page.
func httpGet(path string) func(*reader) error {
	return func(r *reader) error {
		transport := &http.Transport{TLSClientConfig: r.keyring.ClientTLS(""), DisableCompression: true}
		defer transport.CloseIdleConnections()
		address := "https://" + r.http + path
		if strings.Contains(path, "?") {
			address += fmt.Sprint(r.number)
		}
		request, err := http.NewRequestWithContext(r.ctx, http.MethodGet, address, nil)
		if err != nil {
			return err
		}
		request.SetBasicAuth(r.name, password)

		r.ready()
		response, err := transport.RoundTrip(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode == http.StatusTooManyRequests {
			return errRefused
		} else if response.StatusCode != http.StatusOK {
			return fmt.Errorf("%s: %s", path, response.Status)
		}
		r.hesitate()
		_, err = io.Copy(io.Discard, response.Body)
		return err
	}
}
