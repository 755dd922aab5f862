package health

import (
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/yang"
)

// A cohortKey is what cables have in common that should run at one speed.
type cohortKey struct {
	// at is their switch. It is nil for those of a whole rail.
	at *Node

	network      string
	lower, upper int
	rail, kin    string
	split        bool
}

// anyKin stands for all the hosts of a switch.
const anyKin = "any"

// A cohort counts its cables by their speeds.
type cohort struct {
	key    cohortKey
	speeds map[uint32]int
	// usual is the speed of most of them, or zero if there is no such thing.
	usual uint32
}

// cohortKeys returns a cable's peers at either end, and those on its rail. A zero key is none.
func (c *Cable) cohortKeys() (keys [3]cohortKey) {
	near, far := c.sockets()
	if !c.carriesWork() || near.tier() == fabric.NoTier || far.tier() == fabric.NoTier {
		return keys
	}

	key := cohortKey{network: c.row().GetNetwork(), lower: near.tier(), upper: far.tier(), rail: near.position.GetRail()}
	if near.isHost() {
		key.rail, key.kin = far.position.GetRail(), "host "+kinOf(near.Node.row)
	}

	key.split = fabric.IsSplit(c.live)

	keys[0] = key
	for i, s := range []socket{near, far} {
		if !s.isHost() {
			keys[i+1] = key
			keys[i+1].at = s.Node
		}
	}

	// On InfiniBand every link should run as fast as it can, so a host that has no kin has peers too.
	if near.isHost() && !far.isHost() && c.live.GetMedium() == yang.LinkMediumInfiniband {
		keys[1] = keys[2]
		keys[1].kin = anyKin
	}
	return keys
}

// measure returns the lesser of the speeds that a cable's ends tell. One that is down
// keeps its last, so that what is usual does not change in an outage.
func (c *Cable) measure() (speed uint32) {
	if c.live.GetSpeed() > 0 {
		return c.live.GetSpeed()
	}

	near, far := c.sockets()
	for _, s := range []socket{near, far} {
		port := s.row()
		if port.GetSpeed() == 0 || (port.Up != nil && !*port.Up) {
			continue
		}
		if speed == 0 || *port.Speed < speed {
			speed = *port.Speed
		}
	}

	if speed == 0 && c.lost != nil {
		return c.speed
	}
	return speed
}

// regroup moves the cables that are due to their cohorts, and makes due the members
// of those whose usual speed has changed by that.
func (w *World) regroup() {
	changed := set[*cohort]{}
	for c := range w.due.cables.All() {
		w.leave(c, changed)
		if c.exists() {
			w.join(c, changed)
		}
	}

	rails := set[*cohort]{}
	for group := range changed {
		was := group.usual
		group.usual = group.usualSpeed()

		switch {
		case len(group.speeds) == 0:
			delete(w.cohorts, group.key)
		case group.usual == was:
		case group.key.at == nil:
			rails.add(group)
		default:
			for _, c := range group.key.at.cables {
				w.due.add(c)
			}
		}
	}

	// It takes half of a rail's cables to get here.
	if len(rails) > 0 {
		for _, c := range w.cables {
			if _, isMember := rails[c.cohorts[0]]; isMember {
				w.due.add(c)
			}
		}
	}
}

func (w *World) leave(c *Cable, changed set[*cohort]) {
	for i, group := range c.cohorts {
		if group == nil {
			continue
		}

		group.speeds[c.speed]--
		if group.speeds[c.speed] == 0 {
			delete(group.speeds, c.speed)
		}
		changed.add(group)
		c.cohorts[i] = nil
	}
}

func (w *World) join(c *Cable, changed set[*cohort]) {
	c.speed = c.measure()
	if c.speed == 0 {
		return
	}

	for i, key := range c.cohortKeys() {
		if key == (cohortKey{}) {
			continue
		}
		if w.cohorts[key] == nil {
			w.cohorts[key] = &cohort{key: key, speeds: map[uint32]int{}}
		}

		c.cohorts[i] = w.cohorts[key]
		c.cohorts[i].speeds[c.speed]++
		changed.add(c.cohorts[i])
	}
}

// usualSpeed returns that of more than half of the cables. Of a rail's only two, it is the faster one's.
func (g *cohort) usualSpeed() uint32 {
	var all int
	var commonest, fastest uint32
	for speed, cables := range g.speeds {
		all += cables
		fastest = max(fastest, speed)
		if cables > g.speeds[commonest] {
			commonest = speed
		}
	}

	switch {
	case all == 2 && g.key.at == nil:
		return fastest
	case all >= 2 && 2*g.speeds[commonest] > all:
		return commonest
	}
	return 0
}
