//go:build verbs && linux

package verbs

/*
#cgo LDFLAGS: -lrdmacm -libverbs
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <rdma/rdma_cma.h>

// Both ends give this as private data, so that no other program's QP is taken for ours.
static const char protocol[] = "qpshare1";

static int speaks_protocol(struct rdma_cm_event *event) {
	struct rdma_conn_param *p = &event->param.conn;
	return p->private_data_len >= sizeof protocol && !memcmp(p->private_data, protocol, sizeof protocol);
}

// An rnr_retry_count of 7 is without end: a busy receiver delays a SEND, and never fails it.
static int handshake(struct rdma_cm_id *id, int calling) {
	struct rdma_conn_param p = {.private_data = protocol, .private_data_len = sizeof protocol, .retry_count = 7, .rnr_retry_count = 7};
	return calling ? rdma_connect(id, &p) : rdma_accept(id, &p);
}

static int source_port(struct rdma_cm_id *id) { return ntohs(rdma_get_src_port(id)); }
*/
import "C"

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"syscall"
	"unsafe"
)

const (
	resolveMilliseconds = 10_000
	backlog             = 1024
)

// An endpoint is an rdma_cm identifier with an event channel of its own.
type endpoint struct {
	channel *C.struct_rdma_event_channel
	events  *doorbell
	id      *C.struct_rdma_cm_id
	calling bool
}

// check gives the error of a call that fails with -1 and errno.
func check(call string, result C.int, errno error) error {
	if result == 0 {
		return nil
	}
	return os.NewSyscallError(call, cmp.Or[error](errno, syscall.EIO))
}

func newChannel() (*endpoint, error) {
	channel, errno := C.rdma_create_event_channel()
	if channel == nil {
		return nil, fmt.Errorf("no RDMA device, or no module rdma_ucm: %w", errno)
	}

	events, err := newDoorbell(int(channel.fd))
	if err != nil {
		C.rdma_destroy_event_channel(channel)
		return nil, err
	}
	return &endpoint{channel: channel, events: events}, nil
}

func newEndpoint() (*endpoint, error) {
	e, err := newChannel()
	if err != nil {
		return nil, err
	}

	var id *C.struct_rdma_cm_id
	result, errno := C.rdma_create_id(e.channel, &id, nil, C.RDMA_PS_TCP)
	if err := check("rdma_create_id", result, errno); err != nil {
		e.destroy()
		return nil, err
	}
	e.id = id
	return e, nil
}

func (e *endpoint) destroy() {
	e.events.interrupt()
	if e.id != nil {
		C.rdma_destroy_id(e.id)
	}
	C.rdma_destroy_event_channel(e.channel)
}

// An event is what is kept of an rdma_cm_event once it is acknowledged.
type event struct {
	kind   C.enum_rdma_cm_event_type
	status int
	id     *C.struct_rdma_cm_id
	ours   bool // its private data name our protocol
}

func (v event) Error() string {
	switch v.kind {
	case C.RDMA_CM_EVENT_DISCONNECTED:
		return "the peer has disconnected"
	case C.RDMA_CM_EVENT_REJECTED:
		return fmt.Sprintf("the peer refused, or nothing listens there (reason %d)", v.status)
	}
	return fmt.Sprintf("%s, with status %d", C.GoString(C.rdma_event_str(v.kind)), v.status)
}

func (e *endpoint) next() (v event, err error) {
	err = e.events.await(func() error {
		var raw *C.struct_rdma_cm_event
		result, errno := C.rdma_get_cm_event(e.channel, &raw)
		if result == 0 {
			v = event{kind: raw.event, status: int(raw.status), id: raw.id, ours: C.speaks_protocol(raw) != 0}
			C.rdma_ack_cm_event(raw)
		}
		return check("rdma_get_cm_event", result, errno)
	})
	return v, err
}

func (e *endpoint) expect(kind C.enum_rdma_cm_event_type) error {
	v, err := e.next()
	if err == nil && v.kind != kind {
		return v
	}
	return err
}

