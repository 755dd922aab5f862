package derive

import "time"

// After a pass a part rests this many times as long as that took, up to a limit.
const (
	restFactor = 20
	maxRest    = 20 * time.Second
)

// A Pace holds work that reads the whole fabric to a small share of the time. The
// zero value has rested.
type Pace struct{ restUntil time.Time }

// Rested reports whether the next pass may begin.
func (p *Pace) Rested(now time.Time) bool { return !now.Before(p.restUntil) }

// Worked notes the end of a pass that began at some time.
func (p *Pace) Worked(began time.Time) {
	p.restUntil = time.Now().Add(min(restFactor*time.Since(began), maxRest))
}

// Due returns when the rest ends.
func (p *Pace) Due() time.Time { return p.restUntil }
