package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/answer"
)

func init() {
	register("", func() *cobra.Command {
		return asPlugin("CHECK", group("check", "Check the fabric, as a Nagios plug-in does"))
	})
	register("check", checkCablingCommand, checkHealthCommand)
}

// nagiosStatuses gives the exit status of each outcome but a failure.
var nagiosStatuses = map[api.Status]exitStatus{api.StatusOK: 0, api.StatusWarning: 1, api.StatusCritical: 2}

func asPlugin(service string, cmd *cobra.Command) *cobra.Command {
	cmd.Annotations = map[string]string{nagiosPlugin: service}
	return cmd
}

// wantsStatusLine reports whether a command is a plug-in, and was asked for no other format.
func wantsStatusLine(cmd *cobra.Command) bool {
	format := cmd.Flag("output")
	return cmd.Annotations[nagiosPlugin] != "" && (format == nil || format.Value.String() == string(tableFormat))
}

// A checkReport is a check's answer in the terms of a Nagios plug-in.
type checkReport struct {
	status  api.Status
	summary string
	// caveat ends the summary with what the status does not cover.
	caveat string
	// troubles are the counts that the summary gives unless they are zero, and
	// counters those of the performance data.
	troubles []string
	counters []answer.Counter
	counts   map[string]int
	details  []string
}

// checkCommand is the command of a question whose answer has a status.
func checkCommand[A any](service string, question api.Question[A], report func(*A) checkReport) *cobra.Command {
	v := newViewer(question, func(p *page, answered *A) { report(answered).tabulate(p, service) })
	v.AddHost()

	v.Cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		answered, err := v.ask(cmd.Context())
		if err != nil {
			return err
		}

		if err := v.print(answered); err != nil {
			return err
		}
		return nagiosStatuses[report(answered).status]
	}
	return asPlugin(service, v.Cmd)
}

// tabulate writes the status line, with its performance data, and then the details.
func (r checkReport) tabulate(p *page, service string) {
	summary, performance := r.summary, []string{}
	for _, label := range r.troubles {
		if n := r.counts[label]; n > 0 {
			summary += fmt.Sprintf(", %d %s", n, label)
		}
	}

	for _, c := range r.counters {
		warnAbove, criticalAbove := noteIf(c.Earns == api.StatusWarning, "0"), noteIf(c.Earns == api.StatusCritical, "0")
		performance = append(performance, fmt.Sprintf("%s=%d;%s;%s;0", c.Label, r.counts[c.Label], warnAbove, criticalAbove))
	}

	p.linef("%s %s - %s | %s", service, strings.ToUpper(string(r.status)), summary+r.caveat, strings.Join(performance, " "))
	for _, detail := range r.details {
		p.linef("%s", withoutBars(detail))
	}
}

// withoutBars keeps text from starting performance data, as a bar in any line does.
func withoutBars(line string) string { return strings.ReplaceAll(line, "|", "¦") }
