// Package gnmi reads and configures targets over gNMI.
package gnmi

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	gpb "github.com/openconfig/gnmi/proto/gnmi"
	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/process/auth"
	"github.com/rackvane/rackvane/internal/wire/gnmiwire"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound/internal/channel"
	"github.com/rackvane/rackvane/southbound/internal/hostkey"
	"github.com/rackvane/rackvane/southbound/internal/session"
)

// ourModel is the module that every role has.
const ourModel = "rackvane-types"

// Env is what the driver shares with the other protocols.
type Env struct {
	Keyring *auth.Keyring
	Known   hostkey.Known
	// Interval, between samples, and TLV are for switches, which lack our model.
	Interval time.Duration
	TLV      compute.TLV
	Log      *slog.Logger
}

// A Driver opens gNMI sessions.
type Driver struct {
	env           Env
	patience      patience
	handshakes    *semaphore.Weighted
	lastHandshake atomic.Int64 // How long it took.
}

// NewDriver returns a driver.
func NewDriver(env Env) *Driver {
	return &Driver{env: env, patience: defaultPatience, handshakes: semaphore.NewWeighted(maxHandshakes)}
}

// Open checks a target's settings.
func (d *Driver) Open(target rackvane.Target) (session.Session, error) {
	if target.Password != "" && target.Username == "" {
		return nil, errors.New("a password needs a username; set both")
	}
	if strings.ContainsFunc(target.Username+target.Password, func(r rune) bool { return r < ' ' || r > '~' }) {
		return nil, errors.New("gNMI carries only printable ASCII in a username or password; choose others, or use a certificate")
	}
	if target.Plaintext && target.HostKey+target.ServerName != "" {
		return nil, errors.New("plaintext turns TLS off, and host-key and server-name are for TLS; keep one kind")
	}

	c := &client{dialer: dialer{Driver: d, target: target, turn: make(chan struct{}, 1)}, memory: memory{dialects: map[*topic]dialect{}}}
	if target.HostKey != "" {
		var err error
		if c.dialer.checkKey, err = d.env.Known.Check(target); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// A client is the session with one target. Its calls share one connection.
type client struct {
	dialer dialer
	memory memory
}

func (c *client) Close() error {
	c.dialer.close()
	return nil
}

func (c *client) Edit(ctx context.Context, edit mib.Edit) error {
	if c.dialer.target.Plaintext { // An edit may carry the pool's tokens.
		return mib.Refuse(mib.ErrUnavailable, "%s is read without TLS, so nothing is written to it; remove plaintext", c.dialer.target.Address)
	}

	request, err := gnmiwire.SetRequest(edit)
	if err != nil {
		return err
	}

	conn, err := c.dialer.connect(ctx)
	if err != nil {
		return mib.Refuse(mib.ErrUnavailable, "%w", err) // Nothing was sent.
	}
	if i := slices.IndexFunc(edit.Ops, func(op mib.Op) bool { return !conn.vouchesFor(op.Table) }); i >= 0 {
		return mib.Refuse(mib.ErrInvalid, "%w", conn.errPosing(edit.Ops[i].Table))
	}
	if err := conn.channel.Invoke(ctx, gpb.GNMI_Set_FullMethodName, request, new(gpb.SetResponse)); err != nil {
		return conn.explain(ctx, err)
	}
	return nil
}

func (c *client) Follow(ctx context.Context, query session.Query, publish func(*mib.Snapshot)) (err error) {
	r := &reading{client: c, ctx: ctx, query: query, publish: publish, each: (*channel.Call).Each}
	r.ended = func(cause error) { err = cause }
	r.begin()
	return err
}

func (c *client) Stream(ctx context.Context, query session.Query, publish func(*mib.Snapshot), ended func(error)) {
	r := &reading{client: c, ctx: ctx, query: query, publish: publish, each: (*channel.Call).EachAtOnce, ended: ended}
	r.begin()
}

// A reading is one Follow or Stream. Each of its steps leads to another, or to end.
type reading struct {
	*client
	ctx     context.Context
	query   session.Query
	publish func(*mib.Snapshot)
	each    func(*channel.Call, channel.Taker)
	ended   func(error)
}

func (r *reading) begin() {
	conn, err := r.dialer.connect(r.ctx)
	if err != nil {
		r.ended(err)
		return
	}

	offer, err := conn.capabilities(r.ctx)
	switch {
	case err != nil:
		r.end(conn, conn.explain(r.ctx, err))
	case slices.ContainsFunc(offer.GetSupportedModels(), func(m *gpb.ModelData) bool { return m.GetName() == ourModel }):
		r.subscribe(conn, r.query)
	default:
		r.end(conn, r.readSwitch(conn, offer.GetSupportedEncodings()))
	}
}

// end lets a reading outlast the certificate with which its connection began. A target that has
// been renewed since has not failed, and the next handshake finds out one that has not.
func (r *reading) end(conn *connection, err error) {
	if conn.answered.Load() && isExpiry(err) {
		r.begin()
	} else {
		r.ended(err)
	}
}

func (r *reading) readSwitch(conn *connection, encodings []gpb.Encoding) error {
	ctx, cancel := context.WithCancel(r.ctx)
	defer cancel()

	if err := conn.spareThePings(); err != nil {
		return explainTransport(conn.target, cmp.Or(conn.channel.Err(), err))
	}
	return conn.explain(ctx, r.followSwitch(ctx, conn, encodings, r.query, r.publish))
}

// capabilities asks what the target has. One that cannot say has nothing of ours.
func (c *connection) capabilities(ctx context.Context) (*gpb.CapabilityResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()

	offer := new(gpb.CapabilityResponse)
	err := c.channel.Invoke(ctx, gpb.GNMI_Capabilities_FullMethodName, new(gpb.CapabilityRequest), offer)
	if status.Code(err) == codes.Unimplemented {
		offer, err = new(gpb.CapabilityResponse), nil
	}
	if err == nil {
		c.answered.Store(true)
	}
	return offer, err
}
