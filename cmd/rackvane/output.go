package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/rackvane/rackvane/internal/answer"
)

// A result is what a command found. Its JSON form is its own encoding.
type result interface {
	// tabulate writes the form that people read.
	tabulate(*page)
}

// A tabledResult is a value of another package, with the function that tabulates it.
type tabledResult struct {
	value any
	table func(*page)
}

func tabled[A any](value *A, tabulate func(*page, *A)) result {
	return tabledResult{value: value, table: func(p *page) { tabulate(p, value) }}
}

func (r tabledResult) tabulate(p *page) { r.table(p) }

func (r tabledResult) MarshalJSON() ([]byte, error) { return json.Marshal(r.value) }

// An output prints results in the form that -o chose, and is that flag's value.
type output struct {
	cmd     *cobra.Command
	format  outputFormat
	further []outputFormat
	last    []byte
}

type outputFormat string

const (
	tableFormat outputFormat = "table"
	jsonFormat  outputFormat = "json"
)

func (o *output) String() string { return string(o.format) }
func (*output) Type() string     { return "format" }

func (o *output) Set(given string) error {
	chosen := outputFormat(strings.ToLower(given))
	if chosen != tableFormat && chosen != jsonFormat && !slices.Contains(o.further, chosen) {
		return errors.New("use " + o.choices())
	}

	o.format = chosen
	return nil
}

func (o *output) choices() string {
	choices := "table"
	for _, format := range o.further {
		choices += ", " + string(format)
	}
	return choices + " or json"
}

// addOutput adds -o. Any further formats are the command's to print.
func addOutput(cmd *cobra.Command, further ...outputFormat) *output {
	o := &output{cmd: cmd, format: tableFormat, further: further}
	cmd.Flags().VarP(o, "output", "o", o.choices())
	return o
}

func (o *output) print(r result) error {
	if o.format == jsonFormat {
		return answer.WriteJSON(o.cmd.OutOrStdout(), r)
	}

	_, err := o.cmd.OutOrStdout().Write(tableOf(r))
	return err
}

// reprint prints one of a series of results. JSON is a line for each. A table is left
// out if it is as before, and on a terminal takes the place of the last.
func (o *output) reprint(r result) error {
	const clearScreen = "\x1b[H\x1b[2J"
	out := o.cmd.OutOrStdout()
	if o.format == jsonFormat {
		return json.NewEncoder(out).Encode(r)
	}

	table, separator := tableOf(r), ""
	switch {
	case bytes.Equal(table, o.last):
		return nil
	case isTerminal(out):
		separator = clearScreen
	case o.last != nil:
		separator = "\n"
	}

	o.last = table
	_, err := fmt.Fprintf(out, "%s%s", separator, table)
	return err
}

func tableOf(r result) []byte {
	var table bytes.Buffer
	p := page{columns: tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)}
	r.tabulate(&p)
	_ = p.columns.Flush() // A buffer takes every write.
	return table.Bytes()
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
