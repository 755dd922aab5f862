package infiniband

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/internal/text/pattern"
)

var (
	// What the tools print on standard error. Any other text there is ssh's, sudo's or a login script's.
	warning = pattern.New(`(?i)^ib(warn|panic)\b|\biberror\b|\w\.c:\d+;|bad status|timed? ?out|\bmad_rpc|` +
		`(query|discover\w*|DR path).*failed|failed.*DR path`)
	processID    = pattern.New(`\[\d+\] `)
	directedPath = pattern.New(`dlid \d+; 0((,\d+)+)`)
)

func isWarning(line string) bool { return warning.MatchString(line) }

// complaints are the reasons to doubt a sweep. Their number has no limit, so few are kept.
type complaints struct {
	count int
	first string
	// path has the ports that lead from the sweep's origin to the first thing that did not answer.
	path string
}

func (c *complaints) add(complaint string) {
	if c.count++; c.first == "" {
		c.first = complaint
	}
}

// addWarning takes one of the tools' own, less what differs from run to run.
func (c *complaints) addWarning(line string) {
	if parts := directedPath.FindStringSubmatch(line); parts != nil && c.count == 0 {
		c.path = parts[1][1:]
	}
	c.add(processID.ReplaceAllString(line, ""))
}

// reason says why a sweep is partial, and what it lacks.
func (s *sweep) reason(label func(end) string) string {
	reason := s.complaints.first
	if e, found := s.follow(s.complaints.path); found {
		reason = fmt.Sprintf("no answer beyond port %d of %s", e.number, label(e))
	}
	if more := s.complaints.count - 1; more > 0 {
		reason += ", and " + text.Counted(more, "more complaint")
	}

	var kept int
	var switches []string
	for _, c := range s.cables {
		if !c.kept {
			continue
		}

		kept++
		for _, e := range c.ends {
			if e.forwards && s.chips[e.guid] == nil {
				switches = append(switches, label(e))
			}
		}
	}

	slices.SortFunc(switches, text.CompareNatural)
	switch switches = slices.Compact(switches); {
	case len(switches) > 1:
		return fmt.Sprintf("it lacks %s and %d more of the switches: %s", switches[0], len(switches)-1, reason)
	case len(switches) == 1:
		return fmt.Sprintf("it lacks the switch %s: %s", switches[0], reason)
	case kept > 0:
		return fmt.Sprintf("it lacks %s: %s", text.Counted(kept, "cable"), reason)
	}
	return reason
}

// follow returns the last port of a directed path.
func (s *sweep) follow(path string) (last end, found bool) {
	next := s.chips[s.origin]
	for hop := range strings.SplitSeq(path, ",") {
		number, err := strconv.ParseUint(hop, 10, 8)
		if err != nil || next == nil {
			return end{}, false
		}

		last, next = end{chip: next, number: uint8(number)}, nil
		if c := s.at[last.socket()]; c != nil {
			_, far := c.from(last.socket())
			next = far.chip
		}
	}
	return last, true
}
