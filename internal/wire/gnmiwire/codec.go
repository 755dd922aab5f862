package gnmiwire

import (
	"time"

	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
)

// What the server and the client agree on.
const (
	// MaxMessageBytes is gRPC's default limit, and so that of most clients.
	MaxMessageBytes = 4 << 20
	// PingAfter a silence, and giving up after PingTimeout more, notices a dead
	// peer within 15 s.
	PingAfter   = 10 * time.Second
	PingTimeout = 5 * time.Second
	// WindowBytes is the fixed flow-control window. A window that adapts costs a
	// ping for each burst, which doubles the price of sparse updates.
	WindowBytes = 1 << 20
)

// An Encoded is a message that is already in protobuf's wire format. Once sent,
// it belongs to gRPC.
type Encoded []byte

// Codec is gRPC's protobuf codec, except that it sends an Encoded or a
// mem.Buffer as it is.
type Codec struct{}

// Name returns the content subtype.
func (Codec) Name() string { return proto.Name }

// Marshal returns a message's bytes.
func (Codec) Marshal(v any) (mem.BufferSlice, error) {
	switch message := v.(type) {
	case Encoded:
		return mem.BufferSlice{mem.SliceBuffer(message)}, nil
	case mem.Buffer:
		return mem.BufferSlice{message}, nil
	}
	return encoding.GetCodecV2(proto.Name).Marshal(v)
}

// Unmarshal reads a message.
func (Codec) Unmarshal(data mem.BufferSlice, v any) error {
	return encoding.GetCodecV2(proto.Name).Unmarshal(data, v)
}
