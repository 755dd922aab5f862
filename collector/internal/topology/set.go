package topology

import "slices"

// A set is ready for use when nil.
type set[T comparable] map[T]struct{}

func (s *set[T]) add(member T) {
	if *s == nil {
		*s = set[T]{}
	}
	(*s)[member] = struct{}{}
}

func (s set[T]) has(member T) bool {
	_, has := s[member]
	return has
}

// take empties the set and returns what it held.
func (s *set[T]) take() set[T] {
	held := *s
	*s = nil
	return held
}

// An index files values under keys, of which each has few.
type index[K, V comparable] map[K][]V

func (x index[K, V]) add(key K, value V) { x[key] = append(x[key], value) }

func (x index[K, V]) remove(key K, value V) {
	if rest := without(x[key], value); len(rest) > 0 {
		x[key] = rest
	} else {
		delete(x, key)
	}
}

// without takes a value out of a list whose order does not matter.
func without[T comparable](all []T, value T) []T {
	i, last := slices.Index(all, value), len(all)-1
	if i < 0 {
		return all
	}

	all[i] = all[last]
	return slices.Delete(all, last, last+1)
}
