package devices

import (
	"slices"

	"github.com/rackvane/rackvane/internal/fabric/names"
	"github.com/rackvane/rackvane/internal/fabric/portname"
)

// A device is the accounts that have been found to be of one, with all their signs.
type device struct {
	accounts []*Account
	own      []*Account // Those in which it speaks for itself.

	names           []string
	addresses, macs map[string]bool
	heardAt         map[string]Place // By the port that was heard.
}

func newDevice(accounts ...*Account) *device {
	d := &device{addresses: map[string]bool{}, macs: map[string]bool{}, heardAt: map[string]Place{}}
	d.add(accounts...)
	return d
}

func (d *device) add(accounts ...*Account) {
	for _, a := range accounts {
		d.accounts = append(d.accounts, a)
		for _, name := range a.names() {
			if !slices.Contains(d.names, name) && (a.Own || len(d.own) == 0) { // Hearsay gives a target no further name.
				d.names = append(d.names, name)
			}
		}
		for _, mac := range a.MACs {
			d.macs[mac] = true
		}
		if a.Address != "" {
			d.addresses[a.Address] = true
		}

		if a.Own {
			d.own = append(d.own, a)
			continue
		}
		for _, c := range a.cabled.Cables() {
			if c.Port != "" && c.PeerPort != "" {
				d.heardAt[c.Port] = least(d.heardAt[c.Port], c.Place)
			}
		}
	}
}

// least picks one of two places, whatever their order. The first may be none.
func least(a, b Place) Place {
	if a.Peer == "" || b.compare(a) < 0 {
		return b
	}
	return a
}

// take moves all of another device's accounts to d.
func (d *device) take(other *device) {
	d.add(other.accounts...)
	other.accounts = nil
}

// anchored reports whether the device has told its own chassis ID.
func (d *device) anchored() bool {
	return slices.ContainsFunc(d.own, func(a *Account) bool { return a.id != "" })
}

func (d *device) forwards() bool {
	return slices.ContainsFunc(d.accounts, func(a *Account) bool { return a.Forwards })
}

func (d *device) isCalled(name string) bool {
	return slices.ContainsFunc(d.names, func(own string) bool { return names.Same(own, name) })
}

// The signs that two devices are one, or are two.

func sameName(d, e *device) bool { return slices.ContainsFunc(e.names, d.isCalled) }

func otherName(d, e *device) bool {
	chosen := func(d *device) bool {
		return slices.ContainsFunc(d.accounts, func(a *Account) bool { return a.name != "" && !spellsID(a.name, a.id) })
	}
	return !sameName(d, e) && (len(d.own) > 0 && len(d.names) > 0 || chosen(d)) && chosen(e)
}

func sameAddress(d, e *device) bool {
	for address := range e.addresses {
		if d.addresses[address] && isTellingAddress(address) {
			return true
		}
	}
	return false
}

func otherAddress(d, e *device) bool { return disjoint(d.addresses, e.addresses) }

func sameMAC(d, e *device) bool { return len(d.macs) > 0 && len(e.macs) > 0 && !otherMACs(d, e) }

// oneBlock reports whether two IDs are MACs that differ only in their last octet.
func oneBlock(d, e *device) bool {
	a, b := d.accounts[0].id, e.accounts[0].id
	return IsMAC(a) && IsMAC(b) && blockOf(a) == blockOf(b)
}

func blockOf(mac string) string { return mac[:len(mac)-2] }

func otherMACs(d, e *device) bool { return disjoint(d.macs, e.macs) }

func otherDescription(d, e *device) bool {
	a, b := d.accounts[0].Description, e.accounts[0].Description
	return a != "" && b != "" && a != b
}

// disjoint reports whether two sets both have members, and none in common.
func disjoint(a, b map[string]bool) bool {
	for member := range b {
		if a[member] {
			return false
		}
	}
	return len(a) > 0 && len(b) > 0
}

// portTwice reports whether one port would have two cables if d and e were one.
func portTwice(d, e *device) bool {
	for port, here := range e.heardAt {
		there, known := d.heardAt[port]
		if known && (here.Peer != there.Peer || !portname.Same(here.PeerPort, there.PeerPort)) {
			return true
		}
	}
	return false
}

// sameHearer reports whether one device hears both at once.
func sameHearer(d, e *device) bool {
	hearers := map[string]bool{}
	for _, place := range d.places() {
		hearers[place.Peer] = true
	}
	return slices.ContainsFunc(e.places(), func(place Place) bool { return hearers[place.Peer] })
}

// How closely a device's own table answers one that hears it.
const (
	unanswered = iota
	answersNode
	answersFromPort // It hears that node on the port that was heard.
	answersPort     // It hears the very port that heard it.
)

func (d *device) answers(heard *device) (best int) {
	for _, own := range d.own {
		replies := own.cabled.Cables()
		for _, a := range heard.accounts {
			for _, c := range a.cabled.Cables() {
				for _, reply := range replies {
					best = max(best, answer(c, reply))
				}
			}
		}
	}
	return best
}

func answer(heard, reply Cable) int {
	samePeer := reply.Peer == heard.Peer || isTelling(heard.PeerName) && names.Same(reply.PeerName, heard.PeerName)
	switch {
	case !samePeer:
		return unanswered
	case portname.Same(reply.PeerPort, heard.PeerPort):
		return answersPort
	case portname.Same(reply.Port, heard.Port):
		return answersFromPort
	}
	return answersNode
}

// hearsOn reports whether d's own table has a neighbour on a port under which another is heard.
func (d *device) hearsOn(heard *device) bool {
	for _, own := range d.own {
		for _, c := range own.cabled.Cables() {
			if _, has := heard.heardAt[c.Port]; has {
				return true
			}
		}
	}
	return false
}
