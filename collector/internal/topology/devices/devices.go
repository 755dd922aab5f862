// Package devices is the first step of identity: which reports are of one device.
//
// A chassis ID, or the MAC of a device's own port, joins accounts unless two signs
// speak against it. Accounts with different IDs need two signs for them, of which
// one is the name. No step depends on whether a report is stale, or on their order.
package devices

import (
	"slices"

	"github.com/rackvane/rackvane/internal/fabric/names"
)

// Identify returns, for each account, the ID of its node. With each account it
// must be given all those that it has sought; any others make no difference.
func Identify(accounts []*Account) []string {
	if unanimous(accounts) {
		return slices.Repeat([]string{accounts[0].ID()}, len(accounts))
	}
	if slices.ContainsFunc(accounts, isSwept) {
		return identifySwept(accounts)
	}

	var own, heard []*Account
	for _, a := range slices.SortedFunc(slices.Values(accounts), (*Account).compare) {
		if a.Own {
			own = append(own, a)
		} else {
			heard = append(heard, a)
		}
	}

	r := register{owners: directory{}, heard: directory{}}
	r.enterOwn(own)
	r.enterHeard(r.giveToOwners(heard))
	joinBySourcePort(r.devices)
	return giveIDs(joinNamesakes(r.devices), accounts)
}

// unanimous reports whether the accounts leave nothing to decide, as nearly all do.
func unanimous(accounts []*Account) bool {
	first, owners, oneAddress := accounts[0], 0, true
	for _, a := range accounts {
		if a.id != first.id || a.name != first.name {
			return false
		}
		if a.Own {
			owners++
		}
		oneAddress = oneAddress && a.Address == first.Address
	}
	return owners == 1 || owners == 0 && oneAddress
}

// A register holds the devices that have been found so far.
type register struct {
	devices []*device
	// Those that speak for themselves, and those that are only heard.
	owners, heard directory
}

// A directory finds devices by an ID or a MAC, with or without the stem of a name.
type directory map[entry][]*device

type entry struct {
	Key
	stem string
}

func (x directory) add(key Key, d *device) {
	entries := []entry{{Key: key}}
	for _, name := range d.names {
		entries = append(entries, entry{Key: key, stem: "." + names.Stem(name)})
	}

	for _, e := range entries {
		if known := x[e]; key.text != "" && (len(known) == 0 || known[len(known)-1] != d) {
			x[e] = append(known, d)
		}
	}
}

// crowd devices with one ID show that it is no sign at all.
const crowd = 8

// find returns the devices that have a key, first those that are called as like is.
func (x directory) find(key Key, like *device) []*device {
	found := x[entry{Key: key}]
	if len(found) > crowd && len(like.names) > 0 {
		found = x[entry{Key: key, stem: "." + names.Stem(like.names[0])}]
	}

	namesakes := slices.DeleteFunc(slices.Clone(found), func(d *device) bool { return !sameName(d, like) })
	return append(namesakes, slices.DeleteFunc(slices.Clone(found), func(d *device) bool { return sameName(d, like) })...)
}

// enterOwn makes a device of each target, or of the targets that are one device
// under two addresses or protocols.
func (r *register) enterOwn(accounts []*Account) {
	for _, a := range accounts {
		d, key := newDevice(a), Key{kind: byID, text: a.id}
		holders := r.owners.find(key, d)
		if i := slices.IndexFunc(holders, func(holder *device) bool { return !areClones(holder, d) }); i >= 0 {
			holders[i].take(d)
			d = holders[i]
		} else {
			r.devices = append(r.devices, d)
		}

		for _, id := range a.ids() {
			r.owners.add(Key{kind: byID, text: id}, d)
		}
		for _, mac := range a.MACs {
			r.owners.add(Key{kind: byOwnMAC, text: mac}, d)
		}
	}
}

// areClones reports whether two targets with one chassis ID are two machines. An
// agent may well name its machine and its ports otherwise than lldpd or a switch does,
// and a domain tells of only some ports.
func areClones(d, e *device) bool {
	a := e.own[0]
	if !slices.ContainsFunc(d.own, func(b *Account) bool { return a.Computes == b.Computes && !a.Borrowed && !b.Borrowed }) {
		return false
	}

	namedApart := len(d.names) > 0 && len(e.names) > 0 && !sameName(d, e)
	return otherMACs(d, e) && !a.Relayed || namedApart && (a.Computes || !sameMAC(d, e))
}

