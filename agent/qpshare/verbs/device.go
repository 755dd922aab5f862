//go:build verbs && linux

package verbs

/*
#include <rdma/rdma_cma.h>

// These hide the unions and macros that cgo cannot use.

static int post_send(struct ibv_qp *qp, uint64_t id, enum ibv_wr_opcode opcode, struct ibv_sge part, uint64_t to, uint32_t key) {
	struct ibv_send_wr *bad, wr = {
		.wr_id = id, .opcode = opcode, .send_flags = IBV_SEND_SIGNALED, .sg_list = &part, .num_sge = 1,
		.wr.rdma = {.remote_addr = to, .rkey = key},
	};
	return ibv_post_send(qp, &wr, &bad);
}

static int post_recv(struct ibv_qp *qp, uint64_t id, struct ibv_sge part) {
	struct ibv_recv_wr *bad, wr = {.wr_id = id, .sg_list = &part, .num_sge = 1};
	return ibv_post_recv(qp, &wr, &bad);
}

static struct ibv_mr *reg_mr(struct ibv_pd *pd, void *memory, size_t length, int access) {
	return ibv_reg_mr(pd, memory, length, access);
}
*/
import "C"

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"syscall"
	"unsafe"
)

// rnrTimer is 0.64 ms, in InfiniBand's code. With rdma_cm's default, a SEND that
// finds no buffer would stop the QP for 655 ms.
const rnrTimer = 12

// A device is the verbs objects of one QP. Each QP has a protection domain of its
// own, so that a region's key is good only for its peer.
type device struct {
	id          *C.struct_rdma_cm_id
	domain      *C.struct_ibv_pd
	channel     *C.struct_ibv_comp_channel
	completions *doorbell
	queue       *C.struct_ibv_cq
	polled      [32]C.struct_ibv_wc
}

// checkNumber gives the error of a call that returns its errno.
func checkNumber(call string, result C.int) error {
	if result == 0 {
		return nil
	}
	return os.NewSyscallError(call, syscall.Errno(result))
}

// create leaves what it has made to destroy, even if it fails.
func (d *device) create(e *endpoint, sends, receives int) (err error) {
	d.id = e.id
	if d.domain, err = C.ibv_alloc_pd(d.id.verbs); d.domain == nil {
		return check("ibv_alloc_pd", -1, err)
	}
	if d.channel, err = C.ibv_create_comp_channel(d.id.verbs); d.channel == nil {
		return check("ibv_create_comp_channel", -1, err)
	}
	if d.completions, err = newDoorbell(int(d.channel.fd)); err != nil {
		return err
	}
	if d.queue, err = C.ibv_create_cq(d.id.verbs, C.int(sends+receives), nil, d.channel, 0); d.queue == nil {
		return check("ibv_create_cq", -1, err)
	}
	if err := d.arm(); err != nil {
		return err
	}

	attributes := C.struct_ibv_qp_init_attr{
		qp_type: C.IBV_QPT_RC, send_cq: d.queue, recv_cq: d.queue,
		cap: C.struct_ibv_qp_cap{max_send_wr: C.uint32_t(sends), max_recv_wr: C.uint32_t(receives), max_send_sge: 1, max_recv_sge: 1},
	}
	result, errno := C.rdma_create_qp(d.id, d.domain, &attributes)
	return check("rdma_create_qp", result, errno)
}

func (d *device) qpNumber() uint32 { return uint32(d.id.qp.qp_num) }

// shortenRNR is best effort: iWARP has no such timer.
func (d *device) shortenRNR() {
	C.ibv_modify_qp(d.id.qp, &C.struct_ibv_qp_attr{min_rnr_timer: rnrTimer}, C.IBV_QP_MIN_RNR_TIMER)
}

// destroy frees the registrations too, once the QP can no longer use them.
func (d *device) destroy(registrations []*registration) {
	if d.id.qp != nil {
		C.rdma_destroy_qp(d.id)
	}
	for _, r := range registrations {
		_ = r.free()
	}

	if d.queue != nil {
		C.ibv_destroy_cq(d.queue)
	}
	if d.completions != nil {
		d.completions.interrupt()
	}
	if d.channel != nil {
		C.ibv_destroy_comp_channel(d.channel)
	}
	if d.domain != nil {
		C.ibv_dealloc_pd(d.domain)
	}
}

