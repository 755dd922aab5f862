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
	"github.com/rackvane/rackvane/southbound/internal/hostkey"
	"github.com/rackvane/rackvane/southbound/internal/session"
	"github.com/rackvane/rackvane/yang"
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
	// QuickPublish promises that no publish waits, or calls its session.
	QuickPublish bool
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

// Follow outlasts the certificate with which its connection began. A target that has been
// renewed since has not failed, and the next handshake finds out one that has not.
func (c *client) Follow(ctx context.Context, query session.Query, publish func(*mib.Snapshot)) error {
	for {
		conn, err := c.dialer.connect(ctx)
		if err != nil {
			return err
		}

		err = c.followOver(ctx, conn, query, publish)
		if !conn.answered.Load() || !isExpiry(err) {
			return err
		}
	}
}

func (c *client) followOver(ctx context.Context, conn *connection, query session.Query, publish func(*mib.Snapshot)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	offer, err := conn.capabilities(ctx)
	if err != nil {
		return conn.explain(ctx, err)
	}

	if slices.ContainsFunc(offer.GetSupportedModels(), func(m *gpb.ModelData) bool { return m.GetName() == ourModel }) {
		return conn.explain(ctx, c.follow(ctx, conn, query, publish))
	}

	if err := conn.spareThePings(); err != nil {
		return explainTransport(conn.target, cmp.Or(conn.channel.Err(), err))
	}
	return conn.explain(ctx, c.followSwitch(ctx, conn, offer.GetSupportedEncodings(), query, publish))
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

// follow reads a target that has our model. A table that its release lacks stays empty.
func (c *client) follow(ctx context.Context, conn *connection, query session.Query, publish func(*mib.Snapshot)) error {
	for wanted := query.Tables; ; {
		err := c.stream(ctx, conn, query, gnmiwire.NewDecoder(wanted...), publish)

		lacking := slices.IndexFunc(query.Tables, func(t *yang.Table) bool { return gnmiwire.Lacks(err, t) })
		if lacking < 0 {
			return err
		}
		query.Tables = slices.Delete(slices.Clone(query.Tables), lacking, lacking+1)
	}
}

var errNoSync = errors.New("it took the subscription but sent no sync; check its log and its load")

// stream follows one subscription. Its first data may be so large that only silence
// before the sync counts against the limit.
func (c *client) stream(ctx context.Context, conn *connection, query session.Query, decoder *gnmiwire.Decoder, publish func(*mib.Snapshot)) (err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	publish = conn.guard(query, publish, cancel)

	limit := c.dialer.patience.sync
	silence := time.AfterFunc(limit, func() { cancel(errNoSync) })
	defer func() {
		silence.Stop()
		err = cmp.Or(context.Cause(ctx), err)
	}()

	if query.Node != "" {
		if err := conn.checkNode(ctx, query); err != nil {
			return err
		}
	}

	stream, err := conn.subscribe(ctx, subscriptionFor(query))
	if err != nil {
		return err
	}

	each := stream.Each
	if c.dialer.env.QuickPublish {
		each = stream.EachAtOnce
	}

	var published *mib.Snapshot
	return each(func(response []byte) error {
		if err := cmp.Or(ctx.Err(), decoder.Decode(response)); err != nil {
			return err
		}
		if !decoder.Synced() {
			silence.Reset(limit)
			return nil
		}

		if published == nil {
			silence.Stop()
		}
		if snapshot := decoder.Snapshot(); snapshot != published {
			published = snapshot
			publish(snapshot)
		}
		return nil
	})
}

// checkNode fails if the collector has no such node, for which a stream would wait.
func (c *connection) checkNode(ctx context.Context, query session.Query) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	list := subscriptionFor(query)
	list.Mode, list.UpdatesOnly = gpb.SubscriptionList_ONCE, true
	stream, err := c.subscribe(ctx, list)
	if err == nil {
		_, err = stream.Next()
	}
	return err
}

func subscriptionFor(query session.Query) *gpb.SubscriptionList {
	list := &gpb.SubscriptionList{Prefix: &gpb.Path{Target: query.Node}, Encoding: gpb.Encoding_PROTO}
	for _, table := range query.Tables {
		path := &gpb.Path{Elem: gnmiwire.RowPath(table, nil)}
		list.Subscription = append(list.Subscription, &gpb.Subscription{Path: path, Mode: gpb.SubscriptionMode_ON_CHANGE})
	}
	if len(query.Tables) == 0 {
		list.Subscription = []*gpb.Subscription{{Path: new(gpb.Path), Mode: gpb.SubscriptionMode_ON_CHANGE}}
	}
	return list
}
