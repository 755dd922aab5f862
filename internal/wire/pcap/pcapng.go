package pcap

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
)

const (
	sectionMagic   = "\n\r\r\n" // A section header's type, the same in either byte order.
	byteOrderMagic = 0x1a2b3c4d
	maxBlock       = 16 << 20 // As in libpcap.
)

// The types of the blocks that tell of packets.
const (
	interfaceBlock      = 1
	obsoletePacketBlock = 2
	simplePacketBlock   = 3
	enhancedPacketBlock = 6
)

// fixedSizes are those of the fields with which these blocks' bodies start.
var fixedSizes = map[uint32]int{interfaceBlock: 8, obsoletePacketBlock: 20, simplePacketBlock: 4, enhancedPacketBlock: 20}

// An ngReader reads pcapng: sections of blocks, each with its own byte order and interfaces.
type ngReader struct {
	stream
	interfaces []Interface
}

func (r *ngReader) Next() (Packet, error) {
	const capturedAt = 12
	for {
		kind, body, err := r.block()
		if err != nil {
			return Packet{}, err
		}

		fixed, rest := body[:fixedSizes[kind]], body[fixedSizes[kind]:]
		switch kind {
		case interfaceBlock:
			link := LinkType(r.order.Uint16(fixed))
			r.interfaces = append(r.interfaces, Interface{Index: len(r.interfaces), Name: r.nameIn(rest), Link: link})
		case enhancedPacketBlock:
			return r.packet(r.order.Uint32(fixed), r.order.Uint32(fixed[capturedAt:]), rest)
		case obsoletePacketBlock:
			return r.packet(uint32(r.order.Uint16(fixed)), r.order.Uint32(fixed[capturedAt:]), rest)
		case simplePacketBlock: // It states only the packet's original length.
			return r.packet(0, min(r.order.Uint32(fixed), uint32(len(rest))), rest)
		}
	}
}

// block returns the next block's type and body, which has at least its fixed fields.
func (r *ngReader) block() (kind uint32, body []byte, err error) {
	const headerSize, trailerSize = 8, 4

	// No block is shorter than this, and a section's has its byte order next to the header.
	first, err := r.in.Peek(headerSize + trailerSize)
	switch {
	case errors.Is(err, io.EOF) && len(first) > 0:
		err = io.ErrUnexpectedEOF
	case err == nil && string(first[:4]) == sectionMagic:
		r.interfaces, err = nil, r.learnOrder(first[headerSize:], byteOrderMagic)
	}
	if err != nil {
		return 0, nil, err
	}

	header, err := r.start(headerSize)
	if err != nil {
		return 0, nil, err
	}
	kind, size := r.order.Uint32(header), r.order.Uint32(header[4:])
	if size > maxBlock || int(size) < headerSize+fixedSizes[kind]+trailerSize {
		return 0, nil, fmt.Errorf("a block of type %d claims %d octets", kind, size)
	}

	body, err = r.rest(int(size) - headerSize)
	return kind, body[:len(body)-trailerSize], err
}

func (r *ngReader) packet(index, size uint32, data []byte) (Packet, error) {
	switch {
	case index >= uint32(len(r.interfaces)):
		return Packet{}, fmt.Errorf("a packet is of interface %d, which was not described", index)
	case size > uint32(len(data)):
		return Packet{}, fmt.Errorf("a packet claims %d octets, and its block has %d", size, len(data))
	}
	return Packet{Interface: r.interfaces[index], Data: data[:size]}, nil
}

// nameIn returns the name in an interface's options, or else the description.
func (r *ngReader) nameIn(options []byte) string {
	const headerSize, name, description = 4, 2, 3

	texts := map[uint16]string{}
	for len(options) >= headerSize {
		code, size, rest := r.order.Uint16(options), int(r.order.Uint16(options[2:])), options[headerSize:]
		if size > len(rest) {
			break
		}
		texts[code] = strings.TrimRight(string(rest[:size]), "\x00")
		options = rest[min((size+3)&^3, len(rest)):]
	}
	return cmp.Or(texts[name], texts[description])
}
