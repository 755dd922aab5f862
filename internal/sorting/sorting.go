// Package sorting has what packages cmp and slices lack.
package sorting

import (
	"cmp"
	"slices"
)

// Distinct sorts a slice in place, and returns it with each value once.
func Distinct[T cmp.Ordered](all []T) []T {
	slices.Sort(all)
	return slices.Compact(all)
}

// FalseFirst compares two flags as cmp.Compare does numbers.
func FalseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}
