// Package portname is the one rule for what the name of a port means.
//
// It knows only text. Which of a device's ports a spelling names is for that
// device's own list to say.
package portname

import (
	"strings"
	"unicode"

	"github.com/rackvane/rackvane/internal/domain/lldpid"
	"github.com/rackvane/rackvane/internal/text/pattern"
)

// Fold returns the spelling that a name shares with those that differ from it only
// in letter case or in spaces, and a MAC address with its other spellings.
func Fold(name string) string {
	const bareMAC = 12 // As many digits may well be a number.
	if len(name) > bareMAC {
		if mac, isMAC := lldpid.MAC(name); isMAC {
			return mac
		}
	}

	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// Split divides a name such as "Gi1/0/2" or "ge-1/0/2" into its word and its
// position, "1/0/2". Names that are the Same have one position.
func Split(name string) (word, position string) {
	name, _, _ = strings.Cut(name, " : ") // What follows is the medium.
	name = Fold(name)

	i := max(strings.IndexAny(name, digits), 0)
	return strings.TrimRight(name[:i], "-"), name[i:]
}

const digits = "0123456789"

// Same reports whether two names are equal, or one is short for the other, as
// Te1/1 and 1/1 are for TenGigabitEthernet1/1. No name is the same as an empty one.
func Same(a, b string) bool {
	if a == b {
		return a != ""
	}

	short, position := Split(a)
	long, other := Split(b)
	if len(short) > len(long) {
		short, long = long, short
	}

	switch {
	case position != other || position == "":
		return false
	case short == "":
		return long == "" || strings.Contains(position, "/") // A bare number could be anything.
	}
	return abbreviates(short, long)
}

// Alike reports whether two names are of one series, as Gi1/1 and GigabitEthernet2/7 are.
// Two such that are not the Same are two ports; of any others, one may be an alias.
func Alike(a, b string) bool {
	word, position := Split(a)
	otherWord, other := Split(b)
	return strings.Count(position, "/") == strings.Count(other, "/") && Same(word+"0/0", otherWord+"0/0")
}

// abbreviates reports whether short is long's first letter and some of its others.
func abbreviates(short, long string) bool {
	if short[0] != long[0] {
		return false
	}

	for _, letter := range short {
		var found bool
		if _, long, found = strings.Cut(long, string(letter)); !found {
			return false
		}
	}
	return true
}

var (
	unit = pattern.New(`^(\pL[^.]*\d)(\.\d+)+$`)
	path = pattern.New(`^\pL.*/(\pL{2}[^/]*)$`)
)

// Parent returns the port on which a unit or a VLAN device lies, as far as its name
// tells: eth0 for eth0.100. Otherwise it returns "". A few switches name the lanes
// of a split port alike, so this is no proof that two names are one port.
func Parent(name string) string {
	if !strings.Contains(name, ".") {
		return ""
	}

	parts := unit.FindStringSubmatch(name)
	if parts == nil || strings.HasPrefix(Fold(name), "port") && !IsVirtual(name) { // port1.0.2 is a position.
		return ""
	}
	return parts[1]
}

// Physical returns a name without what surely is no part of the port's own: the
// bridge and the bond in bridge1/bond1/ether6, and the unit in ge-0/0/1.0.
func Physical(name string) string {
	if strings.Contains(name, "/") {
		if parts := path.FindStringSubmatch(name); parts != nil {
			name = parts[1]
		}
	}

	if parent := Parent(name); parent+".0" == name {
		return parent
	}
	return name
}
