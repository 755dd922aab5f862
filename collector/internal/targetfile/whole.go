package targetfile

import (
	"fmt"
	"slices"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/internal/wire/targettable"
)

// checkWhole refuses a table that looks like only the start of one, if to put it in the
// place of the last would cost a target.
func checkWhole(last, next *targettable.Table) error {
	if next.Marked {
		return nil
	}

	now := map[string]rackvane.Target{}
	for _, row := range next.Rows {
		now[row.Address] = row.Target
	}

	// Lines are counted, and not targets, since one edit of a host list may drop many.
	lines, kept, harmed := []int{}, map[int]bool{}, 0
	for _, row := range last.Rows {
		target, stays := now[row.Address]
		lines, kept[row.Line] = append(lines, row.Line), kept[row.Line] || stays
		if target != row.Target {
			harmed++
		}
	}
	lines = slices.Compact(lines)
	if harmed == 0 {
		return nil
	}

	lost := len(lines) - countLines(next)
	lacksEnd := lost >= 2 && !kept[lines[len(lines)-1]] && !kept[lines[len(lines)-2]]

	var sign string
	switch {
	case last.Marked:
		sign = "has lost its last line"
	case len(next.Rows) == 0:
		sign = "has no rows"
	case !next.Terminated && !endsInARowOf(last, next):
		sign = "ends in the middle of a line"
	case lacksEnd:
		sign = "has lost its last rows"
	case lost >= 2 && lost > len(lines)/2:
		sign = "has lost most of its rows"
	default:
		return nil
	}
	return fmt.Errorf("it %s, as if half written, and would drop or change %s; if it is whole, end it with the line %q",
		sign, text.Counted(harmed, "target"), targettable.EndMark)
}

func countLines(table *targettable.Table) (n int) {
	for i, row := range table.Rows {
		if i == 0 || row.Line != table.Rows[i-1].Line {
			n++
		}
	}
	return n
}

func endsInARowOf(last, next *targettable.Table) bool {
	end := next.Rows[len(next.Rows)-1].Target
	return slices.ContainsFunc(last.Rows, func(row targettable.Row) bool { return row.Target == end })
}
