package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/rackvane/rackvane/internal/text"
)

// A result is what a command found. Its JSON form is its own encoding.
type result interface {
	// tabulate writes the form that people read.
	tabulate(*page)
}

// An output prints results in the form that -o chose.
type output struct {
	cmd    *cobra.Command
	format outputFormat
	last   []byte
}

type outputFormat string

func (f *outputFormat) String() string { return string(*f) }
func (*outputFormat) Type() string     { return "format" }

func (f *outputFormat) Set(given string) error {
	if given = strings.ToLower(given); given != "table" && given != "json" {
		return errors.New("use table or json")
	}
	*f = outputFormat(given)
	return nil
}

func addOutput(cmd *cobra.Command) *output {
	o := &output{cmd: cmd, format: "table"}
	cmd.Flags().VarP(&o.format, "output", "o", "table or json")
	return o
}

func (o *output) render(r result, indent string) ([]byte, error) {
	var rendered bytes.Buffer
	if o.format == "json" {
		encoder := json.NewEncoder(&rendered)
		encoder.SetIndent("", indent)
		err := encoder.Encode(r)
		return rendered.Bytes(), err
	}
	p := page{tabwriter.NewWriter(&rendered, 0, 0, 2, ' ', 0)}
	r.tabulate(&p)
	err := p.columns.Flush()
	return rendered.Bytes(), err
}

func (o *output) print(r result) error {
	rendered, err := o.render(r, "  ")
	if err == nil {
		_, err = o.cmd.OutOrStdout().Write(rendered)
	}
	return err
}

// reprint prints a result unless it is as before. A table takes the place of
// the last on a terminal; JSON is a line for each result.
func (o *output) reprint(r result) error {
	const clearScreen = "\x1b[H\x1b[2J"
	rendered, err := o.render(r, "")
	if err != nil || bytes.Equal(rendered, o.last) {
		return err
	}
	out, separator := o.cmd.OutOrStdout(), ""
	if o.format == "table" && isTerminal(out) {
		separator = clearScreen
	} else if o.format == "table" && o.last != nil {
		separator = "\n"
	}
	o.last = rendered
	_, err = fmt.Fprintf(out, "%s%s", separator, rendered)
	return err
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// A page is tables and lines of text, none of which can steer a terminal.
type page struct{ columns *tabwriter.Writer }

// row adds a row to the current table. An empty cell shows as a dash.
func (p *page) row(cells ...any) {
	shown := make([]string, len(cells))
	for i, cell := range cells {
		if shown[i] = text.Clean(fmt.Sprint(cell)); shown[i] == "" {
			shown[i] = "-"
		}
	}
	fmt.Fprintln(p.columns, strings.Join(shown, "\t"))
}

// linef adds a line of text, which ends the current table.
func (p *page) linef(format string, args ...any) {
	fmt.Fprintln(p.columns, text.Clean(fmt.Sprintf(format, args...)))
}

// units shows hundredths as whole CPUs or devices: 450 is 4.5.
func units[N uint32 | uint64](hundredths N) string {
	return strconv.FormatFloat(float64(hundredths)/100, 'f', -1, 64)
}

// counted returns a number with its noun: "1 link", "2 links".
func counted[N int | uint32 | uint64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
