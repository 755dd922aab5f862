// Package cabling reads cabling plans, in the DOT form of Cumulus PTM or as tables,
// and holds them against a fabric.
package cabling

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/rackvane/rackvane/internal/fabric/names"
	"github.com/rackvane/rackvane/internal/text/pattern"
	"github.com/rackvane/rackvane/internal/text/sheet"
)

const (
	// MaxPlanBytes is the size of the largest plan that Read takes.
	MaxPlanBytes = 32 << 20
	maxCables    = 1_000_000

	example = `"leaf1":"swp1" -- "gpu01":"eth0"`
)

// ErrTooLarge is matched by the error for a plan that must be checked in parts.
var ErrTooLarge = errors.New("split it")

var errTooManyCables = fmt.Errorf("it has over %d cables; %w", maxCables, ErrTooLarge)

// An End is a port of a node.
type End struct {
	Node string `json:"node"`
	Port string `json:"port"`
}

func (e End) String() string { return e.Node + ":" + e.Port }

// A Cable joins two ends, in no particular direction.
type Cable struct {
	A End `json:"a"`
	B End `json:"b"`

	// In a plan, line is where the cable is listed, and shared is true if its ports may have
	// others, as where hosts sit behind a switch that sends no LLDP.
	line   int
	shared bool
}

func (c Cable) String() string { return c.A.String() + " -- " + c.B.String() }

// startsGraph finds the line that opens a plan in DOT.
var startsGraph = pattern.New(`(?im)(^|\*/)\s*(strict\s+)?(di)?graph\b[^,;|{\n]*(\{|$)`)

// Read returns the cables of a plan in DOT or CSV.
func Read(r io.Reader) ([]Cable, error) {
	// An invalid byte is kept until the form is known, since it may be a workbook's.
	typed, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), MaxPlanBytes+1))
	if err != nil {
		return nil, err
	} else if len(typed) > MaxPlanBytes {
		return nil, fmt.Errorf("it is over %d MiB; %w", MaxPlanBytes>>20, ErrTooLarge)
	}

	cables, err := readEitherForm(lineEnds.Replace(string(typed)))
	if err != nil {
		return nil, err
	}
	if len(cables) == 0 {
		return nil, errors.New("it lists no cable; write each as " + example + " inside graph G { }, or as a row under " + exampleHeader)
	}

	if err := checkPorts(cables, End.folded); err != nil {
		return nil, err
	}
	return cables, nil
}

func readEitherForm(typed string) ([]Cable, error) {
	hasBrace := strings.Contains(typed, "{")
	if hasBrace && startsGraph.MatchString(typed[:min(len(typed), sheet.MaxLine)]) {
		return readDOT(typed)
	}

	cables, err := readCSV(typed)
	switch {
	case !errors.Is(err, sheet.ErrNoHeader):
		return cables, err
	case hasBrace || strings.Contains(typed, " -- ") || strings.TrimSpace(typed) == "":
		return readDOT(typed)
	}
	return nil, errors.New("line 1 starts neither DOT nor a table of cables; write graph G { " + example + " }, or the header " + exampleHeader)
}

// folded is the same for ends that differ only in letter case.
func (e End) folded() End { return End{Node: names.Fold(e.Node), Port: strings.ToLower(e.Port)} }

// checkPorts refuses a plan that puts two cables in one port, unless both are marked as
// shared. A cable may be listed twice. portOf is the same for all spellings of a port.
func checkPorts[P comparable](cables []Cable, portOf func(End) P) error {
	type use struct {
		cable *Cable
		far   P
	}
	uses := make(map[P]use, 2*len(cables))

	for i := range cables {
		c := &cables[i]
		ends, ports := [2]End{c.A, c.B}, [2]P{portOf(c.A), portOf(c.B)}
		if ports[0] == ports[1] && !c.shared {
			return fmt.Errorf("line %d cables %.80s to itself; give the other end", c.line, c.B)
		}

		for side, port := range ports {
			earlier, used := uses[port]
			switch far := ports[1-side]; {
			case !used:
				uses[port] = use{cable: c, far: far}
			case earlier.far != far && (!earlier.cable.shared || !c.shared):
				return fmt.Errorf("line %d uses %.80s, as line %d does; a port takes one cable", c.line, ends[side], earlier.cable.line)
			}
		}
	}
	return nil
}

// Write returns cables as a plan in DOT.
func Write(cables []Cable) []byte {
	uses := make(map[End]int, 2*len(cables))
	for _, c := range cables {
		uses[c.A.folded()]++
		uses[c.B.folded()]++
	}

	plan := []byte("graph G {\n")
	for _, c := range cables {
		plan = fmt.Appendf(plan, "\t\"%s\":\"%s\" -- \"%s\":\"%s\"",
			escape.Replace(c.A.Node), escape.Replace(c.A.Port), escape.Replace(c.B.Node), escape.Replace(c.B.Port))
		if uses[c.A.folded()] > 1 || uses[c.B.folded()] > 1 {
			plan = append(plan, " [shared=true]"...)
		}
		plan = append(plan, ";\n"...)
	}
	return append(plan, "}\n"...)
}
