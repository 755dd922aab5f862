package channel

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"time"

	"golang.org/x/net/http2"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

// Each message follows a byte that says whether it is compressed, and its length.
const prefixBytes = 5

// A Call is a request that has been sent, and its replies. It holds a place on its
// channel until the server or the call's context ends it.
type Call struct {
	channel *Channel
	ctx     context.Context
	unhook  func() bool

	// The rest is guarded by the channel's lock.
	id       uint32 // Zero until the call has a place.
	answered bool   // Whether the headers have come.
	sentAll  bool
	ending   error // io.EOF for success.

	// sendCredit is the call's window less the channel's callWindow, which may change.
	sendCredit int
	inbox      []byte
	received   int   // Since the last window update.
	taker      Taker // Nil unless EachAtOnce has been called.
}

// Invoke makes a call that has one reply. Its error is a gRPC status.
func (c *Channel) Invoke(ctx context.Context, method string, request, reply proto.Message) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	call, err := c.start(ctx, method, request, true)
	if err != nil {
		return err
	}
	if err := call.Receive(reply); errors.Is(err, io.EOF) {
		return status.Error(codes.Internal, "the call ended without a reply")
	} else if err != nil {
		return err
	}

	switch _, err := call.Next(); {
	case err == nil:
		return status.Error(codes.Internal, "the call has more than one reply")
	case !errors.Is(err, io.EOF):
		return err
	}
	return nil
}

// Stream makes a call that has any number of replies. Its own side stays open, since
// some devices take the end of that for the end of the call.
func (c *Channel) Stream(ctx context.Context, method string, request proto.Message) (*Call, error) {
	return c.start(ctx, method, request, false)
}

