package channel

import "slices"

// A Taker gets a call's replies. No two of its methods run at once.
type Taker interface {
	// Take must not keep the reply. Its error ends the call.
	Take(reply []byte) error
	// Pause follows the replies that have come together.
	Pause()
	// End comes last, with Take's error or what Next would return.
	End(error)
}

// Each feeds a taker, and returns after its End.
func (call *Call) Each(taker Taker) {
	for {
		reply, err := call.Next()
		if err == nil {
			err = taker.Take(reply)
		}
		if err != nil {
			taker.End(err)
			return
		}
		taker.Pause()
	}
}

// EachAtOnce has the channel's own goroutine feed a taker, and returns. That saves a
// goroutine, and a copy and a wake-up for every reply. Only End may wait or use the channel.
func (call *Call) EachAtOnce(taker Taker) {
	call.channel.mu.Lock()
	defer call.channel.mu.Unlock()

	call.taker = taker
	if call.ending != nil {
		go call.finish()
	}
	call.handOver()
	call.channel.pauseTakers()
}

func (call *Call) handOver() {
	for reply, whole := call.next(); whole; reply, whole = call.next() {
		if c := call.channel; !slices.Contains(c.fed, call) {
			c.fed = append(c.fed, call)
		}
		if err := call.taker.Take(reply); err != nil {
			call.abandon(err)
		}
	}
}

// pause tells the takers that the reader may have to wait.
func (c *Channel) pause() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pauseTakers()
}

func (c *Channel) pauseTakers() {
	for _, call := range c.fed {
		call.taker.Pause()
	}
	c.fed = slices.Delete(c.fed, 0, len(c.fed))
}

func (call *Call) finish() {
	call.channel.mu.Lock()
	call.channel.pauseTakers()
	outcome := call.outcome()
	call.channel.mu.Unlock()

	call.taker.End(outcome)
}
