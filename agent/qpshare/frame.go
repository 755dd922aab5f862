package qpshare

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// The limits of a Mux.
const (
	// MaxMessage is the size of the largest message, in bytes.
	MaxMessage = 64 << 20
	// MaxStreams is how many streams each end may have open.
	MaxStreams = 256

	maxName = 255
	// chunkSize is the most bulk data that a small message waits for in the sender.
	chunkSize = 16 << 10
	// window is how many bytes of frames a stream may send that the receiving
	// task has not taken. It keeps one slow task from holding up the others.
	window = 1 << 20
)

// A frame is a header and a payload. The header has the version and the kind
// (4 bits each), the flags (8), the payload's length (16) and the tag (32).
const (
	headerSize = 8
	version    = 1
)

type kind uint8

const (
	kindOpen    kind = iota + 1 // the payload is the stream's name
	kindData                    // the payload is part of a message
	kindCredit                  // the payload is a number of bytes, in 32 bits
	kindClose                   // the sender is done with the stream
	kindGoodbye                 // the sender is done with the connection
)

const (
	flagOpener = 1 << iota // the frame's sender opened the stream
	flagSmall              // on kindOpen
	flagLast               // on kindData: the message is complete
)

type frame struct {
	kind    kind
	flags   uint8
	tag     uint32
	payload []byte
}

func (f frame) size() int { return headerSize + len(f.payload) }

func (f frame) encode() []byte {
	b := append(make([]byte, 0, f.size()), version<<4|uint8(f.kind), f.flags)
	b = binary.BigEndian.AppendUint16(b, uint16(len(f.payload)))
	return append(binary.BigEndian.AppendUint32(b, f.tag), f.payload...)
}

func readFrame(r io.Reader) (frame, error) {
	var h [headerSize]byte
	if err := fill(r, h[:]); err != nil {
		return frame{}, err
	}

	length := binary.BigEndian.Uint16(h[2:])
	switch {
	case h[0]>>4 != version:
		return frame{}, fmt.Errorf("the peer speaks version %d, not %d", h[0]>>4, version)
	case length > chunkSize:
		return frame{}, fmt.Errorf("a frame of %d bytes is over the limit of %d", length, chunkSize)
	}

	f := frame{kind: kind(h[0] & 0xf), flags: h[1], tag: binary.BigEndian.Uint32(h[4:]), payload: make([]byte, length)}
	return f, fill(r, f.payload)
}

// fill never returns io.EOF, since a connection may end only after a goodbye.
func fill(r io.Reader, b []byte) error {
	_, err := io.ReadFull(r, b)
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
