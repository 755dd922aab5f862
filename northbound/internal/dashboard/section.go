package dashboard

import (
	"slices"
	"strings"
	"time"

	"github.com/rackvane/rackvane/internal/fabric/drawing"
)

// The most rows of a section in the main area, and in the side panel.
const (
	maxRows   = 300
	longList  = 130
	shortList = 12
)

// The style classes of cells.
const (
	good     = "badge good"
	bad      = "badge bad"
	doubtful = "badge doubtful"
	neutral  = "badge"
	quiet    = "quiet"
	current  = "current"
)

// A section is a titled table, or list of findings. The page leaves out one that is nil.
type section struct {
	Title string
	// Empty is shown in place of no rows, and Note below any.
	Empty, Note string
	Head        []string
	Rows        [][]cell
	Findings    []finding
	// Menus stand above the rows, and Links below.
	Menus []menu
	Links []cell

	limit, more int
}

// A menu is a choice between views.
type menu struct {
	Label   string
	Choices []cell
}

// A cell is text, perhaps with a link, and with whatever else is set.
type cell struct {
	Text, Href, Class, Tip string
	// Below is a second, quieter line.
	Below string
	Time  time.Time
	Meter *meter
	Chips []cell
}

type meter struct{ Value, Max uint64 }

func plain(s string) cell { return cell{Text: s} }

// moment is empty for an absent leaf.
func moment(unix uint32) cell {
	if unix == 0 {
		return cell{}
	}
	return timeCell(time.Unix(int64(unix), 0))
}

func timeCell(at time.Time) cell { return cell{Time: at.UTC(), Class: "quiet when"} }

func (c cell) above(below string) cell {
	c.Below = below
	return c
}

// add appends a row, or counts it if the section is full.
func (s *section) add(cells ...cell) {
	if len(s.Rows) >= s.limit {
		s.more++
		return
	}
	s.Rows = append(s.Rows, cells)
}

// More says how many rows were left out, if any were.
func (s *section) More() string { return when(s.more > 0, "and "+drawing.Number(s.more)+" more") }

// unlessEmpty returns nil for a section that has nothing to say.
func (s *section) unlessEmpty() *section {
	if len(s.Rows)+len(s.Findings) == 0 && s.Note == "" {
		return nil
	}
	return s
}

func when(applies bool, s string) string {
	if applies {
		return s
	}
	return ""
}

// join lists the parts that are not empty.
func join(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " · ")
}
