//go:build verbs && linux

package verbs

import (
	"errors"
	"fmt"
	"slices"
)

// chunkSize is the most that one RDMA WRITE carries.
const chunkSize = 64 << 10

// A Region is memory that is registered with one Conn, and locked in RAM, until
// either is closed. It may be Go's or mapped by the caller.
type Region struct {
	qp           *queuePair
	registration *registration
	target       Target
	writers      int // calls of Write that read it
}

// A Target is where in the peer's memory a write may go. The peer sends it in a
// message, as JSON for instance.
type Target struct {
	Address uint64 `json:"address"`
	Length  uint64 `json:"length"`
	Key     uint32 `json:"key"`
}

// From returns the part of a target from an offset on, which is empty past its end.
func (t Target) From(offset uint64) Target {
	offset = min(offset, t.Length)
	return Target{Address: t.Address + offset, Length: t.Length - offset, Key: t.Key}
}

// Register lets [Conn.Write] send from memory. The peer has no access to it.
func (c *Conn) Register(memory []byte) (*Region, error) { return c.qp.addRegion(memory, readOnly) }

// Expose is like Register, but the peer may also write to the memory, at any
// time, through the region's [Region.Target].
func (c *Conn) Expose(memory []byte) (*Region, error) { return c.qp.addRegion(memory, remoteWrite) }

func (q *queuePair) addRegion(memory []byte, a access) (*Region, error) {
	// Locking much memory takes long, and must not hold up the small tasks.
	q.registering.RLock()
	defer q.registering.RUnlock()
	if q.destroyed {
		return nil, fmt.Errorf("verbs: %w", q.err)
	}

	registration, err := q.device.register(memory, a)
	if err != nil {
		return nil, fmt.Errorf("verbs: %w", err)
	}
	r := &Region{qp: q, registration: registration}
	if a == remoteWrite {
		r.target = registration.target()
	}

	q.mu.Lock()
	defer q.mu.Unlock()
	q.regions = append(q.regions, r)
	return r, nil
}

// Target returns the whole region, for the peer. It is empty unless the region is exposed.
func (r *Region) Target() Target { return r.target }

// Close waits for the writes from the region, and gives the memory back. If the
// peer writes to it afterwards, the QP fails.
func (r *Region) Close() error {
	r.qp.registering.RLock()
	defer r.qp.registering.RUnlock()
	if !r.qp.removeRegion(r) {
		return nil
	}
	return r.registration.free()
}

func (q *queuePair) removeRegion(r *Region) (found bool) {
	q.mu.Lock()
	defer q.mu.Unlock()

	i := slices.Index(q.regions, r)
	if i < 0 {
		return false
	}
	q.regions = slices.Delete(q.regions, i, i+1)
	for r.writers > 0 {
		q.changed.Wait()
	}
	return true
}

// Write has the NIC copy data, which must lie within one region, to the start of
// a target. It returns when the peer's NIC has acknowledged it all, so a message
// sent afterwards finds the data in place. The peer is not otherwise told.
func (c *Conn) Write(data []byte, to Target) error {
	if err := c.qp.writeBulk(data, to); err != nil {
		return fmt.Errorf("verbs: write: %w", err)
	}
	return nil
}

// writeBulk checks what it can, since a request that the NIC refuses ends the QP for every task.
func (q *queuePair) writeBulk(data []byte, to Target) error {
	q.mu.Lock()
	defer q.mu.Unlock()

	i := slices.IndexFunc(q.regions, func(r *Region) bool { return r.registration.holds(data) })
	switch {
	case q.err != nil || len(data) == 0:
		return q.err
	case uint64(len(data)) > to.Length:
		return fmt.Errorf("%d bytes do not fit a target of %d", len(data), to.Length)
	case i < 0:
		return errors.New("the data are not within one registered region")
	}

	region := q.regions[i]
	region.writers++
	defer func() {
		region.writers--
		q.changed.Broadcast()
	}()

	for chunk := range slices.Chunk(data, chunkSize) {
		if err := q.awaitRoom(writeWork, q.bulkDepth); err != nil {
			return err
		}
		if err := q.post(writeWork, region.registration, chunk, to); err != nil {
			return err
		}
		to = to.From(chunkSize)
	}

	last := q.posted[writeWork]
	return q.await(func() bool { return q.done[writeWork] >= last })
}
