// Package pcap reads the packets of a pcap or pcapng capture. gopacket's reader would
// link the decoders of all its protocols, which adds 2.5 MiB to every idle agent.
package pcap

import (
	"bufio"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
)

// A LinkType says with what header a packet starts.
type LinkType uint16

// The link types of Ethernet, and of Linux's "any" device.
const (
	Ethernet  LinkType = 1
	LinuxSLL  LinkType = 113
	LinuxSLL2 LinkType = 276
)

// An Interface is where packets were captured. Only pcapng has several, and names them.
type Interface struct {
	Index int
	Name  string
	Link  LinkType
}

// A Packet is valid until the next is read.
type Packet struct {
	Interface
	Data []byte
}

// A Reader reads a capture. Next returns io.EOF at its end, or io.ErrUnexpectedEOF if it was cut off.
type Reader interface {
	Next() (Packet, error)
}

const (
	// maxPacket is the longest packet that tcpdump and Wireshark write. A header's
	// own limit is of no use, since some writers understate it.
	maxPacket = 256 << 10

	microsecondMagic, nanosecondMagic = 0xa1b2c3d4, 0xa1b23c4d
	gzipMagic                         = "\x1f\x8b"
)

// NewReader reads the header of a capture, which may be compressed with gzip.
func NewReader(r io.Reader) (Reader, error) {
	in := bufio.NewReader(r)
	if magic, _ := in.Peek(len(gzipMagic)); string(magic) == gzipMagic {
		plain, err := gzip.NewReader(in)
		if err != nil {
			return nil, err
		}
		in = bufio.NewReader(plain)
	}

	if magic, _ := in.Peek(len(sectionMagic)); string(magic) == sectionMagic {
		ng := &ngReader{stream: stream{in: in}}
		_, _, err := ng.block()
		return ng, err
	}
	classic := &classicReader{stream: stream{in: in}}
	return classic, classic.readHeader()
}

// A stream is a capture's octets, and the byte order of the machine that wrote them.
type stream struct {
	in     *bufio.Reader
	order  binary.ByteOrder
	buffer []byte
}

// start returns the first n octets of a record, which are valid until the next read.
func (s *stream) start(n int) ([]byte, error) {
	s.buffer = slices.Grow(s.buffer[:0], n)[:n]
	_, err := io.ReadFull(s.in, s.buffer)
	return s.buffer, err
}

// rest is start for octets that must follow.
func (s *stream) rest(n int) ([]byte, error) {
	b, err := s.start(n)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return b, err
}

// learnOrder takes the byte order in which b starts with one of the magic numbers.
func (s *stream) learnOrder(b []byte, magic ...uint32) error {
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		if slices.Contains(magic, order.Uint32(b)) {
			s.order = order
			return nil
		}
	}
	return fmt.Errorf("unknown magic number %x", b[:4])
}

// A classicReader reads pcap: a header, and a record for each packet.
type classicReader struct {
	stream
	only Interface
}

func (r *classicReader) readHeader() error {
	const size, linkTypeAt = 24, 20
	header, err := r.start(size)
	if err != nil {
		return err
	}
	if err := r.learnOrder(header, microsecondMagic, nanosecondMagic); err != nil {
		return err
	}

	r.only.Link = LinkType(r.order.Uint32(header[linkTypeAt:])) // The upper half tells of checksums.
	return nil
}

func (r *classicReader) Next() (Packet, error) {
	const size, capturedAt, originalAt = 16, 8, 12
	record, err := r.start(size)
	if err != nil {
		return Packet{}, err
	}

	captured, original := r.order.Uint32(record[capturedAt:]), r.order.Uint32(record[originalAt:])
	if captured > min(original, maxPacket) {
		return Packet{}, fmt.Errorf("a record claims %d octets of a packet of %d", captured, original)
	}
	data, err := r.rest(int(captured))
	return Packet{Interface: r.only, Data: data}, err
}
