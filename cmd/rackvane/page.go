package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/text"
)

// A page is tables and lines of text, none of which can steer a terminal.
type page struct{ columns *tabwriter.Writer }

// row adds a row to the current table. An empty cell shows as a dash.
func (p *page) row(cells ...any) {
	shown := make([]string, len(cells))
	for i, cell := range cells {
		shown[i] = cmp.Or(text.Clean(fmt.Sprint(cell)), "-")
	}
	fmt.Fprintln(p.columns, strings.Join(shown, "\t"))
}

// linef adds a line of text, which ends the current table.
func (p *page) linef(format string, args ...any) {
	fmt.Fprintln(p.columns, text.Clean(fmt.Sprintf(format, args...)))
}

// section starts a further table of so many rows, unless that is none.
func (p *page) section(rows int, headings ...any) {
	if rows > 0 {
		p.linef("")
		p.row(headings...)
	}
}

func noteIf(applies bool, note string) string {
	if applies {
		return note
	}
	return ""
}

func joinNotes(notes ...string) string {
	return strings.Join(slices.DeleteFunc(notes, func(note string) bool { return note == "" }), "; ")
}

// unlessZero leaves the cell of a number empty if it is zero.
func unlessZero[N int | uint32](n N) string { return noteIf(n != 0, fmt.Sprint(n)) }

// units shows hundredths as whole CPUs or devices: 450 is 4.5.
func units[N uint32 | uint64](hundredths N) string {
	return strconv.FormatFloat(float64(hundredths)/100, 'f', -1, 64)
}

var capacityHeadings = []any{"STATE", "CPU FREE", "GPU FREE", "ACCEL FREE"}

// capacityCells returns a cell for each of capacityHeadings.
func capacityCells(c *api.Capacity) []any {
	if c == nil {
		return []any{"", "", "", ""}
	}

	free := func(a api.Amount) string { return noteIf(a.Max > 0, units(a.Remaining)+"/"+units(a.Max)) }
	return []any{c.State, free(c.General), free(c.Graphics), free(c.Dedicated)}
}
