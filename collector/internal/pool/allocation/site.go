package allocation

import (
	"maps"
	"slices"

	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/internal/fabric/names"
)

// A Site is the hardware behind an entity. An agent that has lost its state, or
// whose device has been renamed, reports the same hardware under new GUIDs, and
// only the site shows that it is the same.
type Site struct {
	Node   string `json:"node"`
	Device string `json:"device"`
	Name   string `json:"name"`

	// Chassis is the node's chassis ID.
	Chassis string `json:"chassis,omitempty"`
	// Identity is the hardware's own. It holds on one machine, unless it is Unique.
	Identity string `json:"identity,omitempty"`
	Unique   bool   `json:"unique,omitempty"`
}

func (x *entity) reportedSite() Site {
	if x.owner == nil || x.Name == "" {
		return Site{}
	}
	return Site{Node: x.owner.Name, Device: x.DeviceName, Name: x.Name, Chassis: x.owner.Node, Identity: x.Identity, Unique: x.Unique}
}

// sameMachine goes by the chassis ID, or else by the name.
func (s Site) sameMachine(other Site) bool {
	return (s.Chassis != "" && s.Chassis == other.Chassis) || s.Node == other.Node || names.Same(s.Node, other.Node)
}

func (s Site) sameHardware(other Site) bool {
	return s.Identity != "" && s.Identity == other.Identity && (s.Unique || s.sameMachine(other))
}

// resembles reports whether a listed entity may be the hardware at a site. Where
// there is data the name alone is grounds for doubt: a copy of an image holds the same.
func (s Site) resembles(x *entity) bool {
	switch other := x.site; {
	case s.sameHardware(other):
		return true
	case (s.Unique && other.Unique) || s.Name != other.Name || !s.sameMachine(other):
		return false
	}
	return s.Device == x.site.Device || (grant.HoldsData(x.Kind) && !x.Simulated)
}

// A siteKey leads to sites that may be the same. It has an identity or a name,
// and at most one way to tell the machine.
type siteKey struct {
	chassis, node string
	stem          string // A node's name without some of its DNS domain.

	identity, name string
}

// keys returns those under which a site is filed, and those under which the
// sites that may be the same are.
func (s Site) keys() (filed, sought []siteKey) {
	if s == (Site{}) {
		return nil, nil
	}

	pair := func(own, other siteKey) {
		own.name, other.name = s.Name, s.Name
		filed = append(filed, own)
		sought = append(sought, other)
		if s.Identity != "" && !s.Unique {
			own.name, own.identity = "", s.Identity
			other.name, other.identity = "", s.Identity
			filed = append(filed, own)
			sought = append(sought, other)
		}
	}

	node := names.Fold(s.Node)
	pair(siteKey{node: node}, siteKey{node: node})
	if s.Chassis != "" {
		pair(siteKey{chassis: s.Chassis}, siteKey{chassis: s.Chassis})
	}
	for shorter := range names.Shortenings(node) {
		pair(siteKey{stem: shorter}, siteKey{node: shorter})
	}
	sought = append(sought, siteKey{stem: node, name: s.Name}, siteKey{stem: node, identity: s.Identity})

	if s.Unique {
		filed = append(filed, siteKey{identity: s.Identity})
		sought = append(sought, siteKey{identity: s.Identity})
	}
	return filed, sought
}

// near returns the entities that may be at a site.
func (e *Engine) near(s Site) (found []*entity) {
	e.pass++
	_, sought := s.keys()
	for _, key := range sought {
		for _, x := range e.sites[key] {
			if x.seen != e.pass {
				x.seen = e.pass
				found = append(found, x)
			}
		}
	}
	return found
}

// locate files an entity where its grant, or else its device, says that it is.
func (e *Engine) locate(x *entity) {
	site := x.reportedSite()
	if x.grant != nil {
		site = x.grant.Site
	}
	e.countUnplaced(x, x.grant != nil && x.grant.Exported && x.owner == nil && site == Site{})
	if site == x.site {
		return
	}

	filed, _ := x.site.keys()
	for _, key := range filed {
		e.sites[key] = without(e.sites[key], x)
		if len(e.sites[key]) == 0 {
			delete(e.sites, key)
		}
	}
	for _, other := range x.aliases {
		other.aliases = without(other.aliases, x)
		e.refile(other)
		e.touch(other)
	}

	x.site, x.aliases = site, e.near(site)
	for _, other := range x.aliases {
		other.aliases = append(other.aliases, x)
	}
	filed, _ = site.keys()
	for _, key := range filed {
		e.sites[key] = append(e.sites[key], x)
	}
}

