package gnmi

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	gpb "github.com/openconfig/gnmi/proto/gnmi"
	"golang.org/x/net/http2/hpack"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/wire/gnmiwire"
	"github.com/rackvane/rackvane/southbound/internal/channel"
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
	if d.current != nil && !d.current.lost.Load() && d.current.channel.Usable() {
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

// dial returns a connection that speaks TLS, unless the settings say otherwise. No
// failure of TLS ever leads to a try without it.
func (d *dialer) dial(ctx context.Context) (*connection, error) {
	open := d.dialTLS
	if d.target.Plaintext {
		open = d.dialPlain
	}

	c, err := open(ctx)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), explainTransport(&d.target, err))
	}
	return c, nil
}

func (d *dialer) dialPlain(ctx context.Context) (*connection, error) {
	socket, err := (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, "tcp", d.target.Address)
	if err != nil {
		return nil, err
	}
	return &connection{target: &d.target, tcp: socket.(*net.TCPConn), channel: d.channelOver(socket, "http"), unwatch: func() {}}, nil
}

func (d *dialer) dialTLS(ctx context.Context) (*connection, error) {
	socket, err := d.handshake(ctx)
	if err != nil {
		return nil, err
	}
	state := socket.ConnectionState()

	// Only now has the target proved that it holds the key, and nothing has been sent yet.
	if d.checkKey != nil {
		shown := state.PeerCertificates[0]
		if err := d.checkKey(hostkey.Of(shown.RawSubjectPublicKeyInfo), hostkey.Of(shown.Raw)); err != nil {
			_ = socket.Close()
			return nil, &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
		}
	}

	c := &connection{target: &d.target, tcp: socket.NetConn().(*net.TCPConn), channel: d.channelOver(socket, "https"), verified: state.VerifiedChains}
	c.unwatch = d.env.Keyring.WatchTarget(state, c.channel.Abort)
	return c, nil
}

func (d *dialer) handshake(ctx context.Context) (*tls.Conn, error) {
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
	var (
		done sync.WaitGroup
		conn net.Conn
		err  error
	)
	done.Go(func() {
		conn, err = (&tls.Dialer{NetDialer: &net.Dialer{Timeout: connectTimeout}, Config: config}).DialContext(ctx, "tcp", d.target.Address)
	})
	done.Wait()
	if err != nil {
		return nil, err
	}

	d.lastHandshake.Store(int64(min(time.Since(began), connectTimeout/4)))
	return conn.(*tls.Conn), nil
}

func (d *dialer) channelOver(socket net.Conn, scheme string) *channel.Channel {
	return channel.New(socket, channel.Config{
		Scheme:          scheme,
		Authority:       cmp.Or(d.target.ServerName, d.target.Address),
		Metadata:        metadataFor(&d.target),
		MaxMessageBytes: gnmiwire.MaxMessageBytes,
		WindowBytes:     gnmiwire.WindowBytes,
		PingAfter:       gnmiwire.PingAfter,
		PingTimeout:     gnmiwire.PingTimeout,
	})
}

// metadataFor gives the password in both of the ways in which devices take it, so
// that a wrong one costs the account one failure and not two.
func metadataFor(target *rackvane.Target) []hpack.HeaderField {
	fields := []hpack.HeaderField{{Name: "user-agent", Value: "rackvane"}}
	if target.Username == "" {
		return fields
	}

	basic := "Basic " + base64.StdEncoding.EncodeToString([]byte(target.Username+":"+target.Password))
	return append(fields,
		hpack.HeaderField{Name: "username", Value: target.Username},
		hpack.HeaderField{Name: "password", Value: target.Password, Sensitive: true},
		hpack.HeaderField{Name: "authorization", Value: basic, Sensitive: true},
	)
}

// A connection is gRPC over one socket, and is of no use once that is lost.
type connection struct {
	target  *rackvane.Target
	tcp     *net.TCPConn
	channel *channel.Channel
	// verified is nil unless an authority vouches for the target.
	verified [][]*x509.Certificate
	unwatch  func()

	// answered says that the target has spoken gRPC, and lost that the next call is to dial again.
	answered, lost atomic.Bool
}

func (c *connection) close() {
	if c != nil {
		c.unwatch()
		c.channel.Close()
	}
}

// spareThePings leaves it to the kernel to notice a lost cable. A gRPC server that was
// not told to expect pings, as a switch's was not, hangs up on more than one in five minutes.
func (c *connection) spareThePings() error {
	c.channel.StopPings()
	return c.tcp.SetKeepAliveConfig(net.KeepAliveConfig{Enable: true, Idle: 6 * time.Second, Interval: 3 * time.Second, Count: 3})
}

func (c *connection) subscribe(ctx context.Context, list *gpb.SubscriptionList) (*channel.Call, error) {
	request := &gpb.SubscribeRequest{Request: &gpb.SubscribeRequest_Subscribe{Subscribe: list}}
	return c.channel.Stream(ctx, gpb.GNMI_Subscribe_FullMethodName, request)
}
