// Package sorting has the comparisons that package cmp lacks.
package sorting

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
