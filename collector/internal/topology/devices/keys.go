package devices

import (
	"github.com/rackvane/rackvane/internal/fabric/names"
)

// A Key is a sign by which accounts find each other, so that a change need only
// be held against the few on which it bears.
type Key struct {
	kind keyKind
	text string
}

type keyKind uint8

const (
	byID keyKind = iota // A chassis ID, or the MAC of a port that is heard.
	byOwnMAC
	byGUID
	byName
	byShortName // A name with less of its domain.
)

type keys []Key

func (all *keys) add(kind keyKind, texts ...string) {
	for _, text := range texts {
		if text != "" {
			*all = append(*all, Key{kind: kind, text: text})
		}
	}
}

// addNames adds the account's telling names as one kind, and their shortenings as another.
func (all *keys) addNames(a *Account, whole, shortened keyKind) {
	for _, name := range [...]string{a.name, names.Fold(a.OtherName)} {
		if !isTelling(name) {
			continue
		}

		all.add(whole, name)
		for shorter := range names.Shortenings(name) {
			all.add(shortened, shorter)
		}
	}
}

// AppendKeys appends those under which the account is to be found.
func (a *Account) AppendKeys(to []Key) []Key {
	all := keys(to)
	all.add(byID, a.id)
	all.add(byID, a.otherIDs...)
	all.add(byGUID, a.GUIDs...)
	all.addNames(a, byName, byShortName)

	if a.Own {
		all.add(byOwnMAC, a.MACs...)
	} else {
		all.add(byID, a.MACs...)
	}
	return all
}

// AppendSought appends the keys of the accounts that bear on this one. Targets that
// only share a port's MAC do not bear on each other: every server of a make may have it.
func (a *Account) AppendSought(to []Key) []Key {
	all := keys(to)
	all.add(byID, a.id)
	all.add(byID, a.otherIDs...)
	all.add(byID, a.MACs...)
	all.add(byGUID, a.GUIDs...)
	all.addNames(a, byName, byName)
	for _, name := range [...]string{a.name, names.Fold(a.OtherName)} {
		if isTelling(name) {
			all.add(byShortName, name)
		}
	}

	if !a.Own {
		all.add(byOwnMAC, a.id)
		all.add(byOwnMAC, a.otherIDs...)
		all.add(byOwnMAC, a.MACs...)
	}
	return all
}
