package gnmi

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	gpb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound/internal/openconfig"
)

const (
	// settleTime lets a neighbour that comes a leaf at a time arrive whole.
	settleTime = 50 * time.Millisecond
	// samplesMissed in a row remove a leaf, or, if all are missed, end the contact.
	samplesMissed = 3
	syncTimeout   = 2 * time.Minute
)

// A switchReader follows OpenConfig's /lldp on a target that lacks our model.
type switchReader struct {
	*Driver
	conn     *connection
	encoding gpb.Encoding
	publish  func(*mib.Snapshot)

	mode      gpb.SubscriptionMode
	tree      openconfig.Tree
	synced    bool
	published *mib.Snapshot
	// clock runs at most one interval between messages, so that a stall of the
	// whole stream ages nothing out.
	clock time.Duration
	heard time.Time
}

// followSwitch subscribes on change, or by samples if the target refuses that.
func (d *Driver) followSwitch(ctx context.Context, conn *connection, offered []gpb.Encoding, publish func(*mib.Snapshot)) (err error) {
	encoding := gpb.Encoding_JSON // Which every target must have.
	for _, better := range []gpb.Encoding{gpb.Encoding_JSON_IETF, gpb.Encoding_PROTO} {
		if slices.Contains(offered, better) {
			encoding = better
		}
	}

	for _, mode := range []gpb.SubscriptionMode{gpb.SubscriptionMode_ON_CHANGE, gpb.SubscriptionMode_SAMPLE} {
		r := switchReader{Driver: d, conn: conn, encoding: encoding, publish: publish, mode: mode}
		if err = r.follow(ctx); r.synced || !isRefusal(err) {
			return err
		}
	}
	return fmt.Errorf("it has neither rackvane's model nor a working /lldp; turn on OpenConfig there, or use protocol snmp: %s", status.Convert(err).Message())
}

// isRefusal is generous, because devices do not agree on a code for it.
func isRefusal(err error) bool {
	s, ok := status.FromError(err)
	return ok && !slices.Contains([]codes.Code{codes.Unavailable, codes.Unauthenticated, codes.PermissionDenied, codes.Canceled}, s.Code())
}

func (r *switchReader) sampled() bool { return r.mode == gpb.SubscriptionMode_SAMPLE }

func (r *switchReader) follow(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)

	wanted := &gpb.Subscription{Path: &gpb.Path{Elem: []*gpb.PathElem{{Name: "lldp"}}}, Mode: r.mode}
	if r.sampled() {
		wanted.SampleInterval = uint64(r.sampleInterval)
	}
	stream, err := r.conn.subscribe(ctx, &gpb.SubscriptionList{Encoding: r.encoding, Subscription: []*gpb.Subscription{wanted}})
	if err != nil {
		return err
	}

	responses := make(chan *gpb.SubscribeResponse)
	go func() { cancel(forward(ctx, stream, responses)) }()

	silence := time.NewTimer(syncTimeout)
	defer silence.Stop()
	var settled <-chan time.Time
	for err == nil {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case response := <-responses:
			err = r.take(response)
			if !r.synced {
				continue
			}
			silence.Reset(r.idleTimeout())
			if settled == nil {
				settled = time.After(settleTime)
			}
		case <-settled:
			settled = nil
			r.flush()
		case <-silence.C:
			err = r.checkAlive(ctx)
			silence.Reset(r.idleTimeout())
		}
	}
	return err
}

func forward(ctx context.Context, stream gpb.GNMI_SubscribeClient, responses chan<- *gpb.SubscribeResponse) error {
	for {
		response, err := stream.Recv()
		if err != nil {
			return err
		}
		select {
		case responses <- response:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (r *switchReader) take(response *gpb.SubscribeResponse) error {
	if failure := response.GetError(); failure != nil { //nolint:staticcheck // Old devices refuse in this way.
		return status.Error(codes.Unknown, failure.GetMessage())
	}
	r.clock += min(time.Since(r.heard), r.sampleInterval)
	r.heard = time.Now()
	r.synced = r.synced || response.GetSyncResponse()
	return r.tree.Apply(response.GetUpdate(), r.clock)
}

func (r *switchReader) flush() {
	if r.sampled() {
		r.tree.Expire(r.clock - samplesMissed*r.sampleInterval + r.sampleInterval/2)
	}

	if r.published != nil && !r.tree.Changed() {
		return
	}

	snapshot := r.tree.Snapshot(r.published, r.tlv)
	if snapshot == nil {
		snapshot = new(mib.Snapshot)
	}
	if snapshot != r.published {
		r.published = snapshot
		r.publish(snapshot)
	}
}

// idleTimeout is how long the stream may be silent before checkAlive.
func (r *switchReader) idleTimeout() time.Duration {
	if r.sampled() {
		return samplesMissed*r.sampleInterval + connectTimeout
	}
	return max(r.sampleInterval, time.Second)
}

// checkAlive stands in for pings, which a switch would not stand for.
func (r *switchReader) checkAlive(ctx context.Context) error {
	switch {
	case !r.synced:
		return errors.New("it never finished sending /lldp; check its gNMI server, or use protocol snmp")
	case r.sampled():
		return errors.New("it stopped sending samples of /lldp; check its gNMI server")
	}
	_, err := r.conn.capabilities(ctx)
	return err
}
