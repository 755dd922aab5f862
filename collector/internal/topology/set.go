package topology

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
