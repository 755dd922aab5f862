package channel

import (
	"bufio"
	"sync"

	"golang.org/x/net/http2"
)

// burstBytes takes what an agent writes at once. It is small, since thousands of channels may be in a burst together.
const burstBytes = 2 << 10

// A burst has the buffers for reading frames, which a channel at rest does without.
type burst struct {
	channel *Channel
	begun   bool // Whether the channel's first byte has been passed on.
	buffer  *bufio.Reader
	framer  *http2.Framer
}

var bursts = sync.Pool{New: func() any {
	b := new(burst)
	b.buffer = bufio.NewReaderSize(b, burstBytes)

	b.framer = http2.NewFramer(nil, b.buffer)
	b.framer.SetMaxReadFrameSize(maxFrameBytes)
	b.framer.SetReuseFrames()
	b.framer.MaxHeaderListSize = maxHeaderBytes
	return b
}}

// borrowBurst is for a channel that has read the first byte of a frame.
func borrowBurst(c *Channel) *burst {
	b := bursts.Get().(*burst)
	b.channel, b.begun, b.framer.ReadMetaHeaders = c, false, c.headerTable
	return b
}

// giveBack is only for a burst that was read to its end without an error. After
// one, the framer may be within a block of headers.
func (b *burst) giveBack() {
	b.buffer.Reset(b) // It keeps an error that came with the last bytes, and would give it to the next channel.
	b.channel, b.framer.ReadMetaHeaders = nil, nil
	bursts.Put(b)
}

// Read fills the buffer.
func (b *burst) Read(p []byte) (int, error) {
	if !b.begun {
		b.begun = true
		return copy(p, b.channel.firstByte[:]), nil
	}

	b.channel.pause()
	return b.channel.socket.Read(p)
}
