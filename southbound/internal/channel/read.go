package channel

import (
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"golang.org/x/net/http2"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// readerLife is how long one goroutine reads. Decoding doubles its stack, which Go does not take
// back, so a channel that is mostly quiet waits on a new one.
const readerLife = time.Second

// read takes the server's frames until the channel fails. It never waits for a call's reader.
func (c *Channel) read() {
	for began := time.Now(); time.Since(began) < readerLife; {
		if !c.readBurst() {
			_ = c.socket.Close()
			close(c.closed)
			return
		}
	}
	go c.read()
}

// readBurst waits for frames, takes those that come together, and reports whether to go on.
func (c *Channel) readBurst() bool {
	if _, err := io.ReadFull(c.socket, c.firstByte[:]); err != nil {
		return c.take(nil, err)
	}

	b, sound := borrowBurst(c), true
	for more := true; more; more = b.buffer.Buffered() > 0 {
		frame, err := b.framer.ReadFrame()
		if !c.take(frame, err) {
			return false
		}
		sound = sound && err == nil
	}

	if sound {
		b.giveBack()
	}
	c.pause()
	return true
}

// take acts on the result of reading a frame, and reports whether to go on.
func (c *Channel) take(frame http2.Frame, err error) bool {
	c.mu.Lock()
	defer c.mu.Unlock()

	c.hear()
	if err == nil {
		err = c.dispatch(frame)
	}

	if ofOne, ok := errors.AsType[http2.StreamError](err); ok {
		c.calls[ofOne.StreamID].abandon(status.Error(codes.Internal, ofOne.Error()))
	} else if err != nil {
		c.fail(err)
	}
	return c.failure == nil
}

// dispatch ignores the frames of calls that have ended, and those of unknown types.
func (c *Channel) dispatch(frame http2.Frame) error {
	if _, isSettings := frame.(*http2.SettingsFrame); !c.greeted && !isSettings {
		return errors.New("it does not speak HTTP/2")
	}

	call := c.calls[frame.Header().StreamID]
	switch f := frame.(type) {
	case *http2.DataFrame:
		c.credit(int(f.Length))
		call.takeData(f)
	case *http2.MetaHeadersFrame:
		call.takeHeaders(f)
	case *http2.RSTStreamFrame:
		call.takeReset(f)

	case *http2.WindowUpdateFrame:
		if f.StreamID == 0 {
			c.sendWindow += int(f.Increment)
		} else if call != nil {
			call.sendCredit += int(f.Increment)
		}
		c.changed.Broadcast()

	case *http2.SettingsFrame:
		if !f.IsAck() {
			return c.takeSettings(f)
		}
	case *http2.PingFrame:
		if !f.IsAck() {
			c.acknowledge(c.framer.WritePing(true, f.Data))
		}
	case *http2.GoAwayFrame:
		return c.takeGoAway(f)
	case *http2.PushPromiseFrame:
		return http2.ConnectionError(http2.ErrCodeProtocol)
	}
	return nil
}

// credit gives back the connection's window as data arrives, so that a slow call
// holds up no other. It is each call's own window that bounds its memory.
func (c *Channel) credit(received int) {
	c.received += received
	if c.received >= c.cfg.WindowBytes/4 {
		c.acknowledge(c.framer.WriteWindowUpdate(0, uint32(c.received)))
		c.received = 0
	}
}

// acknowledge is send for a frame that the server has brought about.
func (c *Channel) acknowledge(err error) {
	c.unsentAcks++
	if c.unsentAcks > maxUnsentAcks {
		err = errors.New("it sends without reading")
	}
	c.send(err)
}

func (c *Channel) takeSettings(f *http2.SettingsFrame) error {
	if !c.greeted {
		c.greeted, c.maxCalls = true, math.MaxInt32
	}

	err := f.ForeachSetting(func(setting http2.Setting) error {
		switch setting.ID {
		case http2.SettingMaxConcurrentStreams:
			c.maxCalls = int(min(setting.Val, math.MaxInt32))
		case http2.SettingInitialWindowSize:
			c.callWindow = int(setting.Val)
		}
		return setting.Valid()
	})
	c.acknowledge(c.framer.WriteSettingsAck())
	c.changed.Broadcast()
	return err
}

// takeGoAway lets the calls that the server has taken run on, unless it complains.
func (c *Channel) takeGoAway(f *http2.GoAwayFrame) error {
	if f.ErrCode != http2.ErrCodeNo {
		return fmt.Errorf("it hung up with %v %.100q", f.ErrCode, f.DebugData())
	}

	c.leaving = true
	for id, call := range c.calls {
		if id > f.LastStreamID {
			call.end(c.unavailable())
		}
	}
	c.changed.Broadcast()
	return nil
}
