package topology

import (
	"hash/maphash"
	"iter"
	"slices"

	"github.com/rackvane/rackvane/collector/internal/topology/devices"
)

// A digest stands for a key. Two keys with one digest only join two circles, which changes nobody's ID.
type digest uint64

var digestSeed = maphash.MakeSeed()

func digestOf(key devices.Key) digest { return digest(maphash.Comparable(digestSeed, key)) }

// A speakerIndex files speakers under their keys. Most keys, such as a port's MAC, have only one.
type speakerIndex struct {
	first map[digest]*speaker
	more  index[digest, *speaker]
}

func (x speakerIndex) add(key digest, s *speaker) {
	if x.first[key] == nil {
		x.first[key] = s
	} else {
		x.more.add(key, s)
	}
}

func (x speakerIndex) remove(key digest, s *speaker) {
	switch more := x.more[key]; {
	case x.first[key] != s:
		x.more.remove(key, s)
	case len(more) == 0:
		delete(x.first, key)
	default:
		x.first[key] = more[0]
		x.more.remove(key, more[0])
	}
}

func (x speakerIndex) at(key digest) iter.Seq[*speaker] {
	return func(yield func(*speaker) bool) {
		if first := x.first[key]; first == nil || !yield(first) {
			return
		}
		slices.Values(x.more[key])(yield)
	}
}

// circles finds the speakers that bear on each other, each only once.
type circles struct {
	index  speakerIndex
	round  uint64 // It marks those that have been met.
	sought set[digest]

	// Room that each circle uses again.
	circle   []*speaker
	keys     []devices.Key
	accounts []*devices.Account
}

// around returns the circle of a speaker, or nothing if an earlier call has.
func (c *circles) around(first *speaker) []*speaker {
	c.circle = c.circle[:0]
	c.meet(first)

	for i := 0; i < len(c.circle); i++ {
		c.keys = c.circle[i].account.AppendSought(c.keys[:0])
		for _, key := range c.keys {
			c.seek(digestOf(key))
		}
	}
	return c.circle
}

func (c *circles) seek(key digest) {
	if len(c.index.more[key]) > 0 {
		if c.sought.has(key) {
			return
		}
		c.sought.add(key)
	}

	for s := range c.index.at(key) {
		c.meet(s)
	}
}

func (c *circles) meet(s *speaker) {
	if s.met != c.round {
		s.met, c.circle = c.round, append(c.circle, s)
	}
}

func (c *circles) identify(circle []*speaker) []string {
	if len(circle) == 0 {
		return nil
	}

	c.accounts = slices.Grow(c.accounts[:0], len(circle))
	for _, s := range circle {
		c.accounts = append(c.accounts, &s.account)
	}
	return devices.Identify(c.accounts)
}
