package gnmiwire

import "google.golang.org/protobuf/encoding/protowire"

// fields walks a protobuf message without allocating.
type fields struct {
	rest      []byte
	malformed *bool // Set, for the whole of a nested message, where a walk fails.

	tag    byte // Zero for a field whose tag is longer: we know none of those.
	bytes  []byte
	number uint64
}

// next moves to the following field, and reports whether there is one.
func (f *fields) next() bool {
	b := f.rest
	if len(b) == 0 {
		return false
	}
	if len(b) >= 2 && b[0]&0x87 == delimited && b[0] > 7 && b[1] < 0x80 && int(b[1]) <= len(b)-2 {
		size := 2 + int(b[1])
		f.tag, f.bytes, f.rest = b[0], b[2:size], b[size:]
		return true
	}
	return f.nextOfAnyShape()
}

func (f *fields) nextOfAnyShape() bool {
	number, kind, n := protowire.ConsumeTag(f.rest)
	if n < 0 {
		*f.malformed = true
		return false
	}

	b := f.rest[n:]
	f.tag = 0
	if number < 16 {
		f.tag = byte(number)<<3 | byte(kind)
	}

	switch kind {
	case protowire.VarintType:
		f.number, n = protowire.ConsumeVarint(b)
	case protowire.BytesType:
		f.bytes, n = protowire.ConsumeBytes(b)
	case protowire.Fixed32Type, protowire.Fixed64Type:
		n = protowire.ConsumeFieldValue(number, kind, b)
	default: // Groups, which gNMI does not have.
		n = -1
	}
	if n < 0 {
		*f.malformed = true
		return false
	}

	f.rest = b[n:]
	return true
}
