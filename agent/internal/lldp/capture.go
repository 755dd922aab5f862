package lldp

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/mdlayher/ethernet"
	"github.com/mdlayher/lldp"

	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/wire/pcap"
)

// A Capture is what a packet capture says of its neighbours.
type Capture struct {
	// Neighbors has each one's last advertisement, in order of appearance. TTLs
	// do not end, but a shutdown frame withdraws what went to its group address.
	Neighbors []*Neighbor
	// Frames counts the LLDP frames, and Malformed those that were dropped.
	Frames, Malformed int
	// Truncated says that the capture ends in the middle of a packet.
	Truncated bool
}

// ReadCapture reads a pcap or pcapng stream, of Ethernet or of Linux's "any" device.
func ReadCapture(r io.Reader, tlv compute.TLV) (Capture, error) {
	packets, err := pcap.NewReader(r)
	if err != nil {
		return Capture{}, fmt.Errorf("not a pcap or pcapng capture: %w", err)
	}

	var (
		capture Capture
		ports   = map[int]*tables{}
		numbers numbering
		foreign error // why packets were passed over, if all were
	)

	for count := 0; ; count++ {
		packet, err := packets.Next()
		capture.Truncated = errors.Is(err, io.ErrUnexpectedEOF)
		if capture.Truncated || errors.Is(err, io.EOF) {
			for _, port := range ports {
				capture.Neighbors = port.appendNeighbors(capture.Neighbors)
			}
			slices.SortFunc(capture.Neighbors, byIndex)
			return capture, foreign
		}
		if err != nil {
			return Capture{}, fmt.Errorf("the capture is damaged after %d packets: %w", count, err)
		}

		p := captured(packet)
		a, err := p.advertisement(tlv)
		if errors.Is(err, errLinkType) {
			if count == 0 {
				foreign = err
			}
			continue
		}
		foreign = nil
		if errors.Is(err, errNotLLDP) {
			continue
		}

		capture.Frames++
		if err != nil {
			capture.Malformed++
			continue
		}

		if ports[p.Index] == nil {
			ports[p.Index] = new(tables)
		}
		port, key := ports[p.Index], a.key()
		if a.TTL == 0 {
			delete(port[p.group()], key)
			continue
		}

		n := &Neighbor{Advertisement: a, LocalName: p.Name}
		n.Capacity, _ = a.capacity(tlv)
		if known := port.nearest(key); known != nil {
			n.Index = known.Index
		} else {
			n.Index = numbers.next()
		}
		port.put(p.group(), key, &entry{Neighbor: n})
	}
}

type captured pcap.Packet

// group returns that of the packet's destination, which only Ethernet records.
func (p *captured) group() int {
	if p.Link != pcap.Ethernet {
		return 0
	}
	return envelopeOf(p.Data).group
}

var errLinkType = errors.New("the capture holds no Ethernet frames")

func (p *captured) advertisement(tlv compute.TLV) (Advertisement, error) {
	// header is the length of the link header, and at the place of its EtherType.
	var header, at int
	switch p.Link {
	case pcap.Ethernet:
		header, at = 14, 12
	case pcap.LinuxSLL:
		header, at = 16, 14
	case pcap.LinuxSLL2:
		header, at = 20, 0
	default:
		return Advertisement{}, fmt.Errorf("%w: its link type is %d", errLinkType, p.Link)
	}

	for ; len(p.Data) >= header; header, at = header+4, header+2 {
		switch ethernet.EtherType(binary.BigEndian.Uint16(p.Data[at:])) {
		case ethernet.EtherTypeVLAN, ethernet.EtherTypeServiceVLAN:
		case lldp.EtherType:
			a, _, err := unmarshalPDU(p.Data[header:], tlv)
			return a, err
		default:
			return Advertisement{}, errNotLLDP
		}
	}
	return Advertisement{}, errNotLLDP
}
