// Package tally has the counting that package slices lacks.
package tally

// Of returns how many of the things fit.
func Of[T any](things []T, fits func(T) bool) (count int) {
	for _, thing := range things {
		if fits(thing) {
			count++
		}
	}
	return count
}
