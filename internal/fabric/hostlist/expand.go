// Package hostlist reads and writes Slurm's lists of hosts, such as gpu[01-16,20],login1.
package hostlist

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// MaxNames is the most that a list may stand for.
	MaxNames = 100_000
	// maxNameBytes is the limit of DNS, and of LLDP's system name.
	maxNameBytes = 255
)

var (
	errEmpty    = errors.New("it names no host")
	errBrackets = errors.New("its brackets do not pair up")
	errTooMany  = fmt.Errorf("it names more than %d hosts", MaxNames)
	errTooLong  = fmt.Errorf("a name is over %d bytes long", maxNameBytes)
)

// An Error is a list that cannot be expanded.
type Error struct {
	List  string
	Cause error
}

func (e *Error) Error() string {
	return fmt.Sprintf("host list %.80q: %v; write it as in gpu[01-16,20],login1", e.List, e.Cause)
}

// Expand returns the names in a list, in its order and with its repeats. Commas or
// white space part them, and a name may hold several ranges. Its error is an *Error.
func Expand(list string) ([]string, error) {
	var names []string
	for _, pattern := range split(list) {
		more, err := expand(pattern, MaxNames-len(names))
		if err != nil {
			return nil, &Error{List: list, Cause: err}
		}
		names = append(names, more...)
	}

	if len(names) == 0 {
		return nil, &Error{List: list, Cause: errEmpty}
	}
	return names, nil
}

// split cuts a list at the separators that lie outside brackets.
func split(list string) []string {
	var patterns []string
	start, inBrackets := 0, false
	for i, r := range list {
		switch {
		case r == '[' || r == ']':
			inBrackets = r == '['
		case !inBrackets && (r == ',' || unicode.IsSpace(r)):
			patterns = append(patterns, list[start:i])
			start = i + utf8.RuneLen(r)
		}
	}

	patterns = append(patterns, list[start:])
	return slices.DeleteFunc(patterns, func(pattern string) bool { return pattern == "" })
}

// expand returns the names of one pattern, such as rack[1-2]n[01-04], if they fit in room.
func expand(pattern string, room int) ([]string, error) {
	names := []string{""}
	for pattern != "" {
		endings, rest, err := nextPart(pattern, room/len(names))
		if err != nil {
			return nil, err
		}
		pattern = rest

		longer := make([]string, 0, len(names)*len(endings))
		for _, name := range names {
			for _, ending := range endings {
				if len(name)+len(ending) > maxNameBytes {
					return nil, errTooLong
				}
				longer = append(longer, name+ending)
			}
		}
		names = longer
	}
	return names, nil
}

// nextPart returns the spellings of a pattern's leading text or pair of brackets.
func nextPart(pattern string, room int) (spellings []string, rest string, err error) {
	if room == 0 {
		return nil, "", errTooMany
	}

	bracket := strings.IndexAny(pattern, "[]")
	switch {
	case bracket < 0:
		return []string{pattern}, "", nil
	case bracket > 0:
		return []string{pattern[:bracket]}, pattern[bracket:], nil
	}

	ranges, rest, closed := strings.Cut(pattern[1:], "]")
	if pattern[0] == ']' || !closed {
		return nil, "", errBrackets
	}
	spellings, err = numbers(ranges, room)
	return spellings, rest, err
}

// numbers spells out ranges such as 01-03,7. Each is as wide as its first number.
func numbers(ranges string, room int) ([]string, error) {
	var spellings []string
	for span := range strings.SplitSeq(ranges, ",") {
		from, to, isRange := strings.Cut(span, "-")
		if !isRange {
			to = from
		}
		from, to = strings.TrimSpace(from), strings.TrimSpace(to)

		first, errFirst := strconv.ParseUint(from, 10, 63)
		last, errLast := strconv.ParseUint(to, 10, 63)
		switch {
		case errFirst != nil || errLast != nil || first > last:
			return nil, fmt.Errorf("%.40q is no number, nor a rising range of them", span)
		case len(from) > maxNameBytes:
			return nil, errTooLong
		case last-first >= uint64(room-len(spellings)):
			return nil, errTooMany
		}

		for n := first; n <= last; n++ {
			spellings = append(spellings, fmt.Sprintf("%0*d", len(from), n))
		}
	}
	return spellings, nil
}
