//go:build verbs && linux

package verbs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/rackvane/rackvane/agent/qpshare"
)

// The bounds of [Options.BulkDepth].
const (
	DefaultBulkDepth = 4
	MaxBulkDepth     = 1024
)

// Options apply to one end of a QP.
type Options struct {
	// BulkDepth is how many chunks of bulk data, of 64 KiB, are posted at a time,
	// and so the most that a small message waits for. A fast or long link needs
	// more to stay full. The default is DefaultBulkDepth.
	BulkDepth int
}

func (o Options) bulkDepth() (int, error) {
	if o.BulkDepth < 0 || o.BulkDepth > MaxBulkDepth {
		return 0, fmt.Errorf("verbs: BulkDepth is %d, and must be from 1 to %d", o.BulkDepth, MaxBulkDepth)
	}
	return cmp.Or(o.BulkDepth, DefaultBulkDepth), nil
}

// A Conn is one end of a QP. It is safe for concurrent use. Closing it delivers
// the messages already sent, and frees the QP and all its regions.
type Conn struct {
	*qpshare.Mux
	qp *queuePair
}

func newConn(qp *queuePair) *Conn { return &Conn{Mux: qpshare.NewMux(qp), qp: qp} }

// QPNumber returns the number under which the kernel lists the QP.
func (c *Conn) QPNumber() uint32 { return c.qp.number }

// Dial connects to a [Listener] at a host and port. The route to it picks the NIC.
func Dial(ctx context.Context, address string, o Options) (*Conn, error) {
	depth, err := o.bulkDepth()
	if err != nil {
		return nil, err
	}

	qp, err := dial(ctx, address, depth)
	if err != nil {
		return nil, fmt.Errorf("verbs: dial %s: %w", address, err)
	}
	return newConn(qp), nil
}

func dial(ctx context.Context, address string, depth int) (*queuePair, error) {
	id, err := newEndpoint()
	if err != nil {
		return nil, err
	}
	if err := id.resolve(ctx, address); err != nil {
		id.destroy()
		return nil, err
	}

	qp, err := newQueuePair(id, depth, (*endpoint).connect)
	if err != nil {
		return nil, err
	}

	stop := context.AfterFunc(ctx, func() { _ = qp.Close() })
	err = qp.awaitEstablished()
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		return nil, errors.Join(err, qp.Close())
	}
	return qp, nil
}

// A Listener takes calls from any host that reaches it. RDMA has neither
// authentication nor encryption.
type Listener struct {
	depth, port int

	closing   sync.Once
	accepting sync.Mutex // held while id is in use
	id        *endpoint
}

// Listen listens at a host and port, which are rdma_cm's and not TCP's. An empty
// host is every NIC's, and port 0 is any that is free.
func Listen(address string, o Options) (*Listener, error) {
	depth, err := o.bulkDepth()
	if err != nil {
		return nil, err
	}

	id, err := newEndpoint()
	if err != nil {
		return nil, fmt.Errorf("verbs: listen at %s: %w", address, err)
	}
	port, err := id.listen(address)
	if err != nil {
		id.destroy()
		return nil, fmt.Errorf("verbs: listen at %s: %w", address, err)
	}
	return &Listener{depth: depth, port: port, id: id}, nil
}

// Port returns the port at which the listener listens.
func (l *Listener) Port() int { return l.port }

// Accept waits for a call, and returns net.ErrClosed once the listener is closed.
// Any other error concerns one call. A caller that vanishes half-way holds up no
// other: it is its Conn that fails.
func (l *Listener) Accept() (*Conn, error) {
	l.accepting.Lock()
	defer l.accepting.Unlock()

	id, err := l.id.nextCaller()
	if err != nil {
		return nil, fmt.Errorf("verbs: accept: %w", err)
	}
	qp, err := newQueuePair(id, l.depth, (*endpoint).accept)
	if err != nil {
		return nil, fmt.Errorf("verbs: accept: %w", err)
	}
	return newConn(qp), nil
}

// Close stops listening. Connections stay open.
func (l *Listener) Close() error {
	l.closing.Do(func() {
		l.id.events.interrupt()
		l.accepting.Lock()
		defer l.accepting.Unlock()
		l.id.destroy()
	})
	return nil
}