// countUnplaced keeps count of the grants that could be on any disk, as those of
// a backup of format version 1 are until their device reports.
func (e *Engine) countUnplaced(x *entity, unplaced bool) {
	unplaced = unplaced && grant.HoldsData(x.demand.Kind)
	if unplaced == x.unplaced {
		return
	}

	before := e.unplaced
	e.unplaced += count(unplaced) - count(x.unplaced)
	x.unplaced = unplaced
	if before > 0 && e.unplaced > 0 {
		return
	}
	for _, guid := range slices.Sorted(maps.Keys(e.entities)) {
		if other := e.entities[guid]; other.owner != nil && other.Generation == 0 {
			e.refile(other)
			e.touch(other)
		}
	}
}

// unlisted reports whether no device lists, under x's GUID, the hardware at its site.
func (x *entity) unlisted() bool {
	return x.owner == nil || x.Missing || (x.Identity != "" && x.site.Identity != "" && x.Identity != x.site.Identity)
}

// covers reports whether a grant of x may be on the hardware that another entity lists.
func (x *entity) covers(other *entity) bool {
	superseded := x.owner != nil && !x.owner.Reachable && other.owner != x.owner // Its machine may be back as another target.
	if x.unlisted() || superseded {
		return x.site.resembles(other)
	}
	return x.site.Unique && x.site.sameHardware(other.site)
}

// doubt says why an entity that has no grant may still hold somebody's data, or
// returns "" if it cannot.
func (e *Engine) doubt(x *entity) string {
	for _, other := range x.aliases {
		switch {
		case (other.grant == nil && other.Phase == grant.Clear) || !other.covers(x):
		case other.grant != nil:
			return "request " + other.grant.Demand + " may have it as " + other.site.String()
		default:
			return "it may be " + other.site.String() + ", which has not been wiped; list it under that name until it is"
		}
	}

	switch {
	case e.wipeOwedBy(x) != nil:
		return "it is being wiped after a release by force"
	case e.unplaced > 0 && x.Generation == 0 && grant.HoldsData(x.Kind):
		return "the restored backup has a grant that no device reports, which may be on it; bring that device back, or wipe its disk by hand and release it by force"
	}
	return ""
}

// forgotten reports whether x's hardware is now reported under another GUID.
func (x *entity) forgotten() bool {
	return x.owner == nil && slices.ContainsFunc(x.aliases, func(other *entity) bool { return other.owner != nil && x.covers(other) })
}

// recognised reports whether what another GUID lists is x's hardware for certain.
func (x *entity) recognised() bool {
	return slices.ContainsFunc(x.aliases, func(other *entity) bool { return other.owner != nil && x.site.sameHardware(other.site) })
}

// regranted reports whether x's grant is older than another of the same hardware,
// made under a GUID that is now missing. Then x's agent runs on an old state
// folder, and must neither export the later holder's data nor wipe it unasked.
func (e *Engine) regranted(x *entity) bool {
	g := x.grant
	if w := e.wipeOwedBy(x); w != nil && g.live() && w.Grant.Generation > g.Generation {
		return true
	}
	return slices.ContainsFunc(x.aliases, func(other *entity) bool {
		later := other.grant != nil && other.grant.Generation > g.Generation
		return later && (g.live() || other.grant.live()) && other.unlisted() && other.site.sameHardware(x.site)
	})
}

// heldAsAnother reports whether a host may hold x's hardware under another GUID.
func (x *entity) heldAsAnother() bool {
	return slices.ContainsFunc(x.aliases, func(other *entity) bool { return (other.grant.live() || other.Phase.Live()) && other.covers(x) })
}

func (s Site) String() string { return s.Node + "/" + s.Device + "/" + s.Name }
