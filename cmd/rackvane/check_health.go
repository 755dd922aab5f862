package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/answer"
	"github.com/rackvane/rackvane/internal/text"
)

func checkHealthCommand() *cobra.Command {
	cmd := checkCommand("HEALTH", &api.CheckHealth{}, reportHealth)
	cmd.Long = cmd.Short + `.

Each line is one finding. A cause hides its effects, and maintenance mutes a node's
findings. With --node, the effects at those nodes are listed too, each with its cause.
'-o json' adds remedies, times and the muted findings.

Exit status: 0 nothing; 1 a warning, as when a target is not yet read; 2 something
critical; 3 the server cannot be read, or does not know the node.`
	return cmd
}

func reportHealth(health *api.CheckHealthAnswer) checkReport {
	var kinds, details []string
	for _, f := range health.Findings {
		kinds = append(kinds, f.Kind)
		details = append(details, findingLine(f))
	}

	var uncounted []string
	for _, subnet := range health.Uncounted {
		uncounted = append(uncounted, subnet.Network)
	}

	return checkReport{
		caveat:   noteIf(len(uncounted) > 0, "; error counters not read in "+strings.Join(uncounted, ", ")),
		status:   health.Status,
		summary:  text.Counted(health.Counts["nodes"], "node"),
		troubles: append(slices.Compact(kinds), "muted"),
		counters: answer.HealthCounters(),
		counts:   health.Counts,
		details:  details,
	}
}

// findingLine returns a finding as one line, with what it explains or what explains it.
func findingLine(f api.Finding) string {
	line := strings.TrimSuffix(fmt.Sprintf("%s: %s: %s", f.Kind, f.Subject, f.Reason), ": ")

	switch {
	case f.Effects != "":
		return fmt.Sprintf("%s (explains %s)", line, f.Effects)
	case f.Cause != nil && f.Cause.Kind != "":
		return fmt.Sprintf("%s (because of %s: %s)", line, f.Cause.Kind, f.Cause.Subject)
	}
	return line
}