// lookUp calls use with the socket address of a host and port.
func lookUp(address string, use func(*C.struct_sockaddr) error) error {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return err
	}
	node, service := C.CString(cmp.Or(host, "0.0.0.0")), C.CString(port)
	defer C.free(unsafe.Pointer(node))
	defer C.free(unsafe.Pointer(service))

	var found *C.struct_addrinfo
	result := C.getaddrinfo(node, service, &C.struct_addrinfo{ai_socktype: C.SOCK_STREAM}, &found)
	if result != 0 {
		return errors.New(C.GoString(C.gai_strerror(result)))
	}
	defer C.freeaddrinfo(found)
	return use(found.ai_addr)
}

// resolve finds the NIC and the route to a peer.
func (e *endpoint) resolve(ctx context.Context, address string) error {
	defer context.AfterFunc(ctx, e.events.interrupt)()

	err := lookUp(address, func(peer *C.struct_sockaddr) error {
		result, errno := C.rdma_resolve_addr(e.id, nil, peer, resolveMilliseconds)
		return check("rdma_resolve_addr", result, errno)
	})
	if err == nil {
		err = e.expect(C.RDMA_CM_EVENT_ADDR_RESOLVED)
	}
	if err != nil {
		return cmp.Or(ctx.Err(), fmt.Errorf("no RDMA device reaches it: %w", err))
	}

	result, errno := C.rdma_resolve_route(e.id, resolveMilliseconds)
	if err := check("rdma_resolve_route", result, errno); err != nil {
		return err
	}
	err = e.expect(C.RDMA_CM_EVENT_ROUTE_RESOLVED)
	return cmp.Or(ctx.Err(), err)
}

func (e *endpoint) listen(address string) (port int, err error) {
	err = lookUp(address, func(local *C.struct_sockaddr) error {
		result, errno := C.rdma_bind_addr(e.id, local)
		return check("rdma_bind_addr", result, errno)
	})
	if err != nil {
		return 0, err
	}

	result, errno := C.rdma_listen(e.id, backlog)
	return int(C.source_port(e.id)), check("rdma_listen", result, errno)
}

// nextCaller waits for a call in our protocol, and rejects others.
func (e *endpoint) nextCaller() (*endpoint, error) {
	for {
		v, err := e.next()
		switch {
		case err != nil:
			return nil, err
		case v.kind != C.RDMA_CM_EVENT_CONNECT_REQUEST:
			return nil, v
		case v.ours:
			return adopt(v.id)
		}
		reject(v.id)
	}
}

func reject(id *C.struct_rdma_cm_id) {
	C.rdma_reject(id, nil, 0)
	C.rdma_destroy_id(id)
}

// adopt moves a caller off the listener's channel.
func adopt(id *C.struct_rdma_cm_id) (*endpoint, error) {
	e, err := newChannel()
	if err != nil {
		reject(id)
		return nil, err
	}

	result, errno := C.rdma_migrate_id(id, e.channel)
	if err := check("rdma_migrate_id", result, errno); err != nil {
		reject(id)
		e.destroy()
		return nil, err
	}
	e.id = id
	return e, nil
}

func (e *endpoint) connect() error {
	e.calling = true
	result, errno := C.handshake(e.id, 1)
	return check("rdma_connect", result, errno)
}

func (e *endpoint) accept() error {
	result, errno := C.handshake(e.id, 0)
	return check("rdma_accept", result, errno)
}

// awaitEstablished follows connect or accept.
func (e *endpoint) awaitEstablished() error {
	v, err := e.next()
	switch {
	case err != nil:
		return err
	case v.kind != C.RDMA_CM_EVENT_ESTABLISHED:
		return v
	case e.calling && !v.ours:
		return errors.New("another kind of program listens there")
	}
	return nil
}

// awaitEnd returns why an established connection is over.
func (e *endpoint) awaitEnd() error {
	for {
		v, err := e.next()
		if err != nil {
			return err
		}
		if v.kind != C.RDMA_CM_EVENT_ADDR_CHANGE { // a bond's fail-over, which the QP may outlive
			return v
		}
	}
}

// disconnect tells the peer, and stops the QP.
func (e *endpoint) disconnect() { C.rdma_disconnect(e.id) }
