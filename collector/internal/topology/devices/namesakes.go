package devices

import (
	"maps"
	"slices"

	"github.com/rackvane/rackvane/internal/fabric/names"
)

// joinNamesakes joins the devices that have one name and a second sign in common,
// and returns those that remain. These are a switch with a chassis ID for each port
// that does not list their MACs, an ID that has not aged out, and CDP's twin of LLDP.
func joinNamesakes(devices []*device) []*device {
	byStem := map[string][]*device{}
	for _, d := range devices {
		for _, name := range d.names {
			if stem := names.Stem(name); isTelling(name) {
				byStem[stem] = append(byStem[stem], d)
			}
		}
	}

	for _, stem := range slices.Sorted(maps.Keys(byStem)) {
		if namesakes := slices.Compact(byStem[stem]); len(namesakes) > 1 {
			joinByPlace(namesakes)
			joinByAddress(namesakes)
			joinByAnswer(namesakes)
			joinByBlock(namesakes)
			joinByNameAlone(namesakes)
		}
	}
	return slices.DeleteFunc(devices, (*device).gone)
}

func (d *device) gone() bool { return len(d.accounts) == 0 }

// join makes one device of two, unless each has told an ID of its own.
func join(d, e *device) (joined bool) {
	if d == e || d.gone() || e.gone() || d.anchored() && e.anchored() {
		return false
	}

	d.take(e)
	return true
}

// joinBy joins the devices that have a sign in common, where they may be one.
func joinBy[Sign comparable](namesakes []*device, signsOf func(*device) []Sign, may func(d, e *device) bool) {
	bearers := map[Sign][]*device{}
	for _, e := range namesakes {
		signs := signsOf(e)
		for _, sign := range signs {
			for _, d := range bearers[sign] {
				if may(d, e) && join(d, e) {
					e = d
				}
			}
		}

		for _, sign := range signs {
			if !slices.Contains(bearers[sign], e) {
				bearers[sign] = append(bearers[sign], e)
			}
		}
	}
}

// places returns those at which a device is heard. A port that is not told is "".
func (d *device) places() (all []Place) {
	for _, a := range d.accounts {
		if a.Own || a.Relayed {
			continue
		}
		for _, c := range a.cabled.Cables() {
			all = append(all, c.Place)
		}
	}

	slices.SortFunc(all, Place.compare)
	return all
}

// joinByPlace joins those that one port hears. Where the hearer does not tell its
// ports, it takes a little more.
func joinByPlace(namesakes []*device) {
	joinBy(namesakes, (*device).places, func(d, e *device) bool {
		onOnePort := len(d.heardAt) > 0 && len(e.heardAt) > 0
		return sameName(d, e) && (onOnePort || !otherAddress(d, e) || oneBlock(d, e))
	})
}

// joinBySourcePort joins those that one port hears from a port with the same MAC,
// which need no name: a NIC's firmware and its host, or an address that has changed.
func joinBySourcePort(devices []*device) {
	type source struct {
		Place
		mac string
	}

	sources := func(d *device) (all []source) {
		for _, a := range d.accounts {
			if !a.Own && len(a.MACs) > 0 {
				all = append(all, source{Place: a.cabled.Cables()[0].Place, mac: a.MACs[0]})
			}
		}
		return all
	}
	joinBy(devices, sources, func(d, e *device) bool { return !otherName(d, e) })
}

// joinByAddress joins those that have a management address or a MAC in common.
func joinByAddress(namesakes []*device) {
	addresses := func(d *device) (all []string) {
		for _, a := range d.accounts {
			if isTellingAddress(a.Address) {
				all = append(all, a.Address)
			}
			if IsMAC(a.id) {
				all = append(all, a.id)
			}
			all = append(all, a.MACs...)
		}
		return all
	}
	joinBy(namesakes, addresses, func(d, e *device) bool {
		return sameName(d, e) && (!portTwice(d, e) || sameMAC(d, e)) && !toldApart(d, e)
	})
}

// joinByBlock joins those that describe themselves alike, and whose IDs are MACs of one
// block, as are those of a switch's ports.
func joinByBlock(namesakes []*device) {
	type sign struct{ block, description string }

	signs := func(d *device) (all []sign) {
		for _, a := range d.accounts {
			if IsMAC(a.id) && a.Description != "" {
				all = append(all, sign{block: blockOf(a.id), description: a.Description})
			}
		}
		return all
	}
	joinBy(namesakes, signs, func(d, e *device) bool {
		return sameName(d, e) && !otherAddress(d, e) && !portTwice(d, e) && !toldApart(d, e) && d.forwards() && e.forwards()
	})
}

// toldApart reports whether one domain, which had more signs, has made two nodes of them.
func toldApart(d, e *device) bool {
	return slices.ContainsFunc(e.accounts, func(a *Account) bool {
		return a.Relayed && slices.ContainsFunc(d.accounts, func(b *Account) bool { return a.Origin == b.Origin })
	})
}

// joinByAnswer joins what is heard to the one target of its name that hears the same cable.
func joinByAnswer(namesakes []*device) {
	owners := slices.DeleteFunc(slices.Clone(namesakes), func(d *device) bool { return len(d.own) == 0 || d.gone() })
	for _, heard := range namesakes {
		if len(heard.own) > 0 || heard.gone() {
			continue
		}

		owner := bestOf(slices.Clone(owners), heard)
		if owner != nil && sameName(owner, heard) && owner.answers(heard) >= answersFromPort && !toldApart(owner, heard) {
			join(owner, heard)
		}
	}
}

// joinByNameAlone joins those whose only ID is their name, as in CDP, to the one
// device of that name that has a better.
func joinByNameAlone(namesakes []*device) {
	var better, byName []*device
	for _, d := range namesakes {
		switch {
		case d.gone():
		case len(d.own) > 0 || slices.ContainsFunc(d.accounts, func(a *Account) bool { return !a.nameIsID }):
			better = append(better, d)
		default:
			byName = append(byName, d)
		}
	}

	for _, e := range byName {
		fitting := slices.DeleteFunc(slices.Clone(better), func(d *device) bool { return !sameName(d, e) })
		if len(fitting) == 1 && (!portTwice(fitting[0], e) || !otherAddress(fitting[0], e)) {
			join(fitting[0], e)
		}
	}
}
