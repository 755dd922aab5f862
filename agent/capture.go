package agent

import (
	"io"

	"github.com/rackvane/rackvane/agent/internal/lldp"
	"github.com/rackvane/rackvane/yang"
)

// A Capture is what the LLDP frames in a packet capture say.
type Capture struct {
	// Neighbors has a row for each sender, with its last advertisement, in order
	// of appearance. TTLs do not end, but a shutdown frame removes its sender.
	// Only pcapng names the local port.
	Neighbors []*yang.ComputeRemote
	// Frames counts the LLDP frames, and Malformed those of them that were dropped.
	Frames, Malformed int
	// Truncated says that the capture ends in the middle of a packet.
	Truncated bool
}

// ReadCapture reads a pcap or pcapng stream, of Ethernet or of Linux's "any" device.
func ReadCapture(r io.Reader, config TLVConfig) (Capture, error) {
	tlv, err := config.TLV()
	if err != nil {
		return Capture{}, err
	}
	c, err := lldp.ReadCapture(r, tlv)
	return Capture{rowsOf(c.Neighbors, remoteRow), c.Frames, c.Malformed, c.Truncated}, err
}