// giveToOwners gives what is heard to the targets of which it is, and returns the rest.
func (r *register) giveToOwners(accounts []*Account) (rest []*Account) {
	// Those that bear the target's name go first, since they may speak against the others.
	var doubtful []*Account
	given := map[*device][]*Account{}
	for _, a := range accounts {
		heard := newDevice(a)
		if owner := bestOf(r.ownersOf(heard), heard); owner != nil && !otherName(owner, heard) {
			given[owner] = append(given[owner], a)
		} else {
			doubtful = append(doubtful, a)
		}
	}
	for owner, accounts := range given {
		owner.add(accounts...)
	}

	// An ID and a name stand or fall together.
	for _, group := range runs(doubtful, func(a, b *Account) bool { return a.id == b.id && a.name == b.name }) {
		heard := newDevice(group...)
		if owner := bestOf(r.ownersOf(heard), heard); owner != nil && !disowns(owner, heard) {
			owner.add(group...)
		} else {
			rest = append(rest, group...)
		}
	}
	return rest
}

// ownersOf returns the targets that have the heard chassis ID or else, as a switch
// that sends one for each port, a port with that MAC.
func (r *register) ownersOf(heard *device) []*device {
	a := heard.accounts[0]
	for _, kind := range []keyKind{byID, byOwnMAC} {
		for _, id := range a.ids() {
			found := r.owners.find(Key{kind: kind, text: id}, heard)
			if found = slices.DeleteFunc(found, func(d *device) bool { return toldApart(d, heard) }); len(found) > 0 {
				return found
			}
		}
	}

	// A NIC's firmware, or a second daemon, has an ID of its own but speaks from the same port.
	for _, mac := range a.MACs {
		found := r.owners.find(Key{kind: byOwnMAC, text: mac}, heard)
		if found = slices.DeleteFunc(found, func(d *device) bool { return otherName(d, heard) }); len(found) > 0 {
			return found
		}
	}
	return nil
}

// bestOf returns the one of several targets that fits what is heard best, or nil.
func bestOf(owners []*device, heard *device) *device {
	for _, fit := range []func(*device) int{
		func(d *device) int { return count(sameName(d, heard)) },
		func(d *device) int { return count(!otherMACs(d, heard)) },
		func(d *device) int { return d.answers(heard) },
		func(d *device) int { return count(sameAddress(d, heard)) },
	} {
		if len(owners) < 2 {
			break
		}
		best := fit(slices.MaxFunc(owners, func(a, b *device) int { return fit(a) - fit(b) }))
		owners = slices.DeleteFunc(owners, func(d *device) bool { return fit(d) < best })
	}

	if len(owners) != 1 {
		return nil
	}
	return owners[0]
}

func count(sign bool) int {
	if sign {
		return 1
	}
	return 0
}

// disowns reports whether what is heard under a target's ID is a stranger. Another
// name alone is only one that lags.
func disowns(owner, heard *device) bool {
	borrowed := slices.ContainsFunc(owner.own, func(a *Account) bool { return a.Borrowed })
	if borrowed || !otherName(owner, heard) {
		return false
	}

	switch answer := owner.answers(heard); {
	case portTwice(owner, heard), sameHearer(owner, heard) && (answer != answersPort || otherAddress(owner, heard)):
		return true
	case answer >= answersFromPort:
		return false
	}
	return !IsMAC(heard.accounts[0].id) || owner.hearsOn(heard) || otherMACs(owner, heard) || otherAddress(owner, heard)
}

// enterHeard makes a device of each ID that no target has, or several if strangers share it.
func (r *register) enterHeard(accounts []*Account) {
	alike := func(a, b *Account) bool { return a.id == b.id && a.name == b.name && a.Address == b.Address }
	for _, group := range runs(accounts, alike) {
		d, key := newDevice(group...), Key{kind: byID, text: group[0].id}
		holders := r.heard.find(key, d)
		if i := slices.IndexFunc(holders, func(holder *device) bool { return !areStrangers(holder, d) }); i >= 0 {
			holders[i].take(d)
			continue
		}

		r.devices = append(r.devices, d)
		r.heard.add(key, d)
	}
}

// areStrangers reports whether two that are heard under one ID are two devices.
func areStrangers(d, e *device) bool {
	if sameAddress(d, e) {
		return false
	}
	if !otherName(d, e) {
		return otherAddress(d, e) && portTwice(d, e)
	}

	id := d.accounts[0].id
	return !IsMAC(id) || otherAddress(d, e) || portTwice(d, e) || sameHearer(d, e) || otherDescription(d, e) ||
		otherMACs(d, e) && !d.macs[id] && !e.macs[id]
}

// runs divides accounts into the stretches in which they are alike.
func runs(accounts []*Account, alike func(a, b *Account) bool) (all [][]*Account) {
	for len(accounts) > 0 {
		end := 1
		for end < len(accounts) && alike(accounts[0], accounts[end]) {
			end++
		}
		all, accounts = append(all, accounts[:end]), accounts[end:]
	}
	return all
}
