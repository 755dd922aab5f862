package offline

import (
	"io"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/agent/internal/lldp"
	"github.com/rackvane/rackvane/agent/internal/rows"
	"github.com/rackvane/rackvane/internal/domain/compute"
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
func ReadCapture(r io.Reader, config rackvane.TLV) (Capture, error) {
	tlv, err := compute.ParseTLV(config)
	if err != nil {
		return Capture{}, err
	}
	c, err := lldp.ReadCapture(r, tlv)
	return Capture{Neighbors: rows.Of(c.Neighbors, rows.Remote), Frames: c.Frames, Malformed: c.Malformed, Truncated: c.Truncated}, err
}
