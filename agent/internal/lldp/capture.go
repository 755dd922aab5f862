package lldp

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"
	"github.com/mdlayher/lldp"

	"github.com/rackvane/rackvane/internal/domain/compute"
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

// maxPacket is the longest packet that tcpdump and Wireshark write.
const maxPacket = 256 << 10

// ReadCapture reads a pcap or pcapng stream, of Ethernet or of Linux's "any" device.
func ReadCapture(r io.Reader, tlv compute.TLV) (Capture, error) {
	next, err := openCapture(bufio.NewReader(r))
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
		p, err := next()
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

		if ports[p.InterfaceIndex] == nil {
			ports[p.InterfaceIndex] = new(tables)
		}
		port, key := ports[p.InterfaceIndex], a.key()
		if a.TTL == 0 {
			delete(port[p.group()], key)
			continue
		}

		n := &Neighbor{Advertisement: a, LocalName: p.port}
		n.Capacity, _ = a.capacity(tlv)
		if known := port.nearest(key); known != nil {
			n.Index = known.Index
		} else {
			n.Index = numbers.next()
		}
		port.put(p.group(), key, &entry{Neighbor: n})
	}
}

// A captured packet is valid until the next one is read.
type captured struct {
	gopacket.CaptureInfo
	data []byte
	link layers.LinkType
	port string // the interface's name, which only pcapng records
}

// group returns that of the packet's destination, which only Ethernet records.
func (p *captured) group() int {
	if p.link != layers.LinkTypeEthernet {
		return 0
	}
	return envelopeOf(p.data).group
}

var errLinkType = errors.New("the capture holds no Ethernet frames")

func (p *captured) advertisement(tlv compute.TLV) (Advertisement, error) {
	// header is the length of the link header, and at the place of its EtherType.
	var header, at int
	switch p.link {
	case layers.LinkTypeEthernet:
		header, at = 14, 12
	case layers.LinkTypeLinuxSLL:
		header, at = 16, 14
	case layers.LinkTypeLinuxSLL2:
		header, at = 20, 0
	default:
		return Advertisement{}, fmt.Errorf("%w: its link type is %d", errLinkType, p.link)
	}

	for ; len(p.data) >= header; header, at = header+4, header+2 {
		switch layers.EthernetType(binary.BigEndian.Uint16(p.data[at:])) {
		case layers.EthernetTypeDot1Q, layers.EthernetTypeQinQ:
		case layers.EthernetType(lldp.EtherType):
			a, _, err := unmarshalPDU(p.data[header:], tlv)
			return a, err
		default:
			return Advertisement{}, errNotLLDP
		}
	}
	return Advertisement{}, errNotLLDP
}

// openCapture returns a function that reads the next packet.
func openCapture(r *bufio.Reader) (func() (captured, error), error) {
	if magic, _ := r.Peek(4); bytes.Equal(magic, []byte("\n\r\r\n")) {
		return openPcapng(r)
	}

	pcap, err := pcapgo.NewReader(r)
	if err != nil {
		return nil, err
	}
	pcap.SetSnaplen(maxPacket) // it sizes a buffer, and some writers understate it
	return func() (p captured, err error) {
		p.data, p.CaptureInfo, err = pcap.ZeroCopyReadPacketData()
		p.link = pcap.LinkType()
		return p, err
	}, nil
}

func openPcapng(r io.Reader) (func() (captured, error), error) {
	ng, err := pcapgo.NewNgReader(r, pcapgo.NgReaderOptions{WantMixedLinkType: true})
	if err != nil {
		return nil, err
	}
	return func() (p captured, err error) {
		if p.data, p.CaptureInfo, err = ng.ReadPacketData(); err != nil {
			return p, err
		}
		source, err := ng.Interface(p.InterfaceIndex)
		p.link, p.port = source.LinkType, cmp.Or(source.Name, source.Description)
		return p, err
	}, nil
}
