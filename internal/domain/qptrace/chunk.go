package qptrace

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
)

// MaxChunk is the size in bytes of /qp-cache/trace/accesses, whose description
// gives the encoding.
const MaxChunk = 1024

// A Chunk packs accesses for the model. Its zero value is empty.
type Chunk struct {
	Bytes    []byte
	services []string
}

// Add reports false, and adds nothing, if the access does not fit.
func (c *Chunk) Add(a Access) bool {
	index, packed := slices.Index(c.services, a.Service), c.Bytes
	if index >= 0 {
		packed = binary.AppendUvarint(packed, uint64(index))
	} else {
		packed = binary.AppendUvarint(packed, uint64(len(c.services)))
		packed = append(binary.AppendUvarint(packed, uint64(len(a.Service))), a.Service...)
	}
	packed = binary.AppendUvarint(packed, uint64(a.QP))
	if len(packed) > MaxChunk {
		return false
	}

	c.Bytes = packed
	if index < 0 {
		c.services = append(c.services, a.Service)
	}
	return true
}

// Unpack returns the accesses in a chunk's bytes.
func Unpack(packed []byte) (accesses []Access, err error) {
	number := func(limit int64) int64 {
		n, size := binary.Uvarint(packed)
		if size <= 0 || n > uint64(limit) {
			err = errors.New("a chunk of the trace is damaged")
			return 0
		}
		packed = packed[size:]
		return int64(n)
	}

	for services := []string{}; len(packed) > 0; {
		index := int(number(int64(len(services))))
		if index == len(services) {
			length := min(int(number(MaxChunk)), len(packed))
			services, packed = append(services, string(packed[:length])), packed[length:]
		}
		accesses = append(accesses, Access{services[index], uint32(number(math.MaxUint32))})
		if err != nil {
			return nil, err
		}
	}
	return accesses, nil
}
