// Package names is the one rule for what the name of a node means.
//
// A node answers to its ID, and a MAC address to any usual spelling of it. It
// answers to its name in any letter case, and with more or less of a DNS domain:
// gpu01, GPU01 and gpu01.example.net are one name, and gpu01.example.org another.
package names

import (
	"iter"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/internal/domain/lldpid"
)

// Fold returns the spelling that a name shares with those that differ from it
// only in letter case, in surrounding space or in a final dot.
func Fold(name string) string {
	return strings.TrimSuffix(strings.ToLower(strings.TrimSpace(name)), ".")
}

// Same reports whether two names may be those of one node. No name is the same
// as an empty one.
func Same(a, b string) bool {
	short, long := Fold(a), Fold(b)
	if len(short) > len(long) {
		short, long = long, short
	}

	rest, isPrefix := strings.CutPrefix(long, short)
	return short != "" && isPrefix && (rest == "" || isDomain(rest))
}

// Stem returns a key that all names have in common that are the Same.
func Stem(name string) string {
	stem, _, _ := strings.Cut(Fold(name), ".")
	return stem
}

// Keys returns those of a name. It fits only a node whose own name has one of them too, or whose ID folds to one.
func Keys(name string) []string {
	keys := slices.Compact([]string{Fold(name), Stem(name)})
	if mac, isMAC := lldpid.MAC(strings.TrimSpace(name)); isMAC && mac != keys[0] {
		keys = append(keys, mac)
	}
	return keys
}

// Short returns a name without its DNS domain.
func Short(name string) string {
	name = strings.TrimSuffix(name, ".")
	for shorter := range Shortenings(name) {
		name = shorter
	}
	return name
}

// Shortenings yields a name with ever less of its DNS domain.
func Shortenings(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for dot := strings.LastIndexByte(name, '.'); dot > 0; dot = strings.LastIndexByte(name[:dot], '.') {
			if !isDomain(name[dot:]) || !yield(name[:dot]) {
				return
			}
		}
	}
}

// isDomain tells ".example.net" from the rest of "leaf1.2", of "192.0.2.1" or of
// "St. Louis", and from one that a port or the rest of a list follows. No top-level
// domain starts with a digit.
func isDomain(suffix string) bool {
	if !strings.HasPrefix(suffix, ".") || strings.ContainsAny(suffix, " ,:[]") {
		return false
	}

	top := suffix[strings.LastIndexByte(suffix, '.')+1:]
	return top != "" && (top[0] < '0' || top[0] > '9')
}
