package lldp

import "time"

// The defaults of IEEE 802.1AB.
const (
	DefaultInterval = 30 * time.Second
	DefaultHold     = 4

	fastFrames   = 4
	fastInterval = time.Second
	maxCredits   = 5
	creditPeriod = time.Second
)

// A credit limits something to a burst of maxCredits, and then to once a
// period. It is the time at which all credits will be back.
type credit time.Time

// available returns the time from which there is a credit to spend.
func (c credit) available(period time.Duration) time.Time {
	return time.Time(c).Add(-(maxCredits - 1) * period)
}

func (c *credit) spend(now time.Time, period time.Duration) {
	*c = credit(latest(time.Time(*c), now).Add(period))
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// A schedule decides when a port transmits.
type schedule struct {
	wanted time.Time // when the next frame should go
	fast   int       // frames left of a fast start
	credit credit
}

// due returns when the next frame both should and may go.
func (s *schedule) due() time.Time { return latest(s.wanted, s.credit.available(creditPeriod)) }

// sendNow asks for a frame as soon as there is a credit.
func (s *schedule) sendNow(now time.Time) { s.wanted = now }

// startFast asks for several frames in quick succession, so that a new
// neighbour learns of us even if one is lost.
func (s *schedule) startFast(now time.Time) {
	if s.fast == 0 {
		s.fast = fastFrames
	}
	s.sendNow(now)
}

// sent records a frame, and plans the next.
func (s *schedule) sent(now time.Time, interval time.Duration) {
	s.credit.spend(now, creditPeriod)
	s.fast = max(s.fast-1, 0)
	if s.fast > 0 {
		interval = fastInterval
	}
	s.wanted = now.Add(interval)
}
