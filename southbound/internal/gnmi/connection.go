package gnmi

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"sync"
	"sync/atomic"
	"time"

	gpb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/wire/gnmiwire"
	"github.com/rackvane/rackvane/southbound/internal/hostkey"
)

const (
	connectTimeout = 10 * time.Second

	// Thousands of handshakes at once would all time out together. So they take
	// turns, each so short that a dead target holds up no other. On a busy machine
	// a turn grows to twice what the last handshake took, or they would pile up.
	maxHandshakes = 64
	handshakeTurn = 100 * time.Millisecond
)

// A dialer keeps at most one connection to a target.
type dialer struct {
	*Driver
	target rackvane.Target
	// checkKey, unless it is nil, takes the place of the authorities.
	checkKey hostkey.Check
	// noPings turns pings off. A gRPC server that was not told to expect them, as
	// a switch's was not, hangs up on more than one in five minutes.
	noPings atomic.Bool

	turn    chan struct{} // A lock that can be waited for with a context.
	current *connection
	closed  bool
}

// connect returns the connection, which it makes if the last one is lost.
func (d *dialer) connect(ctx context.Context) (_ *connection, err error) {
	select {
	case d.turn <- struct{}{}:
		defer func() { <-d.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}

	if d.closed {
		return nil, fmt.Errorf("the session with %s is closed", d.target.Address)
	}
	if d.current != nil && !d.current.socket.lost.Load() {
		return d.current, nil
	}

	d.current.close()
	d.current, err = d.dial(ctx)
	return d.current, err
}

func (d *dialer) close() {
	d.turn <- struct{}{}
	defer func() { <-d.turn }()
	d.closed = true
	d.current.close()
}

// dial makes the connection itself, since gRPC would flatten its errors into
// text, look for a proxy, and reconnect on a schedule of its own.
func (d *dialer) dial(ctx context.Context) (*connection, error) {
	c := &connection{target: &d.target, noPings: d.noPings.Load()}

	// gRPC times its pings by the wall clock, and a step back can put them off for
	// as long. The kernel's probes, which begin only if no ping came, are steady.
	probes := net.KeepAliveConfig{Enable: true, Idle: gnmiwire.PingAfter + gnmiwire.PingTimeout, Interval: 3 * time.Second, Count: 3}
	tcp := &net.Dialer{Timeout: connectTimeout, KeepAliveConfig: probes}
	pings := keepalive.ClientParameters{Time: gnmiwire.PingAfter, Timeout: gnmiwire.PingTimeout}
	if c.noPings {
		tcp.KeepAliveConfig.Idle = 6 * time.Second
		pings.Time = math.MaxInt64
	}

	var err error
	if c.socket, err = d.open(ctx, tcp); err != nil {
		return nil, cmp.Or(ctx.Err(), explainTransport(&d.target, err))
	}

	c.channel, err = grpc.NewClient("passthrough:///target",
		grpc.WithAuthority(cmp.Or(d.target.ServerName, d.target.Address)),
		grpc.WithContextDialer(c.socket.handOver),
		grpc.WithTransportCredentials(established{insecure.NewCredentials()}),
		grpc.WithDefaultCallOptions(grpc.ForceCodecV2(gnmiwire.Codec{}), grpc.MaxCallRecvMsgSize(gnmiwire.MaxMessageBytes)),
		grpc.WithKeepaliveParams(pings),
		grpc.WithStaticStreamWindowSize(gnmiwire.WindowBytes),
		grpc.WithStaticConnWindowSize(gnmiwire.WindowBytes),
		grpc.WithReadBufferSize(0), // TLS has its own.
		grpc.WithWriteBufferSize(2<<10),
		grpc.WithNoProxy(),
		grpc.WithIdleTimeout(0),
		grpc.WithDisableRetry(),
		grpc.WithDisableServiceConfig(),
		grpc.WithUserAgent("rackvane"),
	)
	if err != nil {
		return nil, errors.Join(err, c.socket.Close())
	}
	c.api = gpb.NewGNMIClient(c.channel)
	return c, nil
}

// open returns a socket that speaks TLS, unless the settings say otherwise. No
// failure of TLS ever leads to a try without it.
func (d *dialer) open(ctx context.Context, tcp *net.Dialer) (*socket, error) {
	if d.target.Plaintext {
		conn, err := tcp.DialContext(ctx, "tcp", d.target.Address)
		return &socket{Conn: conn, unwatch: func() {}}, err
	}

	conn, err := d.handshake(ctx, tcp)
	if err != nil {
		return nil, err
	}
	s, state := &socket{Conn: conn}, conn.(*tls.Conn).ConnectionState()

	// Only now has the target proved that it holds the key, and nothing has been sent yet.
	if d.checkKey != nil {
		shown := state.PeerCertificates[0]
		if err := d.checkKey(hostkey.Of(shown.RawSubjectPublicKeyInfo), hostkey.Of(shown.Raw)); err != nil {
			_ = conn.Close()
			return nil, &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
		}
	}

	s.verified, s.unwatch = state.VerifiedChains, d.env.Keyring.WatchTarget(state, s.abort)
	return s, nil
}

func (d *dialer) handshake(ctx context.Context, tcp *net.Dialer) (conn net.Conn, err error) {
	if err := d.handshakes.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	release := sync.OnceFunc(func() { d.handshakes.Release(1) })
	defer release()
	defer time.AfterFunc(max(handshakeTurn, 2*time.Duration(d.lastHandshake.Load())), release).Stop()
	began := time.Now()

	config := d.env.Keyring.TargetTLS(d.target.ServerName)
	config.NextProtos = []string{"h2"}
	config.InsecureSkipVerify = d.checkKey != nil // A key that is trusted by itself has no names or dates.

	// It needs a deep stack, which should not stay with the caller.
	var done sync.WaitGroup
	done.Go(func() {
		conn, err = (&tls.Dialer{NetDialer: tcp, Config: config}).DialContext(ctx, "tcp", d.target.Address)
	})
	done.Wait()
	if err == nil {
		d.lastHandshake.Store(int64(min(time.Since(began), connectTimeout/4)))
	}
	return conn, err
}

// A connection is gRPC over one socket, and is of no use once that is lost.
type connection struct {
	target  *rackvane.Target
	noPings bool
	socket  *socket
	channel *grpc.ClientConn
	api     gpb.GNMIClient
	// answered says that the target has spoken gRPC.
	answered atomic.Bool
}

func (c *connection) close() {
	if c != nil {
		_ = c.channel.Close()
		_ = c.socket.Close()
	}
}

// login adds the password in both of the ways in which devices take it, so that a
// wrong one costs the account one failure and not two.
func (c *connection) login(ctx context.Context) context.Context {
	if c.target.Username == "" {
		return ctx
	}
	basic := "Basic " + base64.StdEncoding.EncodeToString([]byte(c.target.Username+":"+c.target.Password))
	return metadata.AppendToOutgoingContext(ctx, "username", c.target.Username, "password", c.target.Password, "authorization", basic)
}

func (c *connection) subscribe(ctx context.Context, list *gpb.SubscriptionList) (gpb.GNMI_SubscribeClient, error) {
	stream, err := c.api.Subscribe(c.login(ctx))
	if err != nil {
		return nil, err
	}
	err = stream.Send(&gpb.SubscribeRequest{Request: &gpb.SubscribeRequest_Subscribe{Subscribe: list}})
	if errors.Is(err, io.EOF) {
		err = nil // The call has ended, and Recv will say why.
	}
	return stream, err
}

// A socket is a connection that remembers how it failed.
type socket struct {
	net.Conn
	taken, lost atomic.Bool
	failure     atomic.Pointer[error]
	unwatch     func()
	// verified is nil unless an authority vouches for the target.
	verified [][]*x509.Certificate
}

func (s *socket) handOver(context.Context, string) (net.Conn, error) {
	if s.taken.Swap(true) {
		s.lost.Store(true)
		return nil, net.ErrClosed
	}
	return s, nil
}

func (s *socket) Read(b []byte) (int, error) {
	n, err := s.Conn.Read(b)
	if err != nil && !s.lost.Swap(true) {
		s.failure.Store(new(err))
	}
	return n, err
}

// abort ends a TLS connection at once, where Close may wait to say goodbye.
func (s *socket) abort(cause error) {
	s.lost.Store(true)
	s.failure.Store(&cause)
	_ = s.Conn.(*tls.Conn).NetConn().Close()
}

func (s *socket) Close() error {
	s.unwatch()
	s.lost.Store(true)
	return s.Conn.Close()
}

// established tells gRPC that its socket needs no handshake.
type established struct {
	credentials.TransportCredentials
}

func (established) Info() credentials.ProtocolInfo {
	return credentials.ProtocolInfo{SecurityProtocol: "tls"}
}
