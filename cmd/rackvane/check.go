package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

func init() {
	register("", func() *cobra.Command { return asPlugin(group("check", "Check the fabric, as a Nagios plug-in does")) })
	register("check", checkCablingCommand, checkHealthCommand)
}

func asPlugin(cmd *cobra.Command) *cobra.Command {
	cmd.Annotations = map[string]string{nagiosPlugin: "true"}
	return cmd
}

// orUnknown repeats a check's failure on standard output, which is all that
// Nagios shows. A person at a terminal sees the error itself.
func orUnknown(service string, out *output, check func(*cobra.Command, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		err := check(cmd, args)
		if err != nil && !errors.As(err, new(exitStatus)) && out.format == "table" && !isTerminal(cmd.OutOrStdout()) {
			fmt.Fprintf(cmd.OutOrStdout(), "%s UNKNOWN - %s\n", service, withoutBars(oneLine(err)))
		}
		return err
	}
}

// withoutBars keeps text from starting performance data, as a bar in any line does.
func withoutBars(line string) string { return strings.ReplaceAll(line, "|", "¦") }

// A grade is a Nagios plug-in's exit status.
type grade int

const (
	fine grade = iota
	warning
	critical
)

func (g grade) String() string { return [...]string{"OK", "WARNING", "CRITICAL"}[g] }

// A checkView is a check's outcome. Its table is in the form that Nagios reads.
type checkView[F any] struct {
	Status   string         `json:"status"`
	Counts   map[string]int `json:"counts"`
	Findings []F            `json:"findings"`

	service, summary string
	grade            grade
	performance      []string
	details          []string
}

func newCheck[F any](service, summary string) *checkView[F] {
	return &checkView[F]{Status: "ok", Counts: map[string]int{}, Findings: []F{}, service: service, summary: summary}
}

// count adds a figure, of which any but zero earns the given grade.
func (v *checkView[F]) count(label string, n int, earns grade) {
	v.Counts[label] = n
	v.performance = append(v.performance, fmt.Sprintf("%s=%d;%s;%s;0", label, n, noteIf(earns == warning, "0"), noteIf(earns == critical, "0")))
	if n > 0 && earns != fine {
		v.summary += fmt.Sprintf(", %d %s", n, label)
		v.grade = max(v.grade, earns)
		v.Status = strings.ToLower(v.grade.String())
	}
}

func (v *checkView[F]) find(finding F, detail string) {
	v.Findings, v.details = append(v.Findings, finding), append(v.details, withoutBars(detail))
}

func (v *checkView[F]) tabulate(p *page) {
	p.linef("%s %s - %s | %s", v.service, v.grade, v.summary, strings.Join(v.performance, " "))
	for _, detail := range v.details {
		p.linef("%s", detail)
	}
}

func (v *checkView[F]) finish(out *output) error {
	if err := out.print(v); err != nil || v.grade == fine {
		return err
	}
	return exitStatus(v.grade)
}