// An access is what the NIC may do with memory, besides reading it for this end.
type access C.int

const (
	readOnly    access = 0
	localWrite  access = C.IBV_ACCESS_LOCAL_WRITE
	remoteWrite access = C.IBV_ACCESS_LOCAL_WRITE | C.IBV_ACCESS_REMOTE_WRITE
)

// A registration is memory that the NIC may use.
type registration struct {
	memory []byte
	mr     *C.struct_ibv_mr
	pinner runtime.Pinner
}

func (d *device) register(memory []byte, a access) (*registration, error) {
	if len(memory) == 0 {
		return nil, errors.New("the memory is empty")
	}

	r := &registration{memory: memory}
	r.pinner.Pin(&memory[0])
	mr, errno := C.reg_mr(d.domain, unsafe.Pointer(&memory[0]), C.size_t(len(memory)), C.int(a))
	if mr == nil {
		r.pinner.Unpin()
		return nil, fmt.Errorf("register %d bytes, which `ulimit -l` must allow: %w", len(memory), errno)
	}
	r.mr = mr
	return r, nil
}

func (r *registration) free() error {
	defer r.pinner.Unpin()
	return checkNumber("ibv_dereg_mr", C.ibv_dereg_mr(r.mr))
}

func (r *registration) target() Target {
	return Target{Address: addressOf(r.memory), Length: uint64(len(r.memory)), Key: uint32(r.mr.rkey)}
}

func addressOf(b []byte) uint64 { return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(b)))) }

func (r *registration) holds(part []byte) bool {
	start := addressOf(r.memory)
	return addressOf(part) >= start && addressOf(part)+uint64(len(part)) <= start+uint64(len(r.memory))
}

func (r *registration) entry(part []byte) C.struct_ibv_sge {
	return C.struct_ibv_sge{addr: C.uint64_t(addressOf(part)), length: C.uint32_t(len(part)), lkey: r.mr.lkey}
}

// A work is the kind of a work request, and its ID. Each kind completes in the
// order of posting.
type work uint64

const (
	receiveWork work = iota
	sendWork
	writeWork
	kindsOfWork
)

// post gives the QP a request on a part of registered memory. Only a write has a target.
func (d *device) post(kind work, r *registration, part []byte, to Target) error {
	if kind == receiveWork {
		return checkNumber("ibv_post_recv", C.post_recv(d.id.qp, C.uint64_t(kind), r.entry(part)))
	}

	var opcode C.enum_ibv_wr_opcode = C.IBV_WR_SEND
	if kind == writeWork {
		opcode = C.IBV_WR_RDMA_WRITE
	}
	return checkNumber("ibv_post_send", C.post_send(d.id.qp, C.uint64_t(kind), opcode, r.entry(part), C.uint64_t(to.Address), C.uint32_t(to.Key)))
}

func (d *device) arm() error {
	return checkNumber("ibv_req_notify_cq", C.ibv_req_notify_cq(d.queue, 0))
}

// awaitCompletions asks for the next notice before it returns, so that a drain misses nothing.
func (d *device) awaitCompletions() error {
	return d.completions.await(func() error {
		var queue *C.struct_ibv_cq
		var unused unsafe.Pointer
		result, errno := C.ibv_get_cq_event(d.channel, &queue, &unused)
		if result != 0 {
			return check("ibv_get_cq_event", result, errno)
		}
		C.ibv_ack_cq_events(queue, 1)
		return d.arm()
	})
}

// drain reports every success in the queue, and returns the first failure.
func (d *device) drain(completed func(kind work, length int)) (err error) {
	for {
		n := C.ibv_poll_cq(d.queue, C.int(len(d.polled)), &d.polled[0])
		if n < 0 {
			return errors.New("ibv_poll_cq failed")
		}

		for _, c := range d.polled[:n] {
			if c.status == C.IBV_WC_SUCCESS {
				completed(work(c.wr_id), int(c.byte_len))
			} else if err == nil {
				err = fmt.Errorf("the QP has failed: %s", C.GoString(C.ibv_wc_status_str(c.status)))
			}
		}
		if int(n) < len(d.polled) {
			return err
		}
	}
}