// start returns once the request is on its way or the call has ended, which Next will say.
func (c *Channel) start(ctx context.Context, method string, request proto.Message, last bool) (*Call, error) {
	message, err := proto.MarshalOptions{}.MarshalAppend(make([]byte, prefixBytes), request)
	if err != nil {
		return nil, status.Error(codes.Internal, err.Error())
	}
	binary.BigEndian.PutUint32(message[1:], uint32(len(message)-prefixBytes))

	headers, err := c.cfg.headers(ctx, method)
	if err != nil {
		return nil, err
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	call := &Call{channel: c, ctx: ctx}
	call.unhook = context.AfterFunc(ctx, call.cancel)
	call.open(headers)
	call.send(message, last)
	return call, nil
}

// open waits for a place among the channel's calls, and sends the headers.
func (call *Call) open(headers []byte) {
	c := call.channel
	for call.ending == nil {
		switch {
		case call.ctx.Err() != nil:
			call.end(call.cancelled())
		case c.failure != nil || c.leaving:
			call.end(c.unavailable())
		case len(c.calls) >= c.maxCalls:
			c.changed.Wait()
		default:
			call.id, c.calls[c.nextID] = c.nextID, call
			c.nextID += 2
			c.leaving = c.nextID > maxStreamID
			c.send(c.framer.WriteHeaders(http2.HeadersFrameParam{StreamID: call.id, BlockFragment: headers, EndHeaders: true}))
			return
		}
	}
}

// send passes on a message as fast as the server's windows allow.
func (call *Call) send(message []byte, last bool) {
	c := call.channel
	for len(message) > 0 && call.ending == nil {
		size := min(len(message), maxFrameBytes, c.sendWindow, c.callWindow+call.sendCredit)
		if size <= 0 {
			c.changed.Wait()
			continue
		}

		c.sendWindow -= size
		call.sendCredit -= size
		call.sentAll = last && size == len(message)
		c.send(c.framer.WriteData(call.id, call.sentAll, message[:size]))
		message = message[size:]
	}
}

// Receive is Next for a reply that is to be unmarshalled.
func (call *Call) Receive(reply proto.Message) error {
	message, err := call.Next()
	if err != nil {
		return err
	}
	if err := proto.Unmarshal(message, reply); err != nil {
		return status.Errorf(codes.Internal, "a reply cannot be read: %v", err)
	}
	return nil
}

// Next waits for a reply. After the last it returns io.EOF, or the gRPC status of
// the call's failure.
func (call *Call) Next() ([]byte, error) {
	call.channel.mu.Lock()
	defer call.channel.mu.Unlock()

	for {
		if message, whole := call.next(); whole {
			return message, nil
		}
		if call.ending != nil {
			return nil, call.outcome()
		}
		call.channel.changed.Wait()
	}
}

func (call *Call) outcome() error {
	if len(call.inbox) > 0 && errors.Is(call.ending, io.EOF) {
		return status.Error(codes.Internal, "the call ended within a reply")
	}
	return call.ending
}

// next is cut, and gives back the window that this frees.
func (call *Call) next() (message []byte, whole bool) {
	message, whole = call.cut()

	freed := call.received // Even for part of a reply, which may be larger than the window.
	if whole {
		freed -= len(call.inbox)
	}
	if c := call.channel; freed >= c.cfg.WindowBytes/4 && call.ending == nil {
		call.received -= freed
		c.send(c.framer.WriteWindowUpdate(call.id, uint32(freed)))
	}
	return message, whole
}

// cut takes the first message out of the inbox, if all of it has come.
func (call *Call) cut() (message []byte, whole bool) {
	if len(call.inbox) < prefixBytes {
		return nil, false
	}

	size, rest := int64(binary.BigEndian.Uint32(call.inbox[1:])), call.inbox[prefixBytes:]
	switch limit := call.channel.cfg.MaxMessageBytes; {
	case call.inbox[0] != 0:
		call.abandon(status.Error(codes.Internal, "a reply is compressed, which was not asked for"))
	case size > int64(limit):
		call.abandon(status.Errorf(codes.ResourceExhausted, "a reply has %d bytes, and the limit is %d", size, limit))
	case size < int64(len(rest)):
		call.inbox = rest[size:]
		return rest[:size:size], true
	case size == int64(len(rest)):
		call.inbox = nil // A call at rest holds no buffer.
		return rest, true
	}
	return nil, false
}

// takeData, like the other methods that the reader calls, does nothing for a nil call.
func (call *Call) takeData(f *http2.DataFrame) {
	if call == nil {
		return
	}

	call.received += int(f.Length)
	switch {
	case !call.answered:
		call.abandon(status.Error(codes.Internal, "the server sent data before its headers"))
	case call.received > call.channel.cfg.WindowBytes:
		call.abandon(status.Error(codes.Internal, "the server sent more than its window"))
	default:
		call.deliver(f.Data())
		if f.StreamEnded() {
			call.hangUp(errNoStatus)
		}
	}
}

// deliver keeps no reference to data, which is the framer's.
func (call *Call) deliver(data []byte) {
	switch {
	case call.taker == nil:
		call.inbox = append(call.inbox, data...)
		call.channel.changed.Broadcast()
	case len(call.inbox) > 0:
		call.inbox = append(call.inbox, data...)
		call.handOver()
	default:
		call.inbox = data
		call.handOver()
		call.inbox = bytes.Clone(call.inbox)
	}
}

func (call *Call) takeHeaders(f *http2.MetaHeadersFrame) {
	switch {
	case call == nil, isInterim(f):
	case f.Truncated:
		call.abandon(status.Error(codes.Internal, "the server's headers are too large"))
	case !call.answered && !isGRPC(f):
		call.abandon(httpStatus(f))
	case !f.StreamEnded():
		call.answered = true
	case call.sentAll:
		call.end(trailerStatus(f))
	default:
		call.hangUp(trailerStatus(f))
	}
}

func (call *Call) takeReset(f *http2.RSTStreamFrame) {
	if call == nil {
		return
	}

	// The server knows the deadline too, and may act on it before the context's timer fires.
	if deadline, ok := call.ctx.Deadline(); ok && !time.Now().Before(deadline) {
		call.end(status.FromContextError(context.DeadlineExceeded).Err())
	} else {
		call.end(resetStatus(f.ErrCode))
	}
}

func (call *Call) cancel() {
	call.channel.mu.Lock()
	defer call.channel.mu.Unlock()
	call.abandon(call.cancelled())
}

func (call *Call) cancelled() error { return status.FromContextError(call.ctx.Err()).Err() }

// abandon is hangUp, and drops the replies that have not been read, whatever the server's status.
func (call *Call) abandon(ending error) {
	if call != nil {
		call.hangUp(ending)
		call.inbox, call.ending = nil, ending
	}
}

// hangUp is end, and tells the server.
func (call *Call) hangUp(ending error) {
	if c := call.channel; c.calls[call.id] == call {
		c.send(c.framer.WriteRSTStream(call.id, http2.ErrCodeCancel))
	}
	call.end(ending)
}

// end frees the call's place. The first ending stands.
func (call *Call) end(ending error) {
	if call == nil || call.ending != nil {
		return
	}

	call.ending = ending
	call.unhook()
	delete(call.channel.calls, call.id)
	call.channel.changed.Broadcast()
	if call.taker != nil {
		go call.finish()
	}
}
