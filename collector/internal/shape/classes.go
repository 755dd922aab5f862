package shape

import (
	"cmp"
	"encoding/binary"
	"maps"
	"slices"

	"github.com/rackvane/rackvane/internal/fabric"
)

// assumedSpeed, in Mb/s, is that of a network's cables if none of them tells its own.
const assumedSpeed = 25_000

// A class is the hosts that the choice of networks cannot tell apart. A fabric of any
// size has few, so that choice can be made anew whenever one host changes.
type class struct {
	hasGPUs bool
	domain  string
	cables  []cable

	hosts   int
	network string // The best of its own.
}

// A cable is one of a host's, as its class has it.
type cable struct {
	system *system // That of its switch, or nil.
	// network is empty if it is the system's.
	network string
	speed   uint32
}

func (c cable) networkName() string {
	if c.network != "" || c.system == nil {
		return c.network
	}
	return c.system.network
}

func (c cable) compare(other cable) int {
	return cmp.Or(cmp.Compare(c.system.id(), other.system.id()), cmp.Compare(c.network, other.network), cmp.Compare(c.speed, other.speed))
}

func hasGPUs(n *fabric.Node) bool { return n.GetGraphicsMax()+n.GetDedicatedMax() > 0 }

// count adds a host to its class, or with -1 takes it out.
func (d *division) count(host *fabric.Node, n int) *class {
	c := &class{hasGPUs: hasGPUs(host), domain: host.GetDomain()}
	for peer, link := range host.Peers() {
		own := cable{system: d.seats[peer].system, speed: link.GetSpeed()}
		if own.system == nil || link.IsSwept() {
			own.network = link.NetworkName()
		}
		c.cables = append(c.cables, own)
	}
	slices.SortFunc(c.cables, cable.compare)

	key := c.key()
	c = cmp.Or(d.classes[key], c)
	d.classes[key] = c
	if c.hosts += n; c.hosts == 0 {
		delete(d.classes, key)
	}
	return c
}

func (c *class) key() string {
	key := append([]byte(c.domain), 0)
	for _, own := range c.cables {
		key = append(append(append(key, own.system.id()...), 0), own.network...)
		key = binary.BigEndian.AppendUint32(append(key, 0), own.speed)
	}

	if c.hasGPUs {
		key = append(key, 1)
	}
	return string(key)
}

func hostsIn(classes []*class) (hosts int) {
	for _, c := range classes {
		hosts += c.hosts
	}
	return hosts
}

// A service is what some switches give to hosts.
type service struct {
	speeds  map[*class][]uint32 // Of each host's cables.
	fastest uint32
	cables  int
}

func (s *service) add(c *class, speed uint32) {
	if s.speeds == nil {
		s.speeds = map[*class][]uint32{}
	}
	s.speeds[c] = append(s.speeds[c], speed)
	s.fastest, s.cables = max(s.fastest, speed), s.cables+c.hosts
}

func (s *service) served() []*class { return slices.Collect(maps.Keys(s.speeds)) }

func anyHasGPUs(classes []*class) bool {
	return slices.ContainsFunc(classes, func(c *class) bool { return c.hasGPUs })
}

// workers returns the hosts that have GPUs or, if none is known to, all.
func (s *service) workers() []*class {
	classes := s.served()
	if anyHasGPUs(classes) {
		return slices.DeleteFunc(classes, func(c *class) bool { return !c.hasGPUs })
	}
	return classes
}

func (s *service) bandwidth(classes ...*class) (sum uint64) {
	for _, c := range classes {
		for _, speed := range s.speeds[c] {
			sum += uint64(c.hosts) * uint64(cmp.Or(speed, s.fastest, assumedSpeed))
		}
	}
	return sum
}
