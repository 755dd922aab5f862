//go:build verbs && linux

package verbs

import (
	"net"
	"sync"
)

const (
	// A SEND fills at most one slot. Its size is part of the protocol.
	slotSize                = 8 << 10
	sendSlots, receiveSlots = 16, 32
)

// A queuePair is a byte stream over SENDs, for a Mux, with RDMA WRITEs beside it.
// Each has its own share of the send queue, so neither starves the other.
type queuePair struct {
	id        *endpoint
	number    uint32
	bulkDepth int
	watchers  sync.WaitGroup
	closing   sync.Once

	registering sync.RWMutex // keeps the protection domain; taken before mu
	destroyed   bool

	mu            sync.Mutex
	changed       sync.Cond
	device        device
	regions       []*Region
	slots         *registration // the ring for sending, and then that for receiving
	posted, done  [kindsOfWork]int
	lengths       [receiveSlots]int // of what each slot has received
	taken, offset int               // the slots that Read has emptied, and its place in the next
	established   bool
	err           error // why the QP has stopped
}

// newQueuePair takes over an endpoint, and begins its handshake.
func newQueuePair(id *endpoint, bulkDepth int, handshake func(*endpoint) error) (*queuePair, error) {
	q := &queuePair{id: id, bulkDepth: bulkDepth}
	q.changed.L = &q.mu

	err := q.prepare()
	if err == nil {
		err = handshake(id)
	}
	if err != nil {
		q.destroy()
		return nil, err
	}

	q.watchers.Go(q.watchConnection)
	return q, nil
}

func (q *queuePair) prepare() (err error) {
	if err := q.device.create(q.id, sendSlots+q.bulkDepth, receiveSlots); err != nil {
		return err
	}
	q.number = q.device.qpNumber()

	q.slots, err = q.device.register(make([]byte, (sendSlots+receiveSlots)*slotSize), localWrite)
	for n := 0; n < receiveSlots && err == nil; n++ {
		err = q.post(receiveWork, q.slots, q.receiveSlot(n), Target{})
	}
	return err
}

func (q *queuePair) sendSlot(n int) []byte { return q.slots.memory[n%sendSlots*slotSize:][:slotSize] }

func (q *queuePair) receiveSlot(n int) []byte {
	return q.slots.memory[(sendSlots+n%receiveSlots)*slotSize:][:slotSize]
}

func (q *queuePair) post(kind work, r *registration, part []byte, to Target) error {
	err := q.device.post(kind, r, part, to)
	if err != nil {
		q.stop(err)
		return err
	}
	q.posted[kind]++
	return nil
}

// watchConnection looks at completions only after the handshake. A failed one
// flushes the receives, which would hide its reason.
func (q *queuePair) watchConnection() {
	err := q.id.awaitEstablished()
	q.mu.Lock()
	defer q.mu.Unlock()
	if err != nil {
		q.stop(err)
		return
	}

	q.device.shortenRNR()
	q.established = true
	q.changed.Broadcast()
	q.watchers.Go(q.watchCompletions)

	q.mu.Unlock()
	err = q.id.awaitEnd()
	q.mu.Lock()

	q.drain() // what arrived before the end is still read
	q.stop(err)
}

func (q *queuePair) watchCompletions() {
	for err := error(nil); err == nil; {
		err = q.device.awaitCompletions()

		q.mu.Lock()
		q.drain()
		if err != nil {
			q.stop(err)
		}
		q.mu.Unlock()
	}
}

func (q *queuePair) drain() {
	err := q.device.drain(func(kind work, length int) {
		if kind == receiveWork {
			q.lengths[q.done[kind]%receiveSlots] = length
		}
		q.done[kind]++
	})
	if err != nil {
		q.stop(err)
	}
	q.changed.Broadcast()
}

// stop keeps the first reason, and ends the NIC's use of all memory.
func (q *queuePair) stop(reason error) {
	if q.err == nil {
		q.err = reason
		q.id.disconnect()
		q.changed.Broadcast()
	}
}

// await waits, with the lock held, until a condition holds or the QP stops.
func (q *queuePair) await(condition func() bool) error {
	for !condition() {
		if q.err != nil {
			return q.err
		}
		q.changed.Wait()
	}
	return nil
}

func (q *queuePair) awaitEstablished() error {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.await(func() bool { return q.established })
}

// awaitRoom waits until one more request of a kind may be posted.
func (q *queuePair) awaitRoom(kind work, limit int) error {
	return q.await(func() bool { return q.established && q.err == nil && q.posted[kind]-q.done[kind] < limit })
}

// Write posts SENDs, at once unless all the slots are on their way.
func (q *queuePair) Write(b []byte) (written int, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()

	for written < len(b) {
		if err := q.awaitRoom(sendWork, sendSlots); err != nil {
			return written, err
		}

		slot := q.sendSlot(q.posted[sendWork])
		n := copy(slot, b[written:])
		if err := q.post(sendWork, q.slots, slot[:n], Target{}); err != nil {
			return written, err
		}
		written += n
	}
	return written, nil
}

// Read takes from the oldest slot that has been filled, and posts it again when it is empty.
func (q *queuePair) Read(b []byte) (int, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if err := q.await(func() bool { return q.taken < q.done[receiveWork] }); err != nil {
		return 0, err
	}

	slot, length := q.receiveSlot(q.taken), q.lengths[q.taken%receiveSlots]
	n := copy(b, slot[q.offset:length])
	q.offset += n

	if q.offset == length {
		q.taken, q.offset = q.taken+1, 0
		if q.err == nil {
			_ = q.post(receiveWork, q.slots, slot, Target{}) // a failure stops the QP, as later calls will say
		}
	}
	return n, nil
}

func (q *queuePair) Close() error {
	q.closing.Do(func() {
		q.mu.Lock()
		q.stop(net.ErrClosed)
		q.mu.Unlock()

		q.id.events.interrupt()
		q.device.completions.interrupt()
		q.watchers.Wait()
		q.destroy()
	})
	return nil
}

func (q *queuePair) destroy() {
	q.registering.Lock()
	defer q.registering.Unlock()
	q.mu.Lock()
	defer q.mu.Unlock()

	var registrations []*registration
	if q.slots != nil {
		registrations = append(registrations, q.slots)
	}
	for _, r := range q.regions {
		registrations = append(registrations, r.registration)
	}

	q.regions, q.destroyed = nil, true
	q.device.destroy(registrations)
	q.id.destroy()
}
